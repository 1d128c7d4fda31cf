"""What a simulator is, and a small one: temperature and rotation that diffuse in a cylinder."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from studyline.sources.shots import Values

Advance = Callable[[Values, Values], Values]
"""One step of many shots: from what the actuators deliver and the level of transport, to shots × profiles × radii."""


@dataclass(frozen=True)
class Simulator:
    profiles: tuple[str, ...]
    measured: tuple[str, ...]
    """The profiles that have a real-time diagnostic."""
    actuators: dict[str, tuple[float, float]]
    """Their ranges."""
    radii: Values
    step: float
    start: Callable[[int], Advance]


_CELLS, _STEP = 20, 0.02
_FACES = np.linspace(0, 1, _CELLS + 1)
_RADII = (_FACES[1:] + _FACES[:-1]) / 2
_EDGE = np.array([[0.2], [5.0]])


def _deposited(centre: float, width: float) -> Values:
    shape = np.exp(-0.5 * ((_RADII - centre) / width) ** 2)
    return np.asarray(shape / np.average(shape, weights=_RADII))


def _diffusion() -> Values:
    """With a diffusivity that rises outwards, and the edge's value half a cell past the last."""
    conductance = _FACES * (1 + _FACES**2) * _CELLS**2
    conductance[-1] *= 2
    inner = conductance[1:-1]
    return (np.diag(inner, 1) + np.diag(inner, -1) - np.diag(conductance[:-1] + conductance[1:])) / _RADII[:, None]


def _start(count: int) -> Advance:
    above_edge, diffusion = np.zeros((count, 2, _CELLS, 1)), _diffusion()

    def advance(delivered: Values, transport: Values) -> Values:
        beam, torque, ech = delivered.T[:, :, None]
        heat = 0.9 * (beam * _deposited(0, 0.3) + ech * _deposited(0.55, 0.08))
        spin = 25 * (torque * _deposited(0, 0.25) + 0.25 * beam * _deposited(0.5, 0.2))
        # Confinement worsens as the plasma heats, and electron heating flattens the rotation.
        worse = np.column_stack([1 + 0.15 * above_edge[:, 0].mean((1, 2)), 1 + 0.15 * ech[:, 0]])
        implicit = np.eye(_CELLS) - _STEP * (0.5 * transport[:, None] * worse)[..., None, None] * diffusion
        above_edge[:] = np.linalg.solve(implicit, above_edge + _STEP * np.stack([heat, spin], 1)[..., None])
        return np.asarray(above_edge[..., 0] + _EDGE)

    return advance


TRANSPORT = Simulator(
    profiles=("te", "rotation"),
    measured=("te", "rotation"),
    actuators={"pinj": (1, 10), "tinj": (0, 6), "ech": (0, 4)},
    radii=_RADII,
    step=_STEP,
    start=_start,
)
"""In keV, km/s, MW, N m and seconds. It is a test bed, and no machine's physics."""
