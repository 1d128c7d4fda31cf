"""Where a lead has no signal."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from studyline.sources.ecg.signal import Array, Ecg

_SLIP_SECONDS, _STILL_SECONDS = 0.02, 1.5


def with_gaps_marked(ecg: Ecg) -> Ecg:
    """A few lost samples are bridged. A stretch that does not move at all, as padding or a lost lead, becomes NaN."""
    signal, lost = ecg.signal, ~np.isfinite(ecg.signal)
    gaps = _lasting(np.diff(signal, prepend=signal[:, :1]) == 0, _STILL_SECONDS * ecg.rate)
    if not (gaps.any() or lost.any()):
        return ecg
    return replace(ecg, signal=np.where(gaps | _lasting(lost, _SLIP_SECONDS * ecg.rate + 1), np.nan, bridged(signal)))


def _lasting(flags: np.ndarray, samples: float) -> np.ndarray:
    """Those in a run of so many."""
    size = round(samples) | 1
    return np.asarray(maximum_filter1d(minimum_filter1d(flags, size, mode="constant"), size))


def bridged(signal: Array) -> Array:
    """With straight lines in place of NaN."""
    if (known := np.isfinite(signal)).all():
        return signal
    places = np.arange(signal.shape[1])
    rows = zip(signal, known, strict=True)
    return np.array([np.interp(places, places[has], row[has]) if has.any() else 0.0 * places for row, has in rows])
