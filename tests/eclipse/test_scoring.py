"""The competition's score, from files."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from studyline.errors import InputError
from studyline.studies.eclipse import score
from studyline.studies.eclipse.tools.commands import app

COLUMNS = ["filename", "qw", "qx", "qy", "qz", "tx", "ty", "tz"]


def poses(attitudes, positions):
    numbers = np.hstack([attitudes.as_quat(scalar_first=True), positions])
    return pl.DataFrame([(f"img{at}.jpg", *row) for at, row in enumerate(numbers)], COLUMNS, orient="row")


def wrong_by(degrees, relative=0.0, count=4):
    true, positions = Rotation.random(count, rng=0), np.tile([3.0, 0, 4], (count, 1))
    turn = Rotation.from_rotvec(np.radians(degrees) * Rotation.random(count, rng=1).apply([0, 0, 1]))
    return poses(true, positions), poses(turn * true, positions * (1 + relative))


def test_the_score_adds_radians_and_relative_distance():
    expected = {"score": np.pi / 6 + 0.1, "rotation_deg": 30, "translation_m": 0.5, "frames": 4, "missing": 0}
    assert score(*wrong_by(30, 0.1)) == pytest.approx(expected)


@pytest.mark.parametrize("factor", [-1, 3])
def test_a_quaternions_sign_and_length_and_the_rows_order_do_not_matter(factor):
    labels, predictions = wrong_by(30)
    changed = predictions.with_columns(pl.col("^q.$") * factor).reverse()
    assert score(labels, changed) == pytest.approx(score(labels, predictions))


@pytest.mark.parametrize(
    ("degrees", "relative", "expected"),
    [(0.168, 0, 0), (0.170, 0, np.radians(0.170)), (0.168, 0.0022, 0.0022), (1, 0.0021, np.radians(1))],
)
def test_each_term_is_forgiven_by_itself_and_only_on_hil(degrees, relative, expected):
    assert score(*wrong_by(degrees, relative), hil=True)["score"] == pytest.approx(expected)
    assert score(*wrong_by(degrees, relative))["score"] == pytest.approx(np.radians(degrees) + relative)


def test_random_attitudes_score_as_published():
    ahead = np.tile([0.0, 0, 5], (5000, 1))
    found = score(*(poses(Rotation.random(5000, rng=seed), ahead) for seed in (0, 1)))
    assert found["score"] == pytest.approx(2.207, abs=0.03)


@pytest.mark.parametrize("blank", [None, pl.lit(None), pl.lit(float("nan")), pl.lit(0.0)])
def test_a_missing_prediction_is_refused_or_scored_as_a_failure(blank):
    labels, predictions = wrong_by(0)
    kept = pl.col("filename") != "img2.jpg"
    if blank is None:
        predictions = predictions.filter(kept)
    else:
        predictions = predictions.with_columns(pl.when(kept).then(name).otherwise(blank) for name in COLUMNS[1:])
    with pytest.raises(InputError, match=r"img2\.jpg.*--allow-missing"):
        score(labels, predictions)
    found = score(labels, predictions, allow_missing=True)
    assert (found["missing"], found["score"]) == (1, pytest.approx((2.207 + 1) / 4, abs=1e-3))


def test_two_predictions_for_an_image_are_refused_and_one_without_a_label_is_reported():
    labels, predictions = wrong_by(0)
    with pytest.raises(InputError, match="more than one prediction"):
        score(labels, pl.concat([predictions, predictions.head(1)]))
    with pytest.warns(UserWarning, match="no label for img3.jpg"):
        assert score(labels.head(3), predictions)["frames"] == 3


def test_names_that_repeat_across_domains_need_their_folders():
    labels, predictions = wrong_by(10, count=2)
    paths = pl.Series("filename", ["lightbox/images/a.jpg", "sunlamp/images/a.jpg"])
    with pytest.raises(InputError, match="could be lightbox/images/a"):
        score(labels.with_columns(paths), predictions.with_columns(filename=pl.lit("a.jpg")))
    found = score(labels.with_columns(paths), predictions.with_columns(filename="/data/" + paths))
    assert found["rotation_deg"] == pytest.approx(10)


def as_json(labels, file):
    entries = [{"filename": row[0], "q_vbs2tango_true": row[1:5], "r_Vo2To_vbs_true": row[5:]} for row in labels.rows()]
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(entries))
    return file


@pytest.mark.parametrize(
    ("file", "own", "other"),
    [("lightbox/test.json", "lightbox", "sunlamp"), ("roe1/roe1.json", "roe1/lightbox", "roe2/lightbox")],
)
def test_json_labels_are_not_answered_by_another_folders_images_of_the_same_names(tmp_path, file, own, other):
    labels = as_json(wrong_by(0)[0], tmp_path / file)
    right, wrong = (
        wrong_by(degrees)[1].with_columns(filename=f"/data/{folder}/images/" + pl.col("filename"))
        for degrees, folder in ((10, own), (50, other))
    )
    with pytest.raises(InputError, match="does not label"):
        score(labels, wrong)
    with pytest.warns(UserWarning, match="4 predictions are for"):
        assert score(labels, pl.concat([wrong, right]))["rotation_deg"] == pytest.approx(10)


def test_predictions_may_have_a_unit_of_their_own():
    labels, predictions = wrong_by(0, 0.1)
    found = score(labels, predictions.with_columns(pl.col("^t.$") * 1000), read={"predictions": {"unit": "mm"}})
    assert found["translation_m"] == pytest.approx(0.5)


def test_predictions_for_none_of_the_images_are_refused_even_if_some_may_be_missing():
    labels, predictions = wrong_by(0)
    with pytest.raises(InputError, match="none is for a labelled image"):
        score(labels, predictions.with_columns(pl.col("filename") + ".png"), allow_missing=True)


@pytest.mark.parametrize("blank", [None, float("nan")])
def test_a_file_without_a_header_may_start_with_a_failure(tmp_path, blank):
    labels, predictions = wrong_by(0)
    known = pl.when(pl.col("filename") != "img0.jpg")
    predictions = predictions.with_columns(known.then(name).otherwise(blank) for name in COLUMNS[1:])
    predictions.write_csv(file := tmp_path / "mine.csv", include_header=False)
    assert score(labels, file, allow_missing=True)["missing"] == 1


@pytest.mark.parametrize("header", [True, False])
def test_the_command_scores_json_labels(tmp_path, header):
    labels, predictions = wrong_by(0.1, 0.1)
    as_json(labels, tmp_path / "test.json")
    predictions.write_csv(tmp_path / "mine.csv", include_header=header)
    line = ["score", str(tmp_path / "test.json"), str(tmp_path / "mine.csv"), "--hil", "--json"]
    found = json.loads(CliRunner().invoke(app, line).stdout)
    assert [found[name] for name in ("score", "rotation_deg", "translation_m")] == pytest.approx([0.1, 0.1, 0.5])
