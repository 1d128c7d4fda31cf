"""Cross-validation by person: what ELPAC, its ablations and the baselines say of people they never saw."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import polars as pl
from torch import Tensor

from studyline.evidence.splits import assign_folds
from studyline.learning.fit import repeatable
from studyline.learning.workers import share
from studyline.progress import Say
from studyline.studies.elpac.evaluation.scoring import (
    hidden_modality_levels,
    matched_subtypes,
    simple_scores,
    subtype_posterior,
)
from studyline.studies.elpac.method.estimator import Elpac
from studyline.studies.elpac.method.training import Trainer
from studyline.studies.elpac.settings import ModelSettings


def cross_validate(trainer: Trainer, cohort: pl.DataFrame, final: Elpac, count: int, progress: Say) -> pl.DataFrame:
    """One row for each of the cohort's, in its order. The final model lends its size and subtype numbers.

    `level.<feature>` is where a value fell in its predictive distribution with its whole modality hidden. An
    ablation's columns start with its name.
    """
    assigned, structure = assign_folds(cohort[trainer.design.id], count, trainer.seed), final.description.structure
    subtypes = subtype_posterior(final, cohort)
    folds = {
        int(number) + 1: _Fold(
            trainer,
            structure,
            cohort.filter(assigned != number),
            cohort.filter(assigned == number),
            subtypes[assigned != number],
        )
        for number in np.unique(assigned)
    }
    fits = [_Fold.whole, *[_Fold.without_axes] * (final.axes > 0), *[_Fold.one_subtype] * (final.subtypes > 1)]
    if final.axes and final.subtypes > 1 and structure.activations == "by_subtype":
        fits.append(_Fold.shared_activations)

    jobs = list(product(fits, folds))  # the longest first, so that the workers end together
    scored = {
        number: pl.DataFrame({"_position": np.flatnonzero(assigned == number - 1), "fold": number}) for number in folds
    }
    results = share([partial(_seeded, fit, folds[number]) for fit, number in jobs], trainer.compute)
    for done, ((_, number), columns) in enumerate(zip(jobs, results, strict=True), start=1):
        scored[number] = scored[number].hstack(columns)
        if done % len(folds) == 0:
            progress(f"{done} of {len(jobs)} models and ablations")
    return pl.concat(scored.values()).sort("_position").drop("_position")


@dataclass(frozen=True)
class _Fold:
    trainer: Trainer
    structure: ModelSettings
    training: pl.DataFrame
    test: pl.DataFrame
    final_subtypes: Tensor
    """The final model's view of the training rows."""

    def whole(self) -> pl.DataFrame:
        model, _ = self.trainer.fit(self.training, self.structure)
        x = model.standardise(self.test)
        order = matched_subtypes(self.final_subtypes, subtype_posterior(model, self.training))
        staged = model.staging(model.posterior(x))
        renumbered = {theirs + 1: ours for ours, theirs in enumerate(order, start=1)}
        calls = {str(theirs): str(ours) for theirs, ours in renumbered.items()}
        return staged.with_columns(
            pl.col("subtype").replace_strict(renumbered),
            pl.col("subtype_call").replace(calls),
            *hidden_modality_levels(model, x, "level"),
            *simple_scores(model, self.training, x, self.trainer.seed),
            log_likelihood=model.log_evidence(x).numpy(),
            encoder_kl=model.encoder_divergence(x).numpy(),
        )

    def without_axes(self) -> pl.DataFrame:
        """Also the two-step control, whose first step this is."""
        plain, _ = self.trainer.fit(self.training, self.structure.model_copy(update={"axes": 0}))
        x = plain.standardise(self.test)
        staged = plain.staging(plain.posterior(x)).select("stage", "subtype")
        columns = staged.with_columns(
            *hidden_modality_levels(plain, x, "level"), log_likelihood=plain.log_evidence(x).numpy()
        )
        return columns.rename(lambda name: f"no_axes.{name}").hstack(self._likelihood("two_step", after=plain))

    def one_subtype(self) -> pl.DataFrame:
        return self._likelihood("one_subtype", subtypes=1, endpoint_subtypes={})

    def shared_activations(self) -> pl.DataFrame:
        return self._likelihood("shared_activations", activations="shared")

    def _likelihood(self, name: str, after: Elpac | None = None, **changes: object) -> pl.DataFrame:
        structure = self.structure.model_copy(update=changes)
        model, _ = self.trainer.fit(self.training, structure, amortise=False, after=after)
        return pl.DataFrame({f"{name}.log_likelihood": model.log_evidence(model.standardise(self.test)).numpy()})


def _seeded(fit: Callable[[_Fold], pl.DataFrame], fold: _Fold) -> pl.DataFrame:
    with repeatable(fold.trainer.seed, fold.trainer.compute):
        return fit(fold)
