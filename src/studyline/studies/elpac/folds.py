"""Cross-validation by person: what ELPAC, its ablations and the baselines say of people they never saw."""

from collections.abc import Callable

import numpy as np
import polars as pl
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from studyline.evidence.splits import assign_folds
from studyline.learning.fit import repeatable
from studyline.studies.elpac.baselines import baseline_scores
from studyline.studies.elpac.cohort import visit_weights
from studyline.studies.elpac.estimator import Elpac
from studyline.studies.elpac.training import Trainer


def cross_validate(
    trainer: Trainer, cohort: pl.DataFrame, final: Elpac, count: int, progress: Callable[[str], None]
) -> pl.DataFrame:
    """One row for each of the cohort's, in its order. The final model lends its size and subtype numbers.

    `level.<feature>` is where a value fell in its predictive distribution with its whole modality hidden.
    """
    folds = assign_folds(cohort[trainer.design.id], count, trainer.seed)
    numbered, parts = cohort.with_row_index("_position"), []
    for fold in np.unique(folds):
        progress(f"fold {fold + 1} of {count}")
        test = numbered.filter(folds == fold)
        with repeatable(trainer.seed, trainer.compute):
            scores = _score_fold(trainer, cohort.filter(folds != fold), test, final)
        parts.append(scores.with_columns(test["_position"], fold=fold + 1))
    return pl.concat(parts).sort("_position").drop("_position")


def _score_fold(trainer: Trainer, training: pl.DataFrame, test: pl.DataFrame, final: Elpac) -> pl.DataFrame:
    structure = final.description.structure
    model, _ = trainer.fit(training, structure)
    known, x = model.standardise(training), model.standardise(test)
    posterior = model.posterior(x).unflatten(1, (model.subtypes, -1))[:, _matching(model, final, training)]

    columns = {"log_likelihood": model.log_evidence(x), "encoder_kl": model.encoder_divergence(x)}
    columns |= _hidden_modality_levels(model, x, "level")
    if model.axes:
        plain, _ = trainer.fit(training, structure.model_copy(update={"axes": 0}))
        staged = plain.staging(plain.posterior(x))
        columns |= {f"no_axes.{name}": staged[name].to_torch() for name in ("stage", "subtype")}
        columns |= {"no_axes.log_likelihood": plain.log_evidence(x)}
        columns |= _hidden_modality_levels(plain, x, "no_axes.level")
    if model.subtypes > 1:
        alike = structure.model_copy(update={"subtypes": 1, "endpoint_subtypes": {}})
        columns["one_subtype.log_likelihood"] = trainer.fit(training, alike, amortise=False)[0].log_evidence(x)

    # A free feature has no declared direction, so the baselines borrow its overall one from the fit.
    signs = (model.parameters.shares @ model.parameters.changes.sum(1)).sign().numpy()
    weights = visit_weights(training[trainer.design.id])
    baselines = baseline_scores(known.numpy(), weights, x.numpy(), signs, model.subtypes, trainer.seed)
    scores = pl.DataFrame({name: column.numpy() for name, column in columns.items()} | baselines, nan_to_null=True)
    return model.staging(posterior.flatten(1)).hstack(scores)


def _matching(model: Elpac, final: Elpac, training: pl.DataFrame) -> list[int]:
    """Which of a fold's subtypes is each of the final model's, by their overlap on the training rows."""
    theirs, ours = (
        each.posterior(each.standardise(training)).unflatten(1, (each.subtypes, -1)).sum(2) for each in (final, model)
    )
    return [int(index) for index in linear_sum_assignment(theirs.T @ ours, maximize=True)[1]]


def _hidden_modality_levels(model: Elpac, x: Tensor, prefix: str) -> dict[str, Tensor]:
    membership, levels = torch.tensor(model.design.membership), torch.empty_like(x)
    if len(model.design.modalities) == 1:  # hiding it would leave nothing to predict from
        membership = torch.arange(len(membership)) % 5
    for modality in membership.unique():
        hidden = membership == modality
        levels[:, hidden] = model.predictive_levels(x.masked_fill(hidden, torch.nan), x)[:, hidden]
    return {f"{prefix}.{name}": column for name, column in zip(model.design.features, levels.T, strict=True)}
