"""Whether a recording's channels behave as their names say: on a head, near electrodes see alike signals."""

import math

import numpy as np
from scipy import stats
from scipy.spatial.distance import pdist

from studyline.sources.eeg.preprocessing import Signal
from studyline.sources.eeg.recording import Recording
from studyline.studies.neurodoc.method.previews import SHOWN_AS

_LEAST_CHANNELS, _LEAST_SECONDS, _MOST_SECONDS = 8, 10, 120
_LARGEST_DEVIATION = 5


def spatial_agreement(recording: Recording, clean: Signal) -> float:
    """Spearman's correlation of the channels' unlikeness with their distance. NaN with too little to go on.

    It is about 0.8 in real recordings, and 0 once the names are shuffled.
    """
    placed = {row: each.position for row, each in enumerate(recording.eeg_channels) if each.position and not each.bad}
    eeg = clean[list(placed), : round(_MOST_SECONDS * SHOWN_AS.sampling_rate)]
    eeg = eeg[:, np.isfinite(eeg).all(axis=0)]
    if len(placed) < _LEAST_CHANNELS or eeg.shape[1] < _LEAST_SECONDS * SHOWN_AS.sampling_rate:
        return math.nan
    eeg -= np.median(eeg, axis=0)  # so that the reference does not matter
    limits = _LARGEST_DEVIATION * np.median(np.abs(eeg), axis=1, keepdims=True)
    unlikeness = pdist(eeg.clip(-limits, limits), "correlation")
    if (known := np.isfinite(unlikeness)).sum() < math.comb(_LEAST_CHANNELS, 2):
        return math.nan
    return float(stats.spearmanr(unlikeness[known], pdist(list(placed.values()))[known]).statistic)
