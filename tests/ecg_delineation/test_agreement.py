"""Agreement between raters, against published examples, scikit-learn and the real raters."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

from studyline.sources.ecg.ratings import DECISION, from_beliefs
from studyline.studies.ecg_delineation.data.ingestion import ingest
from studyline.studies.ecg_delineation.data.panels import wave_panels
from studyline.studies.ecg_delineation.evaluation.raters import store_agreement
from studyline.studies.ecg_delineation.method import agreement
from studyline.studies.ecg_delineation.method.targets import labels_of
from studyline.studies.ecg_delineation.settings import Dataset, Evaluation, Split

NAN = np.nan


def alpha(values):
    return agreement.alpha(agreement.alpha_terms(np.array(values, float).T).sum(0))


def analysed(folder, output):
    records = ingest({"set": Dataset(path=folder)}, Split(), False, [])
    store_agreement(output, records, Evaluation(resamples=50), 0)
    return records, {file.stem: pl.read_parquet(file) for file in output.glob("*.parquet")}


def test_alpha_is_that_of_krippendorffs_worked_examples():
    assert alpha([[0, 1, 0, 0, 0, 0, 0, 0, 1, 0], [1, 1, 1, 0, 0, 1, 0, 0, 0, 0]]) == pytest.approx(0.095, abs=5e-4)
    with_gaps = [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, NAN, NAN, NAN],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, NAN, 3],
        [NAN, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, NAN],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, NAN],
    ]
    assert alpha(with_gaps) == pytest.approx(0.849, abs=5e-4)


def test_not_reading_is_not_disagreeing():
    raters = [[1, 1, 0, 0], [1, NAN, 0, NAN], [NAN, 1, NAN, 0]]
    assert alpha(raters) == 1
    assert alpha(np.nan_to_num(raters)) < 0.5


@pytest.mark.parametrize("levels", [2, 6])
def test_kappa_is_scikit_learns_on_what_both_read(levels):
    rng = np.random.default_rng(levels)
    first = rng.integers(levels, size=300)
    second = np.where(rng.random(300) < 0.6, first, rng.integers(levels, size=300))
    gapped = np.where(np.arange(300) < 50, NAN, second)
    expected = cohen_kappa_score(first[50:], second[50:], weights="quadratic")
    assert agreement.kappa(agreement.kappa_terms(first.astype(float), gapped).sum(0)) == pytest.approx(expected)


def test_dawid_and_skene_recover_each_raters_skill_and_beat_the_majority():
    rng, sensitivity, specificity = np.random.default_rng(0), [0.97, 0.9, 0.6, 0.55, 0.5], [0.99, 0.95, 0.9, 0.7, 0.8]
    truth = rng.random(6000) < 0.25
    votes = (rng.random((6000, 5)) < np.where(truth[:, None], sensitivity, np.subtract(1, specificity))).astype(float)
    votes[rng.random(votes.shape) < 0.25] = NAN
    skill = agreement.dawid_skene(votes)
    assert skill.sensitivity == pytest.approx(sensitivity, abs=0.04)
    assert skill.specificity == pytest.approx(specificity, abs=0.02)
    assert np.mean((skill.posterior > 0.5) != truth) < 0.7 * np.mean((agreement.mean_of(votes) > 0.5) != truth)


def test_their_model_for_times_recovers_bias_and_spread():
    rng = np.random.default_rng(0)
    times = rng.normal(300, 40, (3000, 1)) + rng.normal([-6, 0, 2, 4], [3, 6, 10, 20], (3000, 4))
    times[rng.random(times.shape) < 0.2] = NAN
    biases, deviations = agreement.timing_skill(times)
    assert biases == pytest.approx([-6, 0, 2, 4], abs=1)
    assert deviations == pytest.approx([3, 6, 10, 20], abs=1)


def test_a_rater_is_set_against_the_others_and_a_split_record_comes_first(tmp_path):
    truth = np.arange(40) % 4 == 0
    for rater, flipped in {"a": [], "b": [], "c": [4, 8], "d": [4, 9]}.items():
        votes = truth ^ np.isin(np.arange(40), flipped)
        pl.DataFrame({"record": [f"r{each}" for each in range(40)], "AF": votes}).write_csv(tmp_path / f"{rater}.csv")
    (output := tmp_path / "out").mkdir()
    _, tables = analysed(tmp_path, output)
    assert dict(tables["raters"].select("rater", "sensitivity").rows()) == {"a": 1, "b": 1, "c": 0.8, "d": 0.9}
    assert tables["reread"]["record"][0] == "r4"


def test_labels_follow_their_kind_and_the_given_rows_alone():
    readings = [("1", rater, {"AF": vote}) for rater, vote in {"a": 1.0, "b": 1.0, "c": 0.0, DECISION: 0.0}.items()]
    readings += [("2", "a", {"AF": 1.0}), ("2", "b", {"AF": 0.0}), ("3", "a", {"AF": None}), ("4", "a", {"AF": 1.0})]
    ratings = from_beliefs(readings, "").with_columns(dataset=pl.lit("set"))
    rows = pl.DataFrame({"dataset": "set", "record": ["1", "2", "3"]})
    assert labels_of(ratings, rows, ["af"], "soft").ravel() == pytest.approx([2 / 3, 0.5, NAN], nan_ok=True)
    assert labels_of(ratings, rows, ["AF"], "consensus").ravel() == pytest.approx([0, NAN, NAN], nan_ok=True)
    assert set(labels_of(ratings, rows, ["AF"], "one_rater")[:2, 0]) <= {0, 1}
    fitted = (
        labels_of(each, rows, ["AF"], "dawid_skene") for each in (ratings, ratings.filter(pl.col("record") != "4"))
    )
    np.testing.assert_array_equal(*fitted)


def test_the_cardiologists_of_code_test(open_data, tmp_path):
    _, tables = analysed(open_data / "ecg/code_test", tmp_path)
    kappas = dict(
        tables["pairs"].filter(first="cardiologist1", second="cardiologist2").select("subject", "kappa").rows()
    )
    expected = {"1dAVb": 0.741, "RBBB": 0.955, "LBBB": 0.964, "SB": 0.844, "AF": 0.831, "ST": 0.902}
    assert kappas == pytest.approx(expected, abs=5e-4)
    assert tables["raters"]["rater"].n_unique() == 4  # the gold standard is none of them


def test_the_annotators_of_qtdb(open_data, tmp_path):
    records, tables = analysed(open_data / "ecg/qtdb", tmp_path)
    assert not any(subject.startswith("P") for subject in tables["subjects"]["subject"])
    panels = {panel.subject: panel for panel in wave_panels(records.marks, records.table, 150)}

    def apart(subject, record):
        found = np.diff(panels[subject].values[panels[subject].items["record"] == record]).ravel()
        return pytest.approx((np.nanmean(found), np.nanstd(found)), abs=0.4)

    assert (apart("T offset", "sel213"), apart("T offset", "sel223")) == ((44.2, 37.3), (-72.1, 22.7))
    assert (apart("T offset", "sel100"), apart("QRS onset", "sel100")) == ((0, 0), (0, 0))
    assert tables["reread"].row(0, named=True)["subject"] == "T offset"
