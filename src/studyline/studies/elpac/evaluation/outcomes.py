"""Judging stages by what no model saw: the held-out person's outcomes, and the order of their visits."""

import numpy as np
import polars as pl

from studyline.evidence import statistics
from studyline.evidence.intervals import Statistic
from studyline.evidence.statistics import Array
from studyline.evidence.survival import cox_risk
from studyline.studies.elpac.data.cohort import VISIT, Cohort, years
from studyline.studies.elpac.evaluation.scoreboard import STAGING_METHODS, Scoreboard

LEAST_EVENTS = LEAST_RETURNING = 10


def judge_outcomes(board: Scoreboard, briefly: bool = False) -> None:
    """`briefly` makes one claim for each outcome, and still measures everything."""
    for column in board.cohort.visits.columns:
        kind, _, name = column.partition(".")
        if kind in ("_outcome", "_anchor"):
            meaning = f"Spearman with '{name}'" + " (circular: it anchored the training folds)" * (kind == "_anchor")
            board.compare(f"{name}_spearman", meaning, statistics.spearman, board.known(column))
        elif kind == "_time":
            _judge_survival(board, name, briefly)


def judge_progression(board: Scoreboard) -> None:
    if VISIT not in board.cohort.visits:
        return
    claim = "Stage rises from a person's first visit to their last (share of people)."
    if first_to_last(board.cohort, board.score("stage")).height < LEAST_RETURNING:
        board.lacks(claim, f"{LEAST_RETURNING} people with visits at two times")
        return
    people = board.cohort.visits.select(person=board.cohort.design.id)

    def rises(score: Array) -> Statistic:
        changes = people.join(first_to_last(board.cohort, score), "person", how="left", maintain_order="left")
        return statistics.mean((np.sign(changes["change"].to_numpy()) + 1) / 2)  # a tie counts half

    found = board.compare("stage_rises", "Share of people whose score rises over their visits", rises)
    board.claim(claim, found[STAGING_METHODS["stage"]], "chance", above=0.5)


def first_to_last(cohort: Cohort, score: Array) -> pl.DataFrame:
    """`person, years, change`, for those seen at two times."""
    visits = pl.DataFrame(
        {"person": cohort.visits[cohort.design.id], "when": years(cohort.visits[VISIT]), "score": score}
    )
    when, value = pl.col("when"), pl.col("score")
    change = value.filter(when == when.max()).mean() - value.filter(when == when.min()).mean()
    people = visits.group_by("person", maintain_order=True).agg(years=when.max() - when.min(), change=change)
    return people.filter(pl.col("years") > 0)


def _judge_survival(board: Scoreboard, name: str, briefly: bool) -> None:
    time, event = board.known(f"_time.{name}"), board.known(f"_event.{name}")
    followed = np.isfinite(time) & np.isfinite(event)
    people = board.cohort.visits[board.cohort.design.id]
    events = people.filter(followed & board.tested & (event == 1)).n_unique()
    board.state(f"{name}_people", f"People at risk of '{name}'", people.filter(followed & board.tested).n_unique())
    board.state(f"{name}_events", f"People with the event '{name}'", events)
    if events < LEAST_EVENTS:
        board.lacks(f"Stage predicts the time to '{name}'.", f"{LEAST_EVENTS} people with that event")
        return

    known = board.cohort.known_predictors(name)
    fittable = known.width > 0 and all((event[followed & training] == 1).any() for training, _ in board.splits)
    meaning = f"C-index for '{name}'"
    board.compare(f"{name}_c_index", meaning, statistics.concordance, time, event, claimed=not (briefly and fittable))
    if not fittable:
        return
    predictors = np.column_stack([_coded(column.filter(followed)) for column in known])

    def concordance(*scores: str) -> Statistic:
        """Of a Cox model that was itself fitted to the training people."""
        x = np.column_stack([predictors, *(board.scores[score].to_numpy()[followed] for score in scores)])
        risk = np.full(len(time), np.nan)
        for training, test in board.splits:
            if (rows := followed & test).any():
                fitted = followed & training
                risk[rows] = cox_risk(x[training[followed]], time[fitted], event[fitted], x[test[followed]])
        return statistics.concordance(risk, time, event)

    control = f"a Cox model of {', '.join(known.columns)}"
    alone = board.measure(f"{name}_cox_known", f"{meaning} of {control}", concordance(), followed)
    for score, method in STAGING_METHODS.items():
        if score in board.scores:
            with_it = f"{meaning} of that model with the score of {method.name}"
            gain = board.measure(f"{name}_cox{method.suffix}", with_it, concordance(score), followed) - alone
            if score == "stage":
                board.record(f"{name}_c_index_gain", f"Gain in {meaning} from adding stage to {control}", gain)
                board.claim(f"Stage adds to known predictors of the time to '{name}' (gain in C-index).", gain, control)


def _coded(column: pl.Series) -> Array:
    if column.dtype != pl.String:
        return column.cast(pl.Float64).to_numpy()
    return np.column_stack([(column == level).cast(pl.Float64) for level in column.drop_nulls().unique().sort()])
