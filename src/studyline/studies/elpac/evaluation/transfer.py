"""External validation: a model fitted to one cohort alone, and applied to the others as it stands."""

from dataclasses import replace
from functools import partial

import polars as pl

from studyline.learning.fit import repeatable
from studyline.learning.workers import share
from studyline.studies.elpac.data.cohort import COHORT, HEALTHY, anchors
from studyline.studies.elpac.data.quality import LEAST_ANCHORS, LEAST_PEOPLE, unusable
from studyline.studies.elpac.evaluation.scoring import hidden_modality_levels, simple_scores
from studyline.studies.elpac.method.training import Trainer
from studyline.studies.elpac.settings import Design, ModelSettings


def across_cohorts(trainer: Trainer, cohort: pl.DataFrame, structure: ModelSettings) -> pl.DataFrame:
    """All the cohort's rows, in its order, once for each cohort that is `trained_on`. Empty without two cohorts.

    Nothing is estimated from the other cohorts: their sites stay unadjusted, and new assays count as not measured.
    """
    tasks = []
    if COHORT in cohort and cohort[COHORT].drop_nulls().n_unique() > 1:
        for name in cohort[COHORT].drop_nulls().unique().sort():
            training = cohort.filter(pl.col(COHORT) == name)
            design = trainer.design.without(unusable(training, trainer.design))
            if _can_train(training, design):
                tasks.append(
                    partial(_apply, replace(trainer, design=design), structure.within(design), training, cohort)
                )
    return pl.concat([pl.DataFrame(schema={"trained_on": pl.String}), *share(tasks, trainer.compute)], how="diagonal")


def _can_train(training: pl.DataFrame, design: Design) -> bool:
    """Without healthy people, features would be scaled to the ill, and the model would be another one."""
    people = training[design.id]
    anchored = not design.healthy or people.filter(anchors(training, design) == HEALTHY).n_unique() >= LEAST_ANCHORS
    return anchored and people.n_unique() >= LEAST_PEOPLE and len(design.features) >= 2


def _apply(trainer: Trainer, structure: ModelSettings, training: pl.DataFrame, everyone: pl.DataFrame) -> pl.DataFrame:
    with repeatable(trainer.seed, trainer.compute):
        model, _ = trainer.fit(training, structure)
        x = model.standardise(everyone)
        return model.staging(model.posterior(x)).with_columns(
            *hidden_modality_levels(model, x, "level"),
            *simple_scores(model, training, x, trainer.seed),
            trained_on=pl.lit(training[COHORT][0], pl.String),
        )
