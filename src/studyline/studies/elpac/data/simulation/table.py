"""A simulated memory-clinic cohort whose stages, subtypes and axes are known.

It is one table, and shares no code with the model. `downloads` writes two cohorts in their own layouts.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from studyline.studies.elpac.data.simulation.disease import (
    Course,
    draw_activations,
    draw_loadings,
    draw_subtypes,
    draw_trajectories,
)
from studyline.studies.elpac.settings import SIMULATED_DESIGN, SimulatedSource

_SCALES = {
    "abeta_ratio": (0.11, 0.006),
    "ptau217": (0.2, 0.25),
    "ptau181": (1.5, 0.2),
    "gfap": (110, 0.2),
    "nfl": (16, 0.2),
    "amyloid_frontal": (1.0, 0.08),
    "amyloid_precuneus": (1.05, 0.09),
    "tau_entorhinal": (1.1, 0.08),
    "tau_temporal": (1.15, 0.08),
    "tau_parietal": (1.05, 0.08),
    "hippocampus": (7600, 420),
    "entorhinal_thickness": (3.5, 0.16),
    "temporal_thickness": (2.9, 0.1),
    "parietal_thickness": (2.4, 0.09),
    "ventricles": (30000, 0.18),
    **dict.fromkeys(("memory", "executive", "language", "visuospatial"), (100, 7)),
    "trails_seconds": (75, 0.2),
}
"""Each feature's typical value in health, and its spread on the transformed scale."""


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
    markers, modality = SIMULATED_DESIGN.features, np.array(SIMULATED_DESIGN.membership)
    signs = np.array([1 if marker.direction == "up" else -1 for marker in markers.values()])
    typicals, spreads = np.array([_SCALES[name] for name in markers]).T

    returning = np.flatnonzero(sampling.random(settings.people) < settings.repeat_visits)
    person = np.sort(np.r_[np.arange(settings.people), returning])
    years_later = np.r_[False, np.diff(person) == 0] * sampling.uniform(1, 3, len(person))
    stage = np.minimum(sampling.random(settings.people)[person] + 0.02 * years_later, 1)
    subtype = draw_subtypes(sampling, settings.subtypes, settings.people)[person]
    age = sampling.normal(70, 6, settings.people)[person] + 4 * stage + years_later
    female = (sampling.random(settings.people) < 0.55)[person]

    course = Course(middle=0.3 + 0.12 * modality, leeway=0.18, size=(3, 6), duration=(0.5, 1))
    trajectory = draw_trajectories(biology, course, settings.subtypes, stage, subtype)
    age_effect, sex_effect = biology.uniform(0, 0.07, len(signs)), biology.normal(0, 0.3, len(signs))
    loadings = draw_loadings(biology, settings.axes, modality) * signs[:, None]
    if settings.activation == "constant":
        activation = np.tile(biology.uniform(2, 3, settings.axes), (len(stage), 1))
    else:
        activation = draw_activations(biology, settings.axes, settings.subtypes, stage, subtype)
    scores = (
        signs * (trajectory + np.outer(age - 70, age_effect))
        + np.outer(female - 0.5, sex_effect)
        + (activation * sampling.normal(size=activation.shape)) @ loadings.T
        + sampling.normal(0, 0.9, trajectory.shape)
    )

    lacking = sampling.random((len(person), len(SIMULATED_DESIGN.modalities))) < settings.missing_modalities
    lacking[lacking.all(axis=1), -1] = False
    scores[lacking[:, modality] | (sampling.random(scores.shape) < settings.missing_modalities / 10)] = np.nan
    judged = stage + sampling.normal(0, 0.06, len(person))
    diagnosis = np.select([judged < 0.3, judged > 0.72], ["control", "dementia"], "mci")

    measured = {
        name: typical * np.exp(shift) if marker.transform == "log" else typical + shift
        for (name, marker), typical, shift in zip(markers.items(), typicals, (scores * spreads).T, strict=True)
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
