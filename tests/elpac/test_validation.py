"""The evidence about a fit: outcomes, other cohorts, refits and the controls."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from statsmodels.duration.hazard_regression import PHReg

from studyline.evidence.intervals import Bootstrap
from studyline.evidence.results import Results
from studyline.evidence.survival import cox_risk
from studyline.settings import Compute
from studyline.sources.table import Table
from studyline.studies import elpac
from studyline.studies.elpac.data.cohort import Cohort, type_cohort
from studyline.studies.elpac.data.simulation.table import simulate
from studyline.studies.elpac.evaluation.folds import cross_validate
from studyline.studies.elpac.evaluation.outcomes import judge_outcomes, judge_progression
from studyline.studies.elpac.evaluation.scoreboard import Scoreboard
from studyline.studies.elpac.evaluation.stability import refit
from studyline.studies.elpac.evaluation.transfer import across_cohorts
from studyline.studies.elpac.method.training import Trainer
from studyline.studies.elpac.report.table_one import table_one
from studyline.studies.elpac.settings import SIMULATED_DESIGN as DESIGN
from studyline.studies.elpac.settings import SimulatedSource

BRIEF = Trainer(DESIGN, elpac.TrainingSettings(restarts=1, steps=25, encoder_steps=25), compute=Compute(workers=1))
PLAIN = elpac.ModelSettings(subtypes=1, axes=0)


def typed(**settings):
    return type_cohort(Table.from_frame(simulate(SimulatedSource(**settings)).table), DESIGN)


def test_cox_risks_agree_with_statsmodels_under_ties_and_survive_collinear_predictors():
    rng = np.random.default_rng(0)
    x = rng.normal(5, 2, (400, 3))
    time, event = np.ceil(rng.exponential(np.exp(2 - x @ [0.4, -0.3, 0]))), (rng.random(400) < 0.7).astype(float)
    expected = (x - x.mean(0)) @ PHReg(time, x, event, ties="breslow").fit().params
    np.testing.assert_allclose(cox_risk(x, time, event, x), expected, atol=2e-3)
    awkward = np.c_[x, x[:, 0], np.ones(400), np.full(400, np.nan)]
    np.testing.assert_allclose(cox_risk(awkward, time, event, awkward), expected, atol=2e-3)


def judged(judge, visits, stage):
    scores = pl.DataFrame({"stage": stage, "mean_z": np.zeros(len(stage)), "pc1": -stage})
    half = (visits["participant"] % 2 == 0).to_numpy()
    bootstrap = Bootstrap(visits["participant"], 100, 0)
    board = Scoreboard(
        Results(metrics={}, claims=[]), bootstrap, Cohort(visits, DESIGN), scores, [(half, ~half), (~half, half)], ""
    )
    judge(board)
    return board.results


@pytest.mark.parametrize(("news", "supported"), [(1, True), (0, False)])
def test_stage_gains_over_known_predictors_only_when_it_knows_more(news, supported):
    rng = np.random.default_rng(0)
    age, hidden = rng.normal(size=(2, 600))
    columns = {"_time.onset": rng.exponential(np.exp(-age - hidden)), "_event.onset": rng.random(600) < 0.7}
    known = {"_beyond.onset.age": age, "_beyond.onset.sex": rng.choice(["f", "m"], 600)}
    results = judged(judge_outcomes, pl.DataFrame({"participant": range(600), **columns, **known}), age + news * hidden)
    assert results.values["onset_c_index"] > 0.65
    assert results.claims[-1].control == "a Cox model of age, sex"
    assert (results.claims[-1].verdict == "supported") == supported


def test_a_person_with_many_visits_counts_once_in_an_outcome_of_their_first():
    rng = np.random.default_rng(0)
    first = pl.DataFrame(
        {"participant": range(80), "_time.onset": rng.random(80), "_event.onset": True, "stage": rng.random(80)}
    )
    visits = pl.concat([first, *[first.head(30).drop("_time.onset")] * 4], how="diagonal")
    once, often = (judged(judge_outcomes, rows, rows["stage"].to_numpy()).metrics for rows in (first, visits))
    assert often["onset_c_index"].model_dump() == pytest.approx(once["onset_c_index"].model_dump())


def test_rising_compares_first_and_last_visits_in_time_and_skips_single_visits():
    person, when = np.r_[np.repeat(range(20), 3), 20], np.r_[np.tile([2.0, 0, 1], 20), 0]
    stage = np.where(when == 1, 9, np.where(person < 15, when, -when))
    results = judged(judge_progression, pl.DataFrame({"participant": person, "_visit": when}), stage)
    assert [results.values[f"stage_rises{method}"] for method in ("", "_pc1", "_mean_z")] == pytest.approx(
        [0.75, 0.25, 0.5]
    )


def test_a_transfer_owes_nothing_to_the_cohort_that_it_is_tested_on():
    cohort = typed(people=200, repeat_visits=0).with_columns(_cohort=pl.Series(["a", "b"] * 100))
    other = (pl.col("_cohort") == "b") & (pl.int_range(pl.len()) > 1)
    altered = cohort.with_columns(
        memory=pl.when(other).then(50.0).otherwise("memory"), gfap=pl.when(~other).then("gfap")
    )
    first, second = (across_cohorts(BRIEF, rows, PLAIN) for rows in (cohort, altered))
    assert first["trained_on"].to_list() == ["a"] * 200 + ["b"] * 200
    assert_frame_equal(first.head(2), second.head(2))
    assert first["stage"][200] != second["stage"][200]
    assert second.filter(trained_on="b")["level.gfap"].count() == 0
    assert across_cohorts(BRIEF, cohort.filter(_cohort="a"), PLAIN).is_empty()
    no_controls = cohort.filter((pl.col("_cohort") == "a") | (pl.col("diagnosis") != "control"))
    assert set(across_cohorts(BRIEF, no_controls, PLAIN)["trained_on"]) == {"a"}


def test_real_subtypes_are_stable_under_resampling_and_imagined_ones_are_not():
    trainer = replace(BRIEF, training=elpac.TrainingSettings(restarts=2, steps=50))
    structure, found, widths = elpac.ModelSettings(subtypes=2, axes=0, grid_points=15, components=6), {}, {}
    for subtypes in (1, 2):
        cohort = typed(people=300, subtypes=subtypes, axes=0)
        refits = refit(trainer, cohort, trainer.fit(cohort, structure)[0], 2, print)
        found[subtypes] = refits.agreement.filter(part="subtypes")["agreement"].mean()
        widths[subtypes] = (refits.trajectories["high"] - refits.trajectories["low"]).mean()
    assert found[1] < 0.5 < found[2]
    assert widths[1] > widths[2]


def test_the_controls_differ_from_the_model_only_as_they_say():
    cohort, structure = typed(people=200), elpac.ModelSettings(subtypes=2, axes=1)
    own, shared = (
        BRIEF.fit(cohort, structure.model_copy(update={"activations": kind}))[0].mixture.activations.view(2, -1)
        for kind in ("by_subtype", "shared")
    )
    assert shared[0].equal(shared[1])
    assert not own[0].equal(own[1])

    # A second step keeps the stages of its first, even if they are the wrong way round.
    first, _ = BRIEF.fit(cohort, PLAIN)
    draws = [replace(draw, terminal=draw.terminal - draw.changes.sum(1), changes=-draw.changes) for draw in first.draws]
    kept, misled = (
        BRIEF.fit(cohort, elpac.ModelSettings(subtypes=1, axes=1), after=start)[0].parameters.changes.abs().sum()
        for start in (first, replace(first, draws=draws))
    )
    assert misled < kept / 2


def test_table_one_counts_people_once_and_hides_small_cells():
    cohort = typed(people=60, repeat_visits=1).with_columns(_visit="age", _heading=pl.lit("x"))
    rare = pl.when(pl.col("participant") <= "SIM000003").then(pl.lit("rare")).otherwise(pl.lit("usual"))
    rows = table_one(Cohort(cohort.with_columns(rare.alias("_describe.kind")), DESIGN), cohort["age"])
    cells = {row["Measure"]: row["All"] for row in rows}
    ages = cohort.group_by("participant").agg(pl.min("age"))["age"]
    assert (cells["People"], cells["age"]) == ("60", f"{ages.mean():.1f} ({ages.std():.1f})")
    assert cells["kind: usual"] == "–"
    assert "rare" not in str(rows)


def test_table_one_gives_no_hidden_count_away_by_subtraction():
    counts = {"0": {"a": 30, "b": 20, "c": 11}, "1": {"a": 20, "b": 16, "c": 3}}
    people = [(group, kind) for group, kinds in counts.items() for kind, count in kinds.items() for _ in range(count)]
    cohort = typed(people=100).unique("participant", maintain_order=True)
    cohort = cohort.hstack(pl.DataFrame(people, ["_heading", "_describe.kind"], orient="row"))
    rows = [row for row in table_one(Cohort(cohort, DESIGN), cohort["age"]) if row["Measure"].startswith("kind")]
    hidden = [[row[heading] == "–" for heading in ("All", "Group 0", "Group 1")] for row in rows]
    assert hidden == [[False, False, False], [False, True, True], [False, True, True]]


@pytest.mark.slow
def test_workers_change_no_result():
    cohort = typed(people=120)
    final, _ = BRIEF.fit(cohort, elpac.ModelSettings())
    alone, shared = (
        cross_validate(replace(BRIEF, compute=Compute(workers=n)), cohort, final, 2, print) for n in (1, 2)
    )
    assert_frame_equal(alone, shared, check_exact=True)
