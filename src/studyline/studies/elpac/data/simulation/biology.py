"""One disease for both cohorts: each visit's markers, as its site would measure them by the commonest method."""

import numpy as np
import polars as pl

from studyline.studies.elpac.data.simulation.disease import (
    Course,
    Floats,
    Integers,
    draw_activations,
    draw_loadings,
    draw_trajectories,
)
from studyline.studies.elpac.data.simulation.markers import MARKERS, Marker
from studyline.studies.elpac.data.simulation.people import SITES

_AXIS_MODALITY = {"csf": 0, "plasma": 0, "amyloid_pet": 1, "tau_pet": 1, "mri": 2, "tests": 3}
_HEAD_SIZE_ELASTICITY = {
    "hippocampus": 0.5,
    "entorhinal": 0.6,
    "fusiform": 0.7,
    "middle_temporal": 0.8,
    "ventricles": 2,
}
_TYPICAL_ICV = 1.5e6
_TRAITS = pl.DataFrame(list(MARKERS.values()), Marker._fields, orient="row")


def draw_markers(
    biology: np.random.Generator, sampling: np.random.Generator, visits: pl.DataFrame, subtypes: int, axes: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The visits with a column for each marker, and the axes' loadings on the markers' transformed scales.

    Only `sampling` draws for single people, so the disease does not depend on their number.
    """
    person, stage, subtype, site = (visits[name].to_numpy() for name in ("person", "stage", "subtype", "site"))
    signs, spreads = _TRAITS["change"].sign().to_numpy(), _TRAITS["spread"].to_numpy()

    trajectory = draw_trajectories(biology, _course(), subtypes, stage, subtype)
    covariate_effects = _covariate_effects(biology, visits)
    site_shift, site_gain = biology.normal(size=(2, 2 * SITES, len(MARKERS))) * _marks("examination", "mri")
    modality = np.array([-1 if each.censored else _AXIS_MODALITY[each.examination] for each in MARKERS.values()])
    loadings = draw_loadings(biology, axes, modality) * signs[:, None]
    activation = draw_activations(biology, axes, subtypes, stage, subtype)

    disease = signs * trajectory + (activation * _persistent(sampling, person, axes, 0.85)) @ loadings.T
    disease[np.ix_(visits["other_disease"].to_numpy(), _marks("process", "amyloid", "tau"))] = 0
    own = disease + _persistent(sampling, person, len(MARKERS), 0.7)
    scores = signs * covariate_effects + 0.4 * site_shift[site] + np.exp(0.12 * site_gain[site]) * own

    head_size = visits["icv"].to_numpy() / _TYPICAL_ICV - 1
    values = {}
    for (name, marker), shift in zip(MARKERS.items(), (scores * spreads).T, strict=True):
        growth = _HEAD_SIZE_ELASTICITY.get(name, 0) * head_size
        values[name] = marker.typical * np.exp(growth + shift) if marker.log else marker.typical * (1 + growth) + shift
    columns = {f"axis_{axis + 1}": column * spreads for axis, column in enumerate(loadings.T)}
    return visits.with_columns(**values), pl.DataFrame({"feature": list(MARKERS), **columns})


def _marks(trait: str, *values: str) -> np.typing.NDArray[np.bool_]:
    return _TRAITS[trait].is_in(values).to_numpy()


def _course() -> Course:
    """Amyloid comes first in every subtype. They differ in what follows."""
    size = _TRAITS["change"].abs().to_numpy()
    leeway = np.where(_marks("process", "amyloid"), 0.03, 0.15)
    return Course(_TRAITS["middle"].to_numpy(), leeway, size=(0.9 * size, 1.1 * size), duration=(0.5, 0.75))


def _covariate_effects(rng: np.random.Generator, visits: pl.DataFrame) -> Floats:
    """Linear, and positive towards disease: age harms every marker, and education helps the cognitive tests."""
    covariates = visits.select(pl.col("age") - 72, (pl.col("sex") == "female") - 0.5, pl.col("education") - 16)
    effects = [
        rng.uniform(0, 0.06, len(MARKERS)),
        rng.normal(0, 0.25, len(MARKERS)),
        rng.uniform(-0.12, -0.05, len(MARKERS)) * _marks("process", "cognition"),
    ]
    return np.asarray(covariates.to_numpy() @ np.array(effects))


def _persistent(rng: np.random.Generator, person: Integers, columns: int, correlation: float) -> Floats:
    """Standard normal values with this correlation between a person's visits."""
    lasting, passing = rng.normal(size=(person.max() + 1, columns)), rng.normal(size=(len(person), columns))
    return np.asarray(np.sqrt(correlation) * lasting[person] + np.sqrt(1 - correlation) * passing)
