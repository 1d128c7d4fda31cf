"""From each sample's probabilities to waves."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d

from studyline.sources.ecg.signal import Array
from studyline.studies.ecg_delineation.method.model import CLASSES, RATE_HZ

_SHORTEST, _LONGEST_BREAK, _REACH = (round(seconds * RATE_HZ) for seconds in (0.024, 0.03, 0.06))
_LEAST_CERTAINTY = 0.6
_SMOOTHING_SECONDS = {"P": 0.02, "QRS": 0.0, "T": 0.04}


def decode(probabilities: Array) -> Iterator[tuple[str, float, float]]:
    """One lead's waves, with their onsets and offsets in fractions of a sample. Those cut off by an end are left out.

    A boundary is the mean of its posterior, found by summing the wave's probability across it. That errs less than
    the place where the likeliest class changes.
    """
    for label, start, stop in _spans(probabilities.argmax(1)):
        middle, own = (start + stop) // 2, probabilities[:, label]
        plateau = own[start:stop].max()  # a doubtful wave is no shorter for it
        if plateau < _LEAST_CERTAINTY or start == 0 or stop == len(probabilities):
            continue
        before, after = own[max(0, start - _REACH) : middle], own[middle : stop + _REACH]
        onset, offset = middle - (before / plateau).sum(), middle + (after / plateau).sum()
        yield str(CLASSES[label]), float(onset) - 0.5, float(offset) - 0.5


def _spans(labels: Array) -> list[tuple[int, int, int]]:
    """Runs of one wave, joined across short breaks, that are long enough to be one."""
    edges = np.flatnonzero(np.diff(labels, prepend=-1, append=-1)).tolist()
    spans: list[tuple[int, int, int]] = []
    for label, start, stop in zip(labels[edges[:-1]].tolist(), edges, edges[1:], strict=False):
        if label and spans and spans[-1][0] == label and start - spans[-1][2] <= _LONGEST_BREAK:
            spans[-1] = (label, spans[-1][1], stop)
        elif label and stop - start > 1:
            spans.append((label, start, stop))
    return [span for span in spans if span[2] - span[1] >= _SHORTEST]


def peak_of(wave: str, samples: Array, rate: float) -> int | None:
    """The inner sample farthest from the line between a wave's ends. None if it is flat, or has a gap."""
    if len(samples) < 3 or not samples.max() > samples.min():
        return None
    if (width := round(_SMOOTHING_SECONDS[wave] * rate)) > 1:
        samples = uniform_filter1d(samples, width | 1, mode="nearest")
    chord = samples[0] + (samples[-1] - samples[0]) * np.arange(len(samples)) / (len(samples) - 1)
    return 1 + int(np.abs(samples - chord)[1:-1].argmax())
