"""Blinks that cleaning found, to be added to other recordings on any layout."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import signal, stats

from studyline.studies.eegx.data.components import EYE, Components
from studyline.studies.eegx.data.scalp import CENTRE, RADIUS, Sites, interpolated

_REACH_S = 0.6
_LEAST_UV, _MOST_UV, _LEAST_DEVIATIONS = 50, 600, 4
_MOST_PER_RECORDING = 16


@dataclass(frozen=True)
class Blink:
    wave: NDArray[np.float32]
    """In microvolts, where it is largest."""
    scalp_map: NDArray[np.float32]
    sites: Sites


def any_blink(blinks: Sequence[Blink], sites: Sites, samples: int, random: np.random.Generator) -> NDArray[np.float32]:
    """Channels by samples, with its peak at a random time."""
    blink, start = blinks[int(random.integers(len(blinks)))], int(random.integers(samples))
    reach = len(blink.wave) // 2
    trace = np.zeros(samples + 2 * reach, np.float32)
    trace[start : start + len(blink.wave)] = blink.wave
    return np.outer(interpolated(blink.scalp_map, blink.sites, sites), trace[reach:-reach])


def find_blinks(
    components: Components, eeg: NDArray[np.float32], sites: Sites, rate: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Their waves and one scalp map, from the eye component that is largest over the forehead."""
    reach, maps, unmixing = round(_REACH_S * rate), np.array(components.maps), np.array(components.unmixing)
    best, waves, scalp_map = 0.0, np.empty((0, 2 * reach + 1)), np.zeros(len(sites))
    for index in (index for index, label in enumerate(components.labels) if label == EYE):
        site = np.abs(maps[:, index]).argmax()
        if sites[site, 1] < CENTRE + RADIUS / 2:
            continue
        trace = np.nan_to_num(maps[site, index] * unmixing[index] @ eeg)
        least = max(_LEAST_UV, _LEAST_DEVIATIONS * stats.median_abs_deviation(trace, scale="normal"))
        peaks = signal.find_peaks(trace[reach:-reach], height=(least, _MOST_UV), distance=reach)[0] + reach
        if trace[peaks].sum() > best:
            chosen = peaks[:: -(-len(peaks) // _MOST_PER_RECORDING)]
            waves = trace[chosen[:, None] + np.arange(-reach, reach + 1)] * signal.windows.tukey(2 * reach + 1)
            best, scalp_map = trace[peaks].sum(), maps[:, index] / maps[site, index]
    return waves.astype(np.float32), scalp_map.astype(np.float32)
