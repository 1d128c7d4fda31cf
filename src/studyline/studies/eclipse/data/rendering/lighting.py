"""The four lightings, and random ones. They are ours: ECLIPSE's own are not published."""

from typing import NamedTuple

import numpy as np

from studyline.sources.pose.poses import Array
from studyline.studies.eclipse.settings import LightingName

_SUN_PHASE_DEG = {"frontal": (10, 40), "grazing": (80, 100), "backlit": (135, 155)}
_EARTHSHINE, _EARTH_PHASE_DEG = 0.1, 45
_PANELS, _PANEL_PHASE_DEG, _PANEL = 4, 60, 0.25
_GLARE_FROM_DEG, _FULL_GLARE_DEG = 120, 160


class Lamp(NamedTuple):
    """A distant light. Its phase is its angle from the camera as the craft sees them, so 0 is behind the camera."""

    phase_deg: float
    azimuth_deg: float
    suns: float

    @property
    def towards(self) -> Array:
        """The direction in which it lies, in the camera's axes."""
        phase, azimuth = np.radians([self.phase_deg, self.azimuth_deg])
        return np.array([np.sin(phase) * np.cos(azimuth), np.sin(phase) * np.sin(azimuth), -np.cos(phase)])

    @property
    def glare(self) -> float:
        """How much of it shines into the lens."""
        return self.suns * float(np.interp(self.phase_deg, [_GLARE_FROM_DEG, _FULL_GLARE_DEG], [0, 1]))


Lighting = tuple[Lamp, ...]


def named_lighting(name: LightingName, rng: np.random.Generator) -> Lighting:
    """From the same random numbers, the three sunlit ones differ only in the sun's phase."""
    within, sun_azimuth, earth_azimuth = rng.uniform(0, [1, 360, 360])
    if name == "diffuse":
        return _panels(sun_azimuth, np.full(_PANELS, _PANEL))
    sun = Lamp(float(np.interp(within, [0, 1], _SUN_PHASE_DEG[name])), sun_azimuth, 1.0)
    return sun, Lamp(_EARTH_PHASE_DEG, earth_azimuth, _EARTHSHINE)


def random_lighting(rng: np.random.Generator) -> Lighting:
    if rng.random() < 0.15:
        return _panels(rng.uniform(0, 360), rng.uniform(0.05, 0.45, _PANELS))
    sun = Lamp(rng.uniform(0, 165), rng.uniform(0, 360), 2 ** rng.uniform(-1, 1))
    return sun, Lamp(rng.uniform(0, 70), rng.uniform(0, 360), _EARTHSHINE * 3 ** rng.uniform(-1, 1))


def _panels(azimuth_deg: float, strengths: Array) -> Lighting:
    return tuple(Lamp(_PANEL_PHASE_DEG, azimuth_deg + 360 * at / _PANELS, suns) for at, suns in enumerate(strengths))
