"""Simulated 12-lead records and their simulated raters, written in the multi-expert layout."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import polars as pl
import wfdb
from numpy.random import Generator

from studyline.sources.ecg.leads import LEADS
from studyline.sources.ecg.marks import Wave
from studyline.sources.ecg.multi_expert import TABLE
from studyline.sources.ecg.settings import SIMULATED, EcgFolder, Simulation
from studyline.sources.ecg.shapes import ECTOPIC, NORMAL, P_WAVE, SHAPES, Lobe
from studyline.sources.ecg.signal import Array, Ecg

RHYTHMS = ("AFIB", "1AVB", "2AVB", "3AVB", "PAC", "PVC")
_SECONDS, _GAIN, _P_SECONDS = 10, 1000, 0.1
_MARKERS = {"first": ("ii", 0.003), "second": ("ii2", 0.008)}  # the extension, and the spread in seconds
_SYMBOLS = {"P": "p", "QRS": "N", "T": "t"}


def as_source(folder: Path) -> EcgFolder:
    marks: dict[str, tuple[str, ...]] = {rater: (f"ii={extension}",) for rater, (extension, _) in _MARKERS.items()}
    return EcgFolder.model_construct(path=folder, marks=marks)


def all_sources(simulated: Mapping[tuple[str, ...], Path], given: Mapping[str, EcgFolder]) -> dict[str, EcgFolder]:
    """A pipeline's folders, after that of any simulated records."""
    return ({SIMULATED: as_source(simulated[()])} if simulated else {}) | dict(given)


def simulate_ecg(
    rng: Generator, shape: str | None = None, rhythm: str | None = None, rate: float = 500, seconds: float = _SECONDS
) -> tuple[Ecg, list[Wave]]:
    """With the waves that lie whole within it, and do not overlap."""
    times, waves = np.arange(round(seconds * rate)) / rate, []
    signal = np.zeros((len(LEADS), len(times)))
    turned, size, stretch = rng.normal(0, 5), np.exp(rng.normal(0, 0.08)), np.exp(rng.normal(0, 0.04))

    def add(lobe: Lobe, knots: list[float], levels: list[float]) -> None:
        near = slice(*np.searchsorted(times, [knots[0], knots[-1]]))
        course = np.sin(np.pi / 2 * np.interp(times[near], knots, levels)) ** 1.3
        signal[:, near] += size * lobe.heights(turned)[:, None] * course

    def add_wave(wave: str, onset: float, offset: float, *lobes: Lobe, peak: float = 0.5) -> None:
        for lobe in lobes:
            start, stop = onset + (offset - onset) * np.array(lobe.span)
            add(lobe, [start, start + peak * (stop - start), stop], [0, 1, 0])
        waves.append(Wave(wave, *(round(at * rate) for at in (onset, onset + peak * (offset - onset), offset))))

    atrial, ventricular = _timing(rng, rhythm, seconds)
    for onset in atrial:
        add_wave("P", onset, onset + _P_SECONDS, P_WAVE)
    qt = rng.normal(0.39, 0.012) * np.diff([at for at, _ in ventricular]).mean() ** (1 / 3)
    for onset, is_ectopic in ventricular:
        own = ECTOPIC if is_ectopic else SHAPES[shape] if shape else NORMAL
        junction = onset + stretch * own.qrs_ms / 1000
        end = junction + qt - NORMAL.qrs_ms / 1000
        add_wave("QRS", onset, junction, own.early, own.main, own.late)
        add_wave("T", end - 0.19, end, own.t_wave, peak=0.6)
        add(own.st_level, [junction - 0.03, junction, end - 0.1, end], [0, 1, 1, 0])
    signal += _interference(rng, times, fibrillating=rhythm == "AFIB")
    return Ecg(signal, rate, LEADS, "simulated"), list(_visible(waves, len(times)))


def _timing(rng: Generator, rhythm: str | None, seconds: float) -> tuple[list[float], list[tuple[float, bool]]]:
    """The onsets of P waves, and of QRS complexes with whether each is ectopic."""
    cycle, pr = rng.uniform(0.75, 1.05), rng.uniform(0.23, 0.28) if rhythm == "1AVB" else rng.uniform(0.14, 0.18)
    count, start = int(seconds / 0.3) + 8, -rng.uniform(0.3, 1.3)
    if rhythm == "AFIB":
        return [], [(at, False) for at in start + rng.uniform(0.5, 1.1, count).cumsum()]
    if rhythm == "3AVB":
        escapes = start + rng.uniform(1.45, 1.7) * np.arange(count)
        return list(start + rng.uniform(0.62, 0.68) * np.arange(2 * count)), [(at, False) for at in escapes]
    atrial, odd = start + (cycle * (1 + rng.normal(0, 0.012, count))).cumsum(), int(rng.integers(4, 8))
    if rhythm == "PAC":
        atrial[odd:] -= 0.28 * cycle
    ventricular = [(at + pr, False) for at in atrial]
    if rhythm == "2AVB":
        del ventricular[odd]
    if rhythm == "PVC":
        ventricular[odd], atrial = (ventricular[odd][0] - 0.35 * cycle, True), np.delete(atrial, odd)
    return list(atrial), ventricular


def _interference(rng: Generator, times: Array, *, fibrillating: bool) -> Array:
    """It enters at the electrodes, so the limb leads' share obeys the lead algebra too."""
    wander = 0.08 * np.sin(2 * np.pi * rng.uniform(0.1, 0.3, (8, 1)) * times + rng.uniform(0, 6, (8, 1)))
    own = wander + rng.normal(0, rng.uniform(0.002, 0.008), (8, len(times)))
    if fibrillating:
        own += 0.03 * np.sin(2 * np.pi * 6.5 * times + 3 * np.sin(2.3 * times) + rng.uniform(0, 6, (8, 1)))
    limbs = np.array([Lobe(degrees, 1, ()).heights(0) for degrees in (0, 90)]).T @ own[:2]
    return np.concatenate([limbs, own[2:]])


def _visible(waves: list[Wave], length: int) -> Iterator[Wave]:
    spans = [(each, each.onset or 0, each.offset or 0) for each in sorted(waves, key=lambda each: each.peak)]
    for index, (wave, onset, offset) in enumerate(spans):
        near = spans[max(0, index - 2) : index + 3]
        hidden = wave.wave == "P" and any(
            other is not wave and on <= offset and onset <= off for other, on, off in near
        )
        if onset > 0 and offset < length - 1 and not hidden:
            yield wave


def write_record(ecg: Ecg, path: Path) -> None:
    count, digital = len(ecg.leads), (ecg.signal.T * _GAIN).round()
    wfdb.wrsamp(
        path.name,
        ecg.rate,
        ["mV"] * count,
        list(ecg.leads),
        d_signal=np.nan_to_num(digital, nan=-(2**15)).astype(np.int16),
        fmt=["16"] * count,
        adc_gain=[_GAIN] * count,
        baseline=[0] * count,
        write_dir=str(path.parent),
    )


def write_simulation(folder: Path, simulation: Simulation, seed: int) -> None:
    """Conditions take turns, so that few records show many. Raters miss some, and see some that are not there."""
    (folder / "data").mkdir(parents=True)
    rng, raters = np.random.default_rng(seed), [f"reader_{number}" for number in range(1, simulation.raters + 1)]
    sensitivities, slips = np.linspace(0.95, 0.65, len(raters)), np.linspace(0.003, 0.03, len(raters))
    shapes, rhythms, rows = [*SHAPES, None], [*RHYTHMS, None, None, None, None, None], []
    for index in range(simulation.records):
        shape, rhythm, name = shapes[index % len(shapes)], rhythms[index % len(rhythms)], f"sim{index + 1:05d}"
        ecg, waves = simulate_ecg(rng, shape, rhythm, rate=1000 if index % 4 == 3 else 500)
        write_record(ecg, folder / "data" / name)
        if segmented := index % 5 != 4:
            _write_marks(folder / "data" / name, waves, ecg, rng)
        row = {"ID": name, "segmented": str(segmented), "unified_decision": str([*filter(None, (shape, rhythm))])}
        row |= {"device_id": str(1 + (ecg.rate > 500))} | dict.fromkeys(raters, "")
        for reader in rng.choice(len(raters), min(len(raters), int(rng.integers(3, 6))), replace=False):
            chances = {
                code: sensitivities[reader] if code in (shape, rhythm) else slips[reader]
                for code in (*SHAPES, *RHYTHMS)
            }
            row[raters[reader]] = str([code for code, chance in chances.items() if rng.random() < chance])
        rows.append(row)
    pl.DataFrame(rows).write_csv(folder / TABLE, separator=";")


def _write_marks(path: Path, waves: list[Wave], ecg: Ecg, rng: Generator) -> None:
    symbols = [symbol for wave in waves for symbol in ("(", _SYMBOLS[wave.wave], ")")]
    for extension, spread in _MARKERS.values():
        erred = np.array([wave[1:] for wave in waves]) + rng.normal(0, spread * ecg.rate, (len(waves), 3)) * [1, 0, 1]
        samples = np.maximum.accumulate(erred.ravel().round().clip(0, ecg.length - 1).astype(int))
        # wfdb writes only extensions of letters.
        wfdb.wrann(path.name, "marks", samples, symbols, fs=ecg.rate, write_dir=str(path.parent))
        path.with_suffix(".marks").rename(path.with_suffix(f".{extension}"))
