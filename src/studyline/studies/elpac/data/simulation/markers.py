"""The simulated disease's markers. Their values are plausible for Alzheimer's disease, and estimate nothing."""

from typing import Literal, NamedTuple


class Marker(NamedTuple):
    """In the units of the marker's commonest tracer, assay or test."""

    process: Literal["amyloid", "tau", "injury", "cognition"]
    examination: Literal["csf", "plasma", "amyloid_pet", "tau_pet", "mri", "tests"]
    typical: float
    """In healthy people."""
    spread: float
    """Their standard deviation, of the logarithm if `log`."""
    change: float
    """Over the whole disease, in spreads."""
    middle: float
    """The stage at which half of that has happened."""
    log: bool = False
    censored: bool = False
    """Many values lie at a limit, which would hide an axis."""


MARKERS = {
    "centiloids": Marker("amyloid", "amyloid_pet", 0, 9, 9.5, 0.42),
    "csf_abeta42": Marker("amyloid", "csf", 1250, 0.22, -3.5, 0.38, log=True, censored=True),
    "csf_tau": Marker("tau", "csf", 195, 0.24, 2.8, 0.54, log=True),
    "csf_ptau": Marker("tau", "csf", 17, 0.26, 3, 0.5, log=True),
    "plasma_ptau217": Marker("tau", "plasma", 0.12, 0.3, 5.5, 0.48, log=True),
    "plasma_abeta_ratio": Marker("amyloid", "plasma", 0.092, 0.08, -2.2, 0.38, log=True),
    "plasma_nfl": Marker("injury", "plasma", 16, 0.28, 2.2, 0.64, log=True),
    "plasma_gfap": Marker("injury", "plasma", 120, 0.3, 2.2, 0.5, log=True),
    "tau_entorhinal": Marker("tau", "tau_pet", 1.12, 0.07, 5.5, 0.52, log=True),
    "tau_meta_temporal": Marker("tau", "tau_pet", 1.17, 0.06, 6, 0.58, log=True),
    "hippocampus": Marker("injury", "mri", 7500, 520, -3.8, 0.63),
    "entorhinal": Marker("injury", "mri", 3900, 380, -3, 0.63),
    "fusiform": Marker("injury", "mri", 18300, 1300, -2.5, 0.68),
    "middle_temporal": Marker("injury", "mri", 20600, 1500, -2.7, 0.68),
    "ventricles": Marker("injury", "mri", 29000, 0.28, 2.2, 0.68, log=True),
    "entorhinal_thickness": Marker("injury", "mri", 3.45, 0.2, -4, 0.63),
    "mmse": Marker("cognition", "tests", 28.8, 1.1, -9, 0.8, censored=True),
    "trails_a": Marker("cognition", "tests", 32, 0.22, 3, 0.78, log=True),
    "trails_b": Marker("cognition", "tests", 78, 0.24, 3.6, 0.75, log=True),
    "animals": Marker("cognition", "tests", 21, 3.2, -3.2, 0.75),
    "story_recall": Marker("cognition", "tests", 13.5, 2.6, -4, 0.7, censored=True),
}


def measured_by(examination: str) -> list[str]:
    return [name for name, marker in MARKERS.items() if marker.examination == examination]
