"""From a record's own rate to a network's."""

from fractions import Fraction
from math import ceil

import numpy as np
from scipy.signal import resample_poly

from studyline.sources.ecg.gaps import bridged
from studyline.sources.ecg.signal import Array


def ratio_to(wanted: float, rate: float) -> Fraction:
    """Within 3% of exact, which no wave's shape shows. Small terms let a long record's blocks share one grid."""
    return Fraction(wanted / rate).limit_denominator(max(16, 16 * ceil(rate / wanted / 4)))


def resampled(signal: Array, ratio: Fraction) -> Array:
    """Sample k lies at the given signal's k / ratio. Gaps are bridged by straight lines."""
    whole = bridged(signal)
    level = whole[:, :1]  # the filter would turn an offset into a ripple
    return np.asarray(resample_poly(whole - level, ratio.numerator, ratio.denominator, axis=1, padtype="edge"))
