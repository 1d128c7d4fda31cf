"""Cleaning for few channels, after artifact subspace reconstruction (Mullen and others, 2015)."""

import numpy as np
from numpy.typing import NDArray
from scipy import signal, stats

_FRAME_S = 0.5
_LEAST_FRAMES = 40
_MOST_REMOVED = 2 / 3


def reconstructed(eeg: NDArray[np.float32], rate: float, cutoff: float) -> NDArray[np.float32] | None:
    """In each frame, directions far louder than in the quieter frames are rebuilt from the others.

    None if there is too little to calibrate on. Lost samples stay NaN.
    """
    hop, channels = max(1, round(_FRAME_S * rate / 2)), len(eeg)
    padded = np.pad(np.nan_to_num(eeg), ((0, 0), (hop, 2 * hop)))
    frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * hop, axis=1)[:, ::hop].swapaxes(0, 1)
    covariances = np.einsum("fcs,fds->fcd", frames, frames, dtype=np.float64) / (2 * hop)
    power = covariances.trace(axis1=1, axis2=2)
    if (live := power > 1e-6).sum() < _LEAST_FRAMES or channels < 2:
        return None
    calm = covariances[live & (power <= np.quantile(power[live], 0.75))]
    variances, axes = np.linalg.eigh(calm.mean(axis=0))
    mixing = axes * np.sqrt(variances.clip(0)) @ axes.T
    amplitudes = np.sqrt(np.einsum("ck,fcd,dk->fk", axes, calm, axes, optimize=True).clip(0))
    limits = (np.median(amplitudes, axis=0) + cutoff * stats.median_abs_deviation(amplitudes, scale="normal")) * axes

    loudness, directions = np.linalg.eigh(covariances)
    loud = loudness > np.square(limits.T @ directions).sum(axis=1)
    loud[:, : channels - int(_MOST_REMOVED * channels)] = False
    removed, taper = np.zeros_like(padded), signal.get_window("hann", 2 * hop)
    for frame in np.flatnonzero(loud.any(axis=1)):
        trusted = directions[frame][:, ~loud[frame]].T
        rebuilt = mixing @ np.linalg.pinv(trusted @ mixing) @ trusted @ frames[frame]
        removed[:, frame * hop : (frame + 2) * hop] += taper * (frames[frame] - rebuilt)
    return eeg - removed[:, hop : hop + eeg.shape[1]]
