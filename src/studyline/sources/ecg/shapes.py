"""The shapes of simulated beats. Each is a sum of smooth lobes, so its boundaries are known exactly."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from studyline.sources.ecg.calibration import LIMB_FROM_I_AND_II
from studyline.sources.ecg.signal import Array


class Lobe(NamedTuple):
    """A vector in the frontal plane, and V1 to V6, in millivolts."""

    degrees: float
    size: float
    chest: tuple[float, ...]
    span: tuple[float, float] = (0, 1)
    """As shares of its wave."""

    def heights(self, turned: float) -> Array:
        """In the twelve leads, which therefore obey the lead algebra."""
        first, second = self.size * np.cos(np.radians(self.degrees + turned - np.array([0, 60])))
        return np.array([*(a * first + b * second for a, b in LIMB_FROM_I_AND_II.values()), *self.chest])


_EARLY, _MAIN, _LATE = (0, 0.3), (0.15, 0.75), (0.55, 1)
P_WAVE = Lobe(55, 0.15, (0.07, 0.08, 0.08, 0.08, 0.08, 0.07))


@dataclass(frozen=True)
class Shape:
    qrs_ms: float = 90
    early: Lobe = Lobe(200, 0.12, (0.3, 0.45, 0.3, 0.05, -0.06, -0.08), _EARLY)  # noqa: RUF009 - a tuple
    main: Lobe = Lobe(45, 1.1, (-0.7, -0.5, 0.5, 1.3, 1.4, 1.1), _MAIN)  # noqa: RUF009
    late: Lobe = Lobe(240, 0.2, (-0.4, -0.9, -0.8, -0.45, -0.2, -0.1), _LATE)  # noqa: RUF009
    t_wave: Lobe = Lobe(40, 0.3, (0.08, 0.45, 0.5, 0.42, 0.33, 0.25))  # noqa: RUF009
    st_level: Lobe = Lobe(0, 0, (0,) * 6)  # noqa: RUF009


NORMAL = Shape()
ECTOPIC = Shape(
    160,
    early=Lobe(95, 0.5, (-0.4, -0.5, -0.4, -0.2, 0.2, 0.3), (0, 0.5)),
    main=Lobe(95, 1.7, (-1.5, -2.0, -1.5, -0.5, 0.9, 1.3), (0.1, 0.9)),
    late=Lobe(95, 0.5, (-0.4, -0.5, -0.4, -0.2, 0.2, 0.3), (0.5, 1)),
    t_wave=Lobe(275, 0.5, (0.5, 0.7, 0.6, 0.25, -0.3, -0.4)),
)
SHAPES = {
    "CLBBB": Shape(
        155,
        early=Lobe(0, 0.6, (-0.7, -1.0, -0.8, -0.3, 0.6, 0.7), (0, 0.6)),
        main=Lobe(0, 0.1, (-0.9, -1.3, -1.0, -0.5, 0.1, 0.1), (0.2, 0.8)),
        late=Lobe(-10, 0.8, (-0.5, -0.8, -0.6, -0.2, 0.9, 1.0), (0.38, 1)),
        t_wave=Lobe(170, 0.25, (0.5, 0.7, 0.6, 0.3, -0.25, -0.3)),
    ),
    "CRBBB": Shape(
        145,
        early=NORMAL.early._replace(span=(0, 0.2)),
        main=Lobe(40, 1.0, (-0.4, -0.6, 0.4, 1.1, 1.2, 1.0), (0.1, 0.48)),
        late=Lobe(170, 0.35, (0.9, 0.6, -0.3, -0.4, -0.35, -0.3), (0.4, 1)),
        t_wave=Lobe(35, 0.3, (-0.25, -0.1, 0.25, 0.35, 0.3, 0.25)),
    ),
    "LAFB": replace(
        NORMAL,
        early=NORMAL.early._replace(degrees=115, size=0.25),
        main=NORMAL.main._replace(degrees=-52),
        late=NORMAL.late._replace(degrees=-80),
    ),
    "LPFB": replace(
        NORMAL,
        early=NORMAL.early._replace(degrees=-45, size=0.22),
        main=NORMAL.main._replace(degrees=118),
        late=NORMAL.late._replace(degrees=150),
    ),
    "LVH": replace(NORMAL, qrs_ms=100, main=Lobe(0, 1.9, (-2.0, -2.2, -1.0, 2.0, 2.9, 2.4), _MAIN)),
    "RVH": replace(NORMAL, main=Lobe(130, 1.0, (1.3, 1.1, 0.8, 0.6, 0.4, 0.3), _MAIN)),
    "AMI": replace(NORMAL, st_level=Lobe(0, 0, (0.22, 0.35, 0.35, 0.22, 0.03, 0))),
    "IMI": replace(
        NORMAL, early=Lobe(-85, 0.55, NORMAL.early.chest, (0, 0.55)), main=NORMAL.main._replace(span=(0.35, 0.85))
    ),
    "LMI": replace(NORMAL, st_level=Lobe(-20, 0.22, (0, 0, 0, 0.03, 0.22, 0.22))),
    "ISCAN": replace(NORMAL, t_wave=Lobe(40, 0.3, (-0.15, -0.4, -0.45, -0.35, 0.15, 0.2))),
    "ISCIN": replace(NORMAL, t_wave=NORMAL.t_wave._replace(degrees=-75, size=0.4)),
    "ISCLA": replace(NORMAL, st_level=Lobe(170, 0.16, (0, 0, 0, -0.03, -0.18, -0.18))),
}
"""By PTB-XL's codes."""
