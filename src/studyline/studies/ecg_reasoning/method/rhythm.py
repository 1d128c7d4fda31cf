"""The rhythm's findings. The benchmark gives no numbers for these, so the thresholds are ours."""

import numpy as np

from studyline.studies.ecg_reasoning.data.options import Span
from studyline.studies.ecg_reasoning.method.reading import Reading

EARLY, EARLY_IF_WIDE = 0.8, 0.95
"""A premature beat's RR interval, as a share of the cycles before it."""
LONG = 1.3
REGULAR = 0.12
"""The range of the RR intervals, as a share of their median."""
WIDER_MS = 15
_LEAST_WITH_P, _UNSTEADY_PR_MS, _EDGE_SECONDS = 0.4, 60, 0.55


def rr_shares(reading: Reading) -> np.ndarray:
    """Each beat's RR interval, over the median of up to four usual cycles before it or, failing two, of all."""
    rr, usual = reading.column("rr_ms"), np.isin(np.arange(len(reading.complexes)), reading.usual)
    normal = np.flatnonzero(usual & np.roll(usual, 1) & np.isfinite(rr))
    overall = np.median(rr[normal]) if len(normal) else np.nanmean(rr)
    befores = (normal[normal < beat][-4:] for beat in range(len(rr)))
    return rr / np.array([np.median(rr[before]) if len(before) > 1 else overall for before in befores])


def premature_beats(reading: Reading) -> list[int]:
    """The earliest first. In fibrillation any beat may be early, so only a wide one counts."""
    rr = reading.column("rr_ms")
    shares, following = rr_shares(reading), np.append(rr[1:], np.nan)
    # A beat that is early by breathing is followed by another like it, and an ectopic one by a longer cycle.
    abrupt = ~(following < 1.15 * rr) | (shares < 0.7)
    early = (shares < EARLY) & abrupt & (not fibrillates(reading))
    found = [
        beat for beat, share in enumerate(shares) if early[beat] or (share < EARLY_IF_WIDE and is_wider(reading, beat))
    ]
    return sorted(found, key=lambda beat: shares[beat])


def is_wider(reading: Reading, beat: int) -> bool:
    """A beat of the usual shape is not, whatever its boundaries say."""
    excess = reading.column("qrs_ms")[beat] - (reading.typical("qrs_ms") or 0)
    return bool(beat not in reading.usual and excess >= WIDER_MS)


def pauses(reading: Reading) -> list[int]:
    """The beats that end them, the longest first."""
    shares = rr_shares(reading)
    return sorted(np.flatnonzero(shares > LONG).tolist(), key=lambda beat: -shares[beat])


def blocked_p_waves(reading: Reading) -> list[Span]:
    """Those that no complex follows. One after a premature beat is excused, as is one near the record's end."""
    conducted = set(np.round(reading.column("p_onset") / reading.ecg.rate, 4))
    onsets, early = [each.low for each in reading.complexes], premature_beats(reading)
    return [
        wave
        for wave in ([] if fibrillates(reading) else reading.p_waves)
        if round(wave.low, 4) not in conducted
        and wave.low < reading.ecg.length / reading.ecg.rate - _EDGE_SECONDS
        and np.searchsorted(onsets, wave.low) - 1 not in early
    ]


def unevenness(reading: Reading) -> float:
    rr = reading.column("rr_ms")[1:]
    return float(np.ptp(rr) / np.median(rr))


def fibrillates(reading: Reading) -> bool:
    return len(reading.p_waves) < _LEAST_WITH_P * len(reading.usual)


def atrial_rate(reading: Reading) -> float | None:
    """From the short gaps between P waves, since some hide within other waves."""
    gaps = np.diff([wave.low for wave in reading.p_waves])
    return float(60 / np.median(gaps[gaps < 1.4 * np.quantile(gaps, 0.25)])) if len(gaps) > 1 else None


def is_dissociated(reading: Reading) -> bool:
    """The last P wave before each complex keeps no steady distance from it."""
    p_onsets = np.array([wave.low for wave in reading.p_waves])
    leads_ms = [
        1000 * (each.low - p_onsets[p_onsets < each.low][-1])
        for each in reading.complexes
        if (p_onsets < each.low).any()
    ]
    if fibrillates(reading) or len(leads_ms) < 3:
        return False
    return bool(np.mean(np.abs(leads_ms - np.median(leads_ms)) > _UNSTEADY_PR_MS / 2) >= 0.5)
