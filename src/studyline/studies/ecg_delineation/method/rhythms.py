"""Rhythms that marked data sets lack, made by editing real beats. Each edit keeps the labels true."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from studyline.studies.ecg_delineation.method.examples import FINE_HZ, NONE, QRS, UNKNOWN, Example, P, T

Signal = NDArray[np.float32]


def runs(flags: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and stop of each stretch of true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


class Edit:
    """A copy of an example, and how quickly each of its samples is to be replayed."""

    def __init__(self, example: Example, rng: Generator) -> None:
        self.signal, self.labels, self.rng = example.signal.copy(), example.labels.copy(), rng
        self.speed = np.ones(self.signal.shape[1])
        self.p_waves, self.complexes, self.t_waves = (runs((self.labels == wave).any(0)) for wave in (P, QRS, T))
        ends = [start for start, _ in self.complexes[1:]]
        self.beats = [
            (onset, offset, t_offsets[0], following)
            for (onset, offset), following in zip(self.complexes, ends, strict=False)
            if (t_offsets := [stop for _, stop in self.t_waves if offset < stop <= following])
        ]

    def vary_intervals(self, jitter: float) -> None:
        """Each segment gets a speed of its own, and each pause between beats a further `jitter`."""
        pause, segment, complex_, repolarisation = np.exp(self.rng.normal(0, [0.6, 0.35, 0.17, 0.12]))
        if self.rng.random() < 0.2:  # first-degree block
            segment = self.rng.uniform(0.18, 0.5)
        if self.rng.random() < 0.2:  # so quick that P may follow T at once
            pause, repolarisation = self.rng.uniform(3, 20), self.rng.uniform(1, 1.35)
        for onset, offset, end, following in self.beats:
            self.speed[onset:offset] *= complex_
            self.speed[offset:end] *= repolarisation
            self.speed[end:following] *= pause * np.exp(self.rng.normal(0, jitter))
        for start, stop in self.p_waves:
            following = next((onset for onset, _ in self.complexes if 0 <= onset - stop < 0.2 * FINE_HZ), stop)
            self.speed[start:stop], self.speed[stop:following] = 1, segment

    def vary_heights(self) -> None:
        for waves in (self.p_waves, self.t_waves):
            gains = np.exp(self.rng.normal(-0.1, 0.3) + self.rng.normal(0, 0.3, (len(self.signal), 1)))
            for start, stop in waves:
                self._scale(start, stop, gains)

    def shift_st(self) -> None:
        """Elevation or depression, which starts within the complex and ends with the T wave."""
        heights = self.rng.normal(0, 0.6, (len(self.signal), 1)) * self.signal.std(axis=1, keepdims=True)
        for onset, offset, end, _ in self.beats:
            knots = [(onset + offset) / 2, offset, offset + 0.6 * (end - offset), end]
            self.signal[:, onset:end] += heights * np.interp(np.arange(onset, end), knots, [0, 1, 1, 0])

    def fibrillate(self) -> None:
        for start, stop in self.p_waves:
            self._erase(start, stop)
        wander = self.rng.normal(0, self.rng.uniform(0.01, 0.07), len(self.speed)).cumsum()
        phase = 2 * np.pi * self.rng.uniform(4, 8) * np.arange(len(self.speed)) / FINE_HZ + wander
        shifts = self.rng.uniform(0, 2 * np.pi, (len(self.signal), 1))
        heights = self.rng.uniform(0, 0.3) * self.rng.random(shifts.shape) * self.signal.std(axis=1, keepdims=True)
        self.signal += heights * (np.sin(phase + shifts) + 0.4 * np.sin(2 * phase + shifts))

    def drop_beat(self) -> None:
        """Its P wave stays, as in second-degree block."""
        if self.beats:
            onset, _, end, _ = self.beats.pop(self.rng.integers(len(self.beats)))
            self._erase(onset, end)

    def dissociate(self) -> None:
        """P waves at a rate of their own, as in third-degree block. One within another wave is not marked."""
        if not self.p_waves:
            return
        start, stop = self.p_waves[len(self.p_waves) // 2]
        shape, marks = self._excursion(start, stop), self.labels[:, start:stop] == P
        for each in self.p_waves:
            self._erase(*each)
        period = int(self.rng.uniform(0.55, 1.0) * FINE_HZ)
        for at in range(self.rng.integers(period), len(self.speed) - shape.shape[1], period):
            self.signal[:, at : at + shape.shape[1]] += shape
            labels = self.labels[:, at : at + shape.shape[1]]
            labels[marks & (labels == NONE)] = P if (labels <= NONE).all() else UNKNOWN
        self.p_waves = []

    def add_ectopic(self) -> None:
        """An early, wide beat of another shape, without a P wave."""
        if len(self.beats) < 2:
            return
        index = self.rng.integers(1, len(self.beats))
        (_, _, rest, _), (onset, offset, end, following) = self.beats[index - 1 : index + 1]
        for start, stop in [wave for wave in self.p_waves if rest <= wave[0] < onset]:
            self._erase(start, stop)
            self.p_waves.remove((start, stop))
        self.widen([(onset, offset, end, following)])
        self.speed[rest:onset] *= self.rng.uniform(2, 12)
        self.speed[end:following] *= self.rng.uniform(0.4, 1)

    def widen(self, beats: list[tuple[int, int, int, int]]) -> None:
        """Slow, large complexes with T waves that point the other way, as in a bundle branch block."""
        gains = self.rng.choice([-1, 1], (len(self.signal), 1)) * self.rng.uniform(0.7, 2, (len(self.signal), 1))
        speed, opposed = self.rng.uniform(0.5, 0.8), self.rng.uniform(1, 2.5)
        blunting = self.rng.choice([0, self.rng.random()])
        for onset, offset, end, _ in beats:
            own = self._excursion(onset, offset)
            hump = np.sign(own.sum(1, keepdims=True)) * np.abs(own).max(1, keepdims=True) * np.hanning(offset - onset)
            self.signal[:, onset:offset] += blunting * (hump - own)
            self._scale(onset, offset, gains)
            main, after = self._excursion(onset, offset), self._excursion(offset, end)
            self._scale(offset, end, -opposed * np.sign(main.sum(1) * after.sum(1))[:, None])
            self.speed[onset:offset] *= speed

    def _excursion(self, start: int, stop: int) -> Signal:
        """From the straight line between a stretch's ends."""
        part = self.signal[:, start:stop]
        return part - np.linspace(part[:, 0], part[:, -1], stop - start, axis=1)

    def _scale(self, start: int, stop: int, gains: NDArray[np.float64] | float) -> None:
        self.signal[:, start:stop] += (gains - 1) * self._excursion(start, stop)

    def _erase(self, start: int, stop: int) -> None:
        self._scale(start, stop, 0)
        labels = self.labels[:, start:stop]
        labels[labels > NONE] = NONE


def edited(example: Example, rng: Generator) -> Edit:
    edit = Edit(example, rng)
    if rng.random() < 0.5:
        edit.vary_heights()
    if rng.random() < 0.25:  # in LUDB, wide complexes are mostly paced, and have no marked P wave
        edit.widen(edit.beats)
    if rng.random() < 0.15:
        edit.shift_st()
    rhythm = rng.choice(["own", "fibrillation", "dropped", "dissociated", "ectopic"], p=[0.62, 0.1, 0.06, 0.07, 0.15])
    match rhythm:
        case "fibrillation":
            edit.fibrillate()
        case "dropped":
            edit.drop_beat()
        case "dissociated":
            edit.dissociate()
        case "ectopic":
            edit.add_ectopic()
    if rhythm == "fibrillation" or (rhythm != "dissociated" and rng.random() < 0.6):
        edit.vary_intervals(jitter=0.7 if rhythm == "fibrillation" else 0.2)
    return edit
