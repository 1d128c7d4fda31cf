"""A simulated memory-clinic cohort whose stages, subtypes and axes are known.

It shares no code with the model, and its trajectories are ramps of another shape than the model's sigmoids.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit

from studyline.studies.elpac.settings import Design, Feature, SimulatedSource


class _Marker(NamedTuple):
    sign: int
    typical: float
    spread: float
    log: bool = False


_MARKERS = {
    "plasma": {
        "abeta_ratio": _Marker(-1, 0.11, 0.006),
        "ptau217": _Marker(1, 0.2, 0.25, log=True),
        "ptau181": _Marker(1, 1.5, 0.2, log=True),
        "gfap": _Marker(1, 110, 0.2, log=True),
        "nfl": _Marker(1, 16, 0.2, log=True),
    },
    "pet": {
        "amyloid_frontal": _Marker(1, 1.0, 0.08),
        "amyloid_precuneus": _Marker(1, 1.05, 0.09),
        "tau_entorhinal": _Marker(1, 1.1, 0.08, log=True),
        "tau_temporal": _Marker(1, 1.15, 0.08, log=True),
        "tau_parietal": _Marker(1, 1.05, 0.08, log=True),
    },
    "mri": {
        "hippocampus": _Marker(-1, 7600, 420),
        "entorhinal_thickness": _Marker(-1, 3.5, 0.16),
        "temporal_thickness": _Marker(-1, 2.9, 0.1),
        "parietal_thickness": _Marker(-1, 2.4, 0.09),
        "ventricles": _Marker(1, 30000, 0.18, log=True),
    },
    "cognition": {
        "memory": _Marker(-1, 100, 7),
        "executive": _Marker(-1, 100, 7),
        "language": _Marker(-1, 100, 7),
        "visuospatial": _Marker(-1, 100, 7),
        "trails_seconds": _Marker(1, 75, 0.2, log=True),
    },
}

DESIGN = Design(
    id="participant",
    group="diagnosis",
    healthy=("control",),
    endpoints=("dementia",),
    covariates=("age", "sex"),
    modalities={
        modality: {
            name: Feature(direction="up" if marker.sign > 0 else "down", transform="log" if marker.log else "none")
            for name, marker in members.items()
        }
        for modality, members in _MARKERS.items()
    },
)


@dataclass(frozen=True)
class Simulation:
    table: pl.DataFrame
    """As a clinic would export it."""
    truth: pl.DataFrame
    """The `stage` and `subtype` of each row."""
    loadings: pl.DataFrame
    """One row for each feature and one column for each axis, on the features' transformed scales."""


def simulate(settings: SimulatedSource) -> Simulation:
    """Draw a cohort. Its disease depends on the seed and structure, but not on the number of people."""
    biology, sampling = np.random.default_rng(settings.seed).spawn(2)
    markers = {name: marker for members in _MARKERS.values() for name, marker in members.items()}
    signs = np.array([marker.sign for marker in markers.values()])
    spreads = np.array([marker.spread for marker in markers.values()])
    modality = np.array(DESIGN.membership)

    returning = np.flatnonzero(sampling.random(settings.people) < settings.repeat_visits)
    person = np.sort(np.r_[np.arange(settings.people), returning])
    years_later = np.r_[False, np.diff(person) == 0] * sampling.uniform(1, 3, len(person))
    stage = np.minimum(sampling.random(settings.people)[person] + 0.02 * years_later, 1)
    shares = np.arange(settings.subtypes, 0, -1) + 1.0
    subtype = sampling.choice(settings.subtypes, settings.people, p=shares / shares.sum())[person]
    age = sampling.normal(70, 6, settings.people)[person] + 4 * stage + years_later
    female = (sampling.random(settings.people) < 0.55)[person]

    trajectory = _trajectories(biology, settings.subtypes, modality, stage, subtype)
    age_effect, sex_effect = biology.uniform(0, 0.07, len(signs)), biology.normal(0, 0.3, len(signs))
    loadings = _loadings(biology, settings.axes, modality) * signs[:, None]
    activation = _activations(biology, settings, stage, subtype)
    scores = (
        signs * (trajectory + np.outer(age - 70, age_effect))
        + np.outer(female - 0.5, sex_effect)
        + (activation * sampling.normal(size=activation.shape)) @ loadings.T
        + sampling.normal(0, 0.9, trajectory.shape)
    )

    lacking = sampling.random((len(person), len(_MARKERS))) < settings.missing_modalities
    lacking[lacking.all(axis=1), -1] = False
    scores[lacking[:, modality] | (sampling.random(scores.shape) < settings.missing_modalities / 10)] = np.nan
    judged = stage + sampling.normal(0, 0.06, len(person))
    diagnosis = np.select([judged < 0.3, judged > 0.72], ["control", "dementia"], "mci")

    measured = {
        name: marker.typical * np.exp(shift) if marker.log else marker.typical + shift
        for (name, marker), shift in zip(markers.items(), (scores * spreads).T, strict=True)
    }
    table = pl.DataFrame(
        {
            "participant": [f"SIM{number + 1:06d}" for number in person],
            "diagnosis": np.where(sampling.random(len(person)) < 0.05, "", diagnosis),
            "age": age.round(1),
            "sex": np.where(female, "F", "M"),
            **measured,
        },
        nan_to_null=True,
    ).with_columns(pl.col(*markers).round_sig_figs(5), pl.col("diagnosis").replace("", None))
    return Simulation(
        table=table,
        truth=pl.DataFrame({"stage": stage, "subtype": subtype + 1}),
        loadings=pl.DataFrame({"feature": list(markers)}).with_columns(
            pl.Series(f"axis_{axis + 1}", column * spreads) for axis, column in enumerate(loadings.T)
        ),
    )


def _trajectories(
    rng: np.random.Generator,
    subtypes: int,
    modality: NDArray[np.int64],
    stage: NDArray[np.float64],
    subtype: NDArray[np.int64],
) -> NDArray[np.float64]:
    """Smooth ramps, later from one modality to the next, which each subtype shifts and scales."""
    shape = (subtypes, len(modality))
    middle = 0.3 + 0.12 * modality + rng.uniform(-0.18, 0.18, shape)
    size = rng.uniform(3, 6, len(modality)) * rng.uniform(0.6, 1.4, shape)
    duration = rng.uniform(0.5, 1.0, len(modality))

    def ramp(at: NDArray[np.float64]) -> NDArray[np.float64]:
        progress = np.clip((at[:, None] - middle[subtype]) / duration + 0.5, 0, 1)
        return np.asarray(progress**2 * (3 - 2 * progress))

    return np.asarray(size[subtype] * (ramp(stage) - ramp(np.zeros_like(stage))))


def _loadings(rng: np.random.Generator, axes: int, modality: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each axis joins three features from each of two modalities. Axes may share features."""
    loadings = np.zeros((len(modality), axes))
    for axis in range(axes):
        for joined in (axis, (axis + 1) % len(_MARKERS)):
            members = rng.choice(np.flatnonzero(modality == joined), 3, replace=False)
            loadings[members, axis] = rng.uniform(0.5, 1, 3) * rng.choice([1, -1], p=[0.75, 0.25])
    return np.asarray(loadings / np.linalg.norm(loadings, axis=0))


def _activations(
    rng: np.random.Generator,
    settings: SimulatedSource,
    stage: NDArray[np.float64],
    subtype: NDArray[np.int64],
) -> NDArray[np.float64]:
    if settings.activation == "constant":
        return np.tile(rng.uniform(2, 3, settings.axes), (len(stage), 1))
    onsets = np.linspace(0.2, 0.7, settings.axes)
    onset = np.array([np.roll(onsets, shift) for shift in range(settings.subtypes)])
    amplitude = rng.uniform(2, 3.5, onset.shape)
    return np.asarray(amplitude[subtype] * expit((stage[:, None] - onset[subtype]) / 0.07))
