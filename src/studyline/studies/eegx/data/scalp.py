"""Where electrodes lie on a flattened scalp."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from studyline.sources.eeg.recording import Position

Sites = NDArray[np.float32]
"""For each channel: u towards the right ear, v towards the nose, and its row in the file."""

Arrays = tuple[NDArray[np.float32], Sites]
"""Windows by channels by samples, and the `Sites` of all windows or of each."""
CENTRE, RADIUS = 5.0, 4.0
"""Of the circle through the forehead and above the ears. In metres, all electrodes would get nearly the same code."""
_HEAD_CENTRE_M = (0, 0.015, 0.045)


def sites_of(positions: Sequence[Position]) -> Sites:
    """The azimuthal equidistant projection about the vertex. The head's size does not matter."""
    x, y, z = (np.array(positions).reshape(-1, 3) - _HEAD_CENTRE_M).T
    distance, bearing = RADIUS * np.arctan2(np.hypot(x, y), z) / (np.pi / 2), np.arctan2(y, x)
    u, v = CENTRE + distance * np.cos(bearing), CENTRE + distance * np.sin(bearing)
    return np.stack([u, v, np.arange(len(u))], axis=1, dtype=np.float32)


def interpolation(known: Sites, wanted: Sites) -> NDArray[np.float32]:
    """Each known site's share in each wanted one, by inverse distance, which never leaves the known values' range."""
    weights = 1 / (np.square(wanted[..., None, :2] - known[:, :2]).sum(axis=-1) + 1e-3) ** 2
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True), np.float32)


def interpolated(values: NDArray[np.floating], known: Sites, wanted: Sites) -> NDArray[np.float32]:
    """A scalp map at other sites."""
    return np.asarray(interpolation(known, wanted) @ values, np.float32)
