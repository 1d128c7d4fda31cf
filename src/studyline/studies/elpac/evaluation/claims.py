"""ELPAC's metrics and claims, from people whom the models never saw."""

from dataclasses import replace

import numpy as np
import polars as pl

from studyline.evidence import statistics
from studyline.evidence.intervals import Bootstrap
from studyline.evidence.results import Results
from studyline.studies.elpac.data.cohort import COHORT
from studyline.studies.elpac.data.quality import LEAST_ANCHORS, LEAST_PEOPLE
from studyline.studies.elpac.evaluation.fits import Fits
from studyline.studies.elpac.evaluation.outcomes import judge_outcomes, judge_progression
from studyline.studies.elpac.evaluation.scoreboard import SUBTYPING_METHODS, Scoreboard, coverage, hidden_unit
from studyline.studies.elpac.evaluation.scoring import loading_cosine
from studyline.studies.elpac.method import structure
from studyline.studies.elpac.method.estimator import UNDETERMINED, Elpac

ABLATIONS = {
    "no_axes": ("ELPAC without axes", "The axes raise the held-out likelihood"),
    "one_subtype": ("ELPAC without subtypes", "The subtypes raise the held-out likelihood"),
    "two_step": ("stages first, then axes", "Fitting stages and axes jointly raises the held-out likelihood"),
    "shared_activations": ("shared activations", "Activations that differ by subtype raise the held-out likelihood"),
}
"""Each control, and the claim that it tests."""
_DISTINCT_FROM = 0.2  # subtypes set out from one state, so the earliest stages have none to find
COVERAGE_BAND = (0.87, 0.93)


def evaluate(fits: Fits, resamples: int, seed: int) -> Results:
    cohort, folds = fits.cohort, fits.held_out["fold"].to_numpy()
    board = Scoreboard(
        Results(metrics={}, claims=[]),
        Bootstrap(cohort.visits[cohort.design.id].to_numpy(), resamples, seed),
        cohort,
        fits.held_out,
        splits=[(folds != fold, folds == fold) for fold in np.unique(folds)],
        data="simulated" if cohort.simulated else "this cohort, out of fold",
    )
    _describe(board, fits)
    _recovery(board, fits.model)
    judge_outcomes(board)
    judge_progression(board)
    _ablations(board)
    _calibration(board)
    _calibration_in_parts(board)
    _transfers(board, fits)
    board.lacks("The axes are biological programmes.", "biological evidence from outside the model")
    return board.results


def _describe(board: Scoreboard, fits: Fits) -> None:
    visits, model = fits.cohort.visits, fits.model
    board.state("people", "People", visits[fits.cohort.design.id].n_unique())
    board.state("visits", "Visits", visits.height)
    board.state("subtypes", "Subtypes in the model", model.subtypes)
    board.state("axes", "Coordination axes in the model", model.axes)
    board.state(
        "unidentified_axis_pairs", "Pairs of axes that activate alike", len(structure.unidentified_pairs(model))
    )
    board.state(
        "order_violations", "Expected orderings that the data overruled", len(structure.order_violations(model))
    )
    undetermined = statistics.mean((fits.held_out["subtype_call"] == UNDETERMINED).cast(pl.Float64).to_numpy())
    board.measure("undetermined", "Share of people whose subtype the data cannot tell", undetermined)
    board.measure(
        "encoder_kl",
        "Nats that the single pass loses to the exact posterior",
        statistics.mean(board.score("encoder_kl")),
    )
    for part, name, measure in (
        ("stage", "stage", "Spearman of stages"),
        ("subtypes", "subtype", "adjusted Rand index of subtypes"),
        ("axis", "axis", "cosine of axes"),
    ):
        if len(found := fits.refits.agreement.filter(part=part)["agreement"].to_numpy()):
            board.state(f"{name}_stability", f"Mean {measure} between the model and its refits", float(found.mean()))


def _recovery(board: Scoreboard, model: Elpac) -> None:
    if (loadings := board.cohort.true_loadings) is None:
        board.lacks("Latent stages, subtypes and axes are recovered.", "their true values")
        return
    stage, subtype = board.known("_true.stage"), board.known("_true.subtype")
    board.compare("stage_spearman", "Spearman with the true stage", statistics.spearman, stage)
    if np.nanmax(subtype) > 1:
        meaning = f"Adjusted Rand index with the true subtype past stage {_DISTINCT_FROM}"
        distinct = np.where(stage > _DISTINCT_FROM, subtype, np.nan)
        board.compare("subtype_ari", meaning, statistics.adjusted_rand, distinct, methods=SUBTYPING_METHODS)
    if loadings.width > 1:
        board.state("loading_cosine", "Mean cosine of true and fitted axes", loading_cosine(model, loadings))


def _ablations(board: Scoreboard) -> None:
    meaning = "Held-out log-likelihood, in nats a person"
    whole = board.measure("log_likelihood", meaning, statistics.mean(board.score("log_likelihood")))
    for ablation, (control, claim) in ABLATIONS.items():
        if (column := f"{ablation}.log_likelihood") in board.scores:
            found = board.measure(
                f"log_likelihood_{ablation}", f"{meaning}: {control}", statistics.mean(board.score(column))
            )
            board.claim(f"{claim} (nats a person).", whole - found, f"{control}, with no less training")


def _calibration(board: Scoreboard) -> None:
    design = board.cohort.design
    features = [name for name in design.features if f"level.{name}" in board.scores]
    hidden = f"90% intervals for a hidden {hidden_unit(design)}"
    found = board.measure("coverage", f"Coverage of {hidden}", coverage(board.levels(features)))
    claim = f"{hidden} are calibrated (share of values covered)."
    board.claim(claim, found, "the nominal 0.9", above=COVERAGE_BAND[0], below=COVERAGE_BAND[1])


def _calibration_in_parts(board: Scoreboard) -> None:
    design = board.cohort.design
    if "no_axes.stage" in board.scores:
        levels = board.levels(list(design.features), "no_axes.level")
        board.measure("coverage_no_axes", "Coverage of 90% intervals: ELPAC without axes", coverage(levels))
    for modality, members in design.modalities.items():
        meaning = f"Coverage of 90% intervals for '{modality}', hidden"
        board.measure(f"coverage_of_{modality}", meaning, coverage(board.levels(list(members))))


def _transfers(pooled: Scoreboard, fits: Fits) -> None:
    cohorts = fits.cohort.visits[COHORT].drop_nulls().unique().sort().to_list() if COHORT in fits.cohort.visits else []
    for name in (name for name in cohorts if name not in fits.transferred["trained_on"]):
        lacking = (
            f"{LEAST_PEOPLE} people in {name}, with {LEAST_ANCHORS} healthy anchors"
            if len(cohorts) > 1
            else "a second cohort"
        )
        pooled.lacks(f"A model fitted on {name} holds in another cohort.", lacking)
    for prefix, (name, others) in fits.directions.items():
        own = fits.cohort.visits[COHORT] == name
        board = replace(
            pooled,
            scores=fits.transferred.filter(trained_on=name),
            splits=[(own.fill_null(False).to_numpy(), (~own).fill_null(False).to_numpy())],
            data="simulated" if fits.cohort.simulated else others,
            prefix=prefix,
            setting=f"Fitted on {name}, tested on {others}: ",
        )
        agreement = statistics.spearman(board.score("stage"), pooled.score("stage"))
        board.measure("stage_agreement", "Spearman with the pooled model's stage", agreement)
        if fits.cohort.simulated:
            board.compare(
                "stage_spearman", "Spearman with the true stage", statistics.spearman, board.known("_true.stage")
            )
        judge_outcomes(board, briefly=True)
        _calibration(board)
