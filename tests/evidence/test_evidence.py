import itertools

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest, spearmanr, ttest_1samp
from sklearn.metrics import adjusted_rand_score

from studyline import InputError
from studyline.evidence import statistics
from studyline.evidence.intervals import Bootstrap, mean_of_rows, student_mean, student_quantile
from studyline.evidence.results import Claim, Estimate
from studyline.evidence.rules import Rule, Suite
from studyline.evidence.splits import assign_folds, assign_parts
from studyline.orchestration.checks import validate


@pytest.mark.parametrize("seed", range(5))
def test_weighted_statistics_equal_the_plain_ones_on_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    first, second, weights = (rng.integers(0, high, 60).astype(float) for high in (9, 4, 3))
    repeated = [np.repeat(values, weights.astype(int)) for values in (first, second)]
    assert statistics.spearman(first, second)(weights) == pytest.approx(spearmanr(*repeated).statistic)
    assert statistics.adjusted_rand(first, second)(weights) == pytest.approx(adjusted_rand_score(*repeated))


@pytest.mark.parametrize("seed", range(5))
def test_concordance_equals_a_count_of_pairs(seed):
    rng = np.random.default_rng(seed)
    risk, time, event, weights = (rng.integers(0, high, 50).astype(float) for high in (13, 8, 2, 4))
    time[0] = np.nan
    agreeing = comparable = 0
    for i, j in itertools.permutations(range(50), 2):
        if event[i] and (time[i] < time[j] or (time[i] == time[j] and not event[j])):
            comparable += weights[i] * weights[j]
            agreeing += weights[i] * weights[j] * (np.sign(risk[i] - risk[j]) + 1) / 2
    assert statistics.concordance(risk, time, event)(weights) == pytest.approx(agreeing / comparable)


def test_more_visits_by_the_same_people_change_neither_the_figure_nor_its_interval():
    people, values = np.arange(80), np.random.default_rng(0).normal(size=80)
    visits = np.where(values > 0, 9, 1)
    once = Bootstrap(people, 200, 0)(statistics.mean(values)).estimate()
    often = Bootstrap(people.repeat(visits), 200, 0)(statistics.mean(values.repeat(visits))).estimate()
    assert often.model_dump() == pytest.approx(once.model_dump())
    assert once.high - once.low == pytest.approx(2 * 1.96 * values.std() / 80**0.5, rel=0.2)


def test_differences_are_paired():
    values, bootstrap = np.random.default_rng(0).normal(size=50), Bootstrap(np.arange(50), 100, 0)
    gain = (bootstrap(statistics.mean(values + 0.01)) - bootstrap(statistics.mean(values))).estimate()
    assert (gain.low, gain.high) == pytest.approx((0.01, 0.01))


@pytest.mark.parametrize("right", [0, 1, 10, 11])
def test_a_share_of_few_units_stays_possible_and_is_never_certain(right):
    found = Bootstrap(np.arange(11), 500, 0).mean(pl.Series(np.arange(11) < right)).estimate()
    assert 0 <= found.low < found.high <= 1
    if right in (0, 11):
        assert (found.low, found.high) == pytest.approx(tuple(binomtest(right, 11).proportion_ci()))


def test_a_difference_of_shares_may_be_negative_and_a_mean_of_few_numbers_has_students_width():
    bootstrap, values = Bootstrap(np.arange(8), 4000, 0), np.random.default_rng(0).normal(size=8)
    assert (bootstrap.mean(np.arange(8) < 1) - bootstrap.mean(np.arange(8) < 7)).estimate().high < 0
    found, exact = bootstrap.mean(values).estimate(), student_mean(values)
    assert found.high - found.low == pytest.approx(exact.high - exact.low, rel=0.1)


def test_an_undefined_figure_has_no_value():
    constant = statistics.spearman(np.arange(9.0), np.ones(9))
    assert Bootstrap(np.arange(9), 20, 0)(constant).estimate() == Estimate(value=None)


@pytest.mark.parametrize(
    ("low", "high", "margins", "verdict"),
    [
        (0.1, 0.3, {}, "supported"),
        (-0.1, 0.3, {}, "inconclusive"),
        (-0.3, -0.1, {}, "not supported"),
        (None, None, {}, "inconclusive"),
        (-2, -0.5, {"below": 0}, "supported"),
        (0.1, 0.3, {"below": 0}, "not supported"),
        (0.88, 0.92, {"above": 0.87, "below": 0.93}, "supported"),
        (0.9, 0.94, {"above": 0.87, "below": 0.93}, "inconclusive"),
        (0.94, 0.96, {"above": 0.87, "below": 0.93}, "not supported"),
    ],
)
def test_a_verdict_follows_from_the_interval(low, high, margins, verdict):
    assert Claim.tested("", Estimate(value=0, low=low, high=high), control="", data="", **margins).verdict == verdict


def test_a_person_keeps_their_fold_as_the_cohort_grows():
    people = [f"P{number}" for number in range(1000)]
    folds = assign_folds(people, 5, seed=0)
    assert assign_folds(people[99::-1], 5, seed=0).tolist() == folds[99::-1].tolist()
    assert np.bincount(folds).min() > 160
    assert assign_folds(people, 5, seed=1).tolist() != folds.tolist()


def test_great_expectations_and_polars_break_the_same_rules():
    frame = pl.DataFrame({"_row": [2, 3, 4], "a b": [0.0, 77.0, None], "who": ["x", None, "z"], "none": [None] * 3})
    rules = [
        Rule("a b", "positive", "", low=0, above=True),
        Rule("a b", "not negative", "", low=0),
        Rule("a b", "small", "", low=0, high=9, blocking=False),
        Rule("who", "a name", "Add it."),
        Rule("none", "nothing in particular", "", low=1),
    ]
    suite = Suite("f.csv", frame.cast({"none": pl.Float64}), rules)
    verdict = validate([suite])
    assert verdict.faults == [
        "f.csv, row 2, column 'a b': expected positive. ",
        "f.csv, row 3, column 'who': expected a name. Add it.",
    ]
    assert verdict.warnings == ["f.csv, row 3, column 'a b': expected small. "]
    assert sorted(message for _, message in suite.faults()) == sorted(verdict.faults + verdict.warnings)


def test_parts_keep_a_unit_together_in_about_their_shares_however_the_data_grows():
    people = [f"p{index}" for index in range(4000)]
    parts = assign_parts(people, validation=0.1, test=0.3).to_list()
    assert [parts.count(part) / 4000 for part in ("training", "validation", "test")] == pytest.approx(
        [0.6, 0.1, 0.3], abs=0.03
    )
    assert assign_parts(people[:50] * 2, validation=0.1, test=0.3).to_list() == parts[:50] * 2
    with pytest.raises(InputError, match="Of 2 units, none falls"):
        assign_parts(people[:2] * 30)


def test_students_interval_is_scipys():
    values = np.random.default_rng(0).normal(size=7)
    found = student_mean(values)
    assert (found.low, found.high) == pytest.approx(tuple(ttest_1samp(values, 0).confidence_interval()))
    assert student_mean(values, least=8).low is None
    assert student_quantile(np.inf) == pytest.approx(1.959964)


def test_a_mean_of_rows_weighs_rows_and_a_share_of_none_has_a_bound():
    units = [0, 0, 0, 1, 2, 3, 4, 5]
    assert mean_of_rows([1, 1, 1, 0, 0, 0, 0, 0], units, 50, 0).value == 3 / 8
    assert mean_of_rows([False] * 8, units, 50, 0).estimate().high == pytest.approx(1 - 0.025 ** (1 / 6))
