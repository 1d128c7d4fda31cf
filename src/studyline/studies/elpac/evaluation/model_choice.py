"""The validation score that ranks models and decides the champion.

A pipeline's model is fitted to everyone, so a twin stands in for it: the same fit without the validation people. Who
those are follows from their identifiers alone, so no twin is fitted to them, whatever the seed and the data.
"""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np
import polars as pl
import torch

from studyline.errors import InputError, listing
from studyline.evidence import statistics
from studyline.evidence.intervals import Bootstrap
from studyline.evidence.splits import assign_folds
from studyline.evidence.statistics import Array
from studyline.evidence.validation import Validation
from studyline.studies.elpac.data.cohort import Cohort, Marked
from studyline.studies.elpac.method.estimator import Elpac
from studyline.studies.elpac.method.training import Trainer
from studyline.studies.elpac.settings import ModelSettings

TWIN = "twin"
_ONE_IN, _SEED = 5, -1  # no pipeline can have this seed, so the split is none of its folds
_RESAMPLES = 1000
_MEANING = "Log-likelihood of the validation people, in nats a person and the features' own units"


def in_validation(cohort: Cohort) -> Marked:
    return np.asarray(assign_folds(cohort.visits[cohort.design.id], _ONE_IN, _SEED) == 0)


def add_validation(folder: Path, trainer: Trainer, cohort: Cohort, structure: ModelSettings) -> list[str]:
    """Save the twin and its score in a model's folder. Returns a warning if the cohort is too small for that."""
    try:
        twin, _ = trainer.fit(cohort.visits.filter(~in_validation(cohort)), structure, amortise=False)
        twin.save(folder / TWIN)
        rescore([folder], cohort)[0].save(folder)
    except InputError:
        return ["The cohort is too small to set validation people aside, so this model is not ranked."]
    return []


def rescore(models: Sequence[Path], cohort: Cohort) -> list[Validation]:
    """Score each model's twin on the same values: those of the validation people that all of them can read."""
    twins, person = [Elpac.load(model / TWIN) for model in models], cohort.design.id
    shared = sorted(set(cohort.design.features).intersection(*(twin.design.features for twin in twins)))
    rows = cohort.visits.filter(in_validation(cohort)).sort(person, *shared)
    scaled = [_Scaled(twin, rows, person, shared) for twin in twins]
    readable = np.all([each.readable for each in scaled], axis=0)
    if not readable.any():
        raise InputError("the validation people have no value that can be scored")

    values = np.where(readable, rows.select(shared).to_numpy(), np.nan)
    digest = sha256(repr((shared, rows[person].to_list())).encode() + values.tobytes()).hexdigest()
    bootstrap = Bootstrap(rows[person].to_numpy(), _RESAMPLES, seed=0)
    estimates = (bootstrap(statistics.mean(each.log_density(readable))).estimate() for each in scaled)
    return [
        Validation(**estimate.model_dump(), metric="log_likelihood", meaning=_MEANING, rows=digest)
        for estimate in estimates
    ]


class _Scaled:
    """Rows as one model standardises them. Each has its own scales, so densities are given in the table's units."""

    def __init__(self, model: Elpac, rows: pl.DataFrame, person: str, shared: list[str]) -> None:
        _refuse_other_columns(model, rows, person)
        others = [pl.lit(None, pl.Float64).alias(name) for name in model.design.features if name not in shared]
        rows, standardiser = rows.with_columns(others), model.description.standardiser
        self._model, self._columns = model, [list(model.design.features).index(name) for name in shared]
        with np.errstate(invalid="ignore", divide="ignore"):
            self._x, self._log_slopes = standardiser.standardise(rows), standardiser.log_slopes(rows)
        self.readable = np.isfinite(self._x[:, self._columns])

    def log_density(self, scored: Marked) -> Array:
        cells = np.zeros(self._x.shape, dtype=bool)
        cells[:, self._columns] = scored
        evidence = self._model.log_evidence(torch.from_numpy(np.where(cells, self._x, np.nan))).numpy()
        return np.asarray(evidence + np.where(cells, self._log_slopes, 0).sum(1))


def _refuse_other_columns(model: Elpac, rows: pl.DataFrame, person: str) -> None:
    if model.design.id != person:
        raise InputError(f"its people were split by the column '{model.design.id}'")
    standardiser = model.description.standardiser
    is_text = {each.name: each.levels is not None for each in (*standardiser.covariates, *standardiser.head_sizes)}
    is_text |= dict.fromkeys(model.design.batches, True)
    if lacking := [
        name for name, text in is_text.items() if name not in rows or (rows[name].dtype == pl.String) != text
    ]:
        raise InputError(f"it adjusts for {listing(lacking)}, which the pipeline no longer reads in that way")
