"""Whether a signal can be in millivolts, and whether its limb leads obey Einthoven's and Goldberger's equations."""

import numpy as np

from studyline.sources.ecg.leads import LIMB_LEADS
from studyline.sources.ecg.signal import Array, Ecg

LIMB_FROM_I_AND_II = dict(zip(LIMB_LEADS, [(1, 0), (0, 1), (-1, 1), (-0.5, -0.5), (1, -0.5), (-0.5, 1)], strict=True))
MOST_RESIDUAL = 0.1
"""Rounding leaves under 0.02, and exchanged or rescaled leads some tenths."""
LEAST_HZ = 100
SPAN_MV = (0.15, 12.0)
"""Of the median lead. A wrong unit falls outside, though a gain that is out by ten may not."""


def residuals(ecg: Ecg) -> dict[str, float]:
    """How far each derived limb lead is from what I and II make it, as a share of their own size.

    A size is the ninth decile of the distance from the median, since real records have brief slips in derived leads.
    """
    if not {"I", "II"} <= ecg.rows.keys():
        return {}
    limbs = {lead: ecg.signal[ecg.rows[lead]] for lead in LIMB_LEADS if lead in ecg.rows}
    known = np.isfinite(list(limbs.values())).all(axis=0)
    pair = np.array([limbs["I"][known], limbs["II"][known]])
    if not known.any() or not (size := _size(pair)):
        return {}
    return {lead: _size(limbs[lead][known] - np.dot(LIMB_FROM_I_AND_II[lead], pair)) / size for lead in list(limbs)[2:]}


def _size(signal: Array) -> float:
    return float(np.quantile(np.abs(signal - np.median(signal, axis=-1, keepdims=True)), 0.9))


def spans(signal: Array) -> Array:
    """Each lead's height from its lowest sample to its highest, or 0 if it has none."""
    highest, lowest = (each.reduce(signal, axis=1, initial=np.nan) for each in (np.fmax, np.fmin))
    return np.asarray(np.nan_to_num(highest - lowest))


def median_span(ecg: Ecg) -> float | None:
    """Of the leads that are not flat."""
    heights = spans(ecg.signal)
    return float(np.median(heights[heights > 0])) if heights.any() else None


def faults(ecg: Ecg) -> list[str]:
    """Why its voltages and axis cannot be trusted, with the remedies."""
    found = []
    if not ecg.calibrated:
        found.append("its gain or unit is unknown. Give `gain`, in digital units for a millivolt")
    elif (span := median_span(ecg)) and not SPAN_MV[0] <= span <= SPAN_MV[1]:
        found.append(
            f"its leads span {span:.3g} mV, which no heart does. Give `gain`, in digital units for a millivolt"
        )
    if ecg.rate < LEAST_HZ:
        found.append(f"its rate is under {LEAST_HZ} Hz, which blunts and widens its complexes")
    if wrong := [lead for lead, residual in residuals(ecg).items() if residual > MOST_RESIDUAL]:
        found.append(f"{', '.join(wrong)} cannot be derived from I and II. Check the leads' names and gains")
    return found
