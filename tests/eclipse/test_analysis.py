"""From a manifest and outside predictions with planted errors, to the checks, the metrics and the claims."""

import shutil
from functools import partial
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

from studyline.errors import InputError
from studyline.evidence.results import Results
from studyline.sources.pose.poses import POSE, QUATERNION
from studyline.studies.eclipse.data.quality import suites
from studyline.studies.eclipse.data.splits import is_target
from studyline.studies.eclipse.evaluation.analysis import Domain, Resampler
from studyline.studies.eclipse.evaluation.outside import store_outside
from studyline.studies.eclipse.evaluation.results import evaluate
from studyline.studies.eclipse.settings import Checks, Evaluation, Predictions

LIGHTINGS = ("a", "b", "c", "d")
TRAJECTORY = pl.col("trajectory")
SECOND_ROW = pl.int_range(pl.len()) == 1


def manifest(domains=None, trajectories=14, frames=3):
    attitudes = Rotation.random(trajectories * frames, rng=0).as_quat(scalar_first=True).reshape(-1, frames, 4)
    rows = [
        (domain, trajectory, frame, light, f"{domain}/{light}/{trajectory}_{frame}.png", *attitudes[trajectory, frame])
        for domain, lightings in (domains or {"hil": LIGHTINGS}).items()
        for trajectory, frame, light in product(range(trajectories), range(frames), lightings)
    ]
    columns = ["domain", "trajectory", "frame", "lighting", "image", *QUATERNION]
    return pl.DataFrame(rows, columns, orient="row").with_columns(tx=0.0, ty=0.0, tz=5.0)


def extra(column, **radians):
    return pl.col(column).replace_strict(radians, default=0.0, return_dtype=pl.Float64)


def noise(table, scale, seed=0):
    return pl.lit(np.random.default_rng(seed).uniform(0, scale, table.height))


def turned(table, radians):
    angles = table.with_columns(angle=radians)["angle"].to_numpy()
    true = Rotation.from_quat(table.select(QUATERNION).to_numpy().copy(), scalar_first=True)
    found = (Rotation.from_rotvec(np.outer(angles, [1, 0, 0])) * true).as_quat(scalar_first=True)
    return table.with_columns(pl.DataFrame(found, QUATERNION, orient="row"))


@pytest.fixture
def frames_of(tmp_path, read):
    def frames(table, **keys):
        table.write_csv(tmp_path / "manifest.csv")
        return read(tmp_path, **{"trains": False, "decodes": False} | keys)

    return frames


@pytest.fixture
def results(tmp_path, frames_of):
    def evaluated(table, errors, chosen=None, **evaluation):
        frames, folders = frames_of(table), {name: tmp_path / name for name in errors}
        for name, folder in folders.items():
            folder.mkdir(exist_ok=True)
            turned(table, errors[name]).select("image", *POSE).write_csv(folder / "given.csv")
            store_outside(folder, name, Predictions(files={"all": folder / "given.csv"}), frames, [])
        evaluate(tmp_path, frames, folders, chosen, Evaluation(resamples=200, **evaluation), 0)
        return Results.load(tmp_path)

    return evaluated


def verdict(results, start):
    (found,) = {claim.verdict for claim in results.claims if claim.claim.startswith(start)}
    return found


def faults(frames, **checks):
    return " ".join(text for suite in suites(frames, Checks(**checks), False) for _, text in suite.faults())


def test_four_copies_of_one_lighting_show_no_effect(results):
    found = results(manifest(), {"mine": 0.02 * TRAJECTORY + 0.01 * pl.col("frame")})
    for name in ("lighting_gap", "b.minus.a", "d.minus.c", "variance.lighting", "variance.interaction"):
        metric = found.metrics[f"mine.mine.hil.{name}"]
        assert (metric.low, metric.value, metric.high) == pytest.approx((0, 0, 0), abs=1e-6)
    assert verdict(found, "Other lightings worsen") != "supported"


@pytest.mark.slow
def test_the_luckiest_of_like_lightings_is_not_taken_for_an_effect():
    table = manifest(frames=1).with_columns(TRAJECTORY.cast(str), dataset=pl.lit("mine"))
    resampler = Resampler(200, 0)
    gaps = [Domain(table.with_columns(score=noise(table, 0.3, seed)), resampler).lighting_gap for seed in range(200)]
    assert abs(np.mean([gap.value for gap in gaps])) < 0.01  # each table's own best would give 0.03
    assert np.mean([gap.estimate().low > 0 for gap in gaps]) < 0.04


def test_lightings_that_share_no_poses_support_no_claim(results):
    table = manifest({"hil": LIGHTINGS, "synthetic": "a"}).drop("trajectory", "frame")
    found = results(table, {"mine": 0.1 + extra("lighting", b=1.0, c=1.0, d=1.0)})
    assert found.values["mine.mine.hil.lighting_gap"] == pytest.approx(0.75, abs=0.3)
    assert [claim.verdict for claim in found.claims] == ["not testable here"]


def test_a_hard_trajectory_that_one_lighting_lacks_is_no_effect_of_lighting(results):
    table = manifest().filter((TRAJECTORY != 3) | (pl.col("lighting") != "d"))
    found = results(table, {"mine": 0.1 + (TRAJECTORY == 3)})
    assert found.values["mine.mine.hil.d.minus.a"] == pytest.approx(0, abs=1e-6)
    assert found.values["mine.mine.hil.score"] == pytest.approx(0.1 + 9 / table.height)


def test_frames_without_trajectories_are_paired_if_their_poses_repeat(frames_of):
    table = manifest(frames=1).drop("frame").rename({"trajectory": "frame"})
    assert "is missing under b" in faults(frames_of(table.filter(~SECOND_ROW)), images=False)
    assert frames_of(turned(table, noise(table, 3))).table["trajectory"].is_null().all()


def test_there_is_no_share_of_a_gap_that_may_be_nothing(results):
    table = manifest({"hil": LIGHTINGS, "synthetic": "e"})
    planted = noise(table, 0.1) + extra("lighting", b=0.4, c=0.4, d=0.4, e=0.3)
    found = results(table, {"mine": planted})
    assert found.metrics["mine.mine.hil.gap"].low < 0 < found.metrics["mine.mine.hil.gap"].high
    assert found.metrics["mine.mine.hil.share.lighting"].value is None
    assert verdict(found, "Lighting is the dominant driver") == "inconclusive"


def test_a_planted_effect_is_recovered_beneath_larger_differences_between_trajectories(results):
    table = manifest()
    found = results(table, {"mine": 0.1 * TRAJECTORY + extra("lighting", c=0.09) + noise(table, 0.02)})
    difference, alone = (found.metrics[f"mine.mine.hil.{name}"] for name in ("c.minus.a", "c.score"))
    assert 0.08 < difference.low < 0.09 < difference.high < 0.1
    assert alone.high - alone.low > 0.3
    assert found.values["mine.mine.hil.worst_score"] == alone.value
    assert found.values["mine.mine.hil.lighting_gap"] == pytest.approx(0.03, abs=0.005)
    assert found.values["mine.mine.hil.c.failure_rate"] == pytest.approx(13 / 14)
    assert verdict(found, "Other lightings worsen") == "supported"


def test_more_frames_of_the_same_trajectories_do_not_narrow_an_interval(results):
    few, many = (results(manifest(frames=count), {"mine": 0.1 * TRAJECTORY}) for count in (1, 12))
    assert many.metrics["mine.mine.hil.score"].low == pytest.approx(few.metrics["mine.mine.hil.score"].low, abs=1e-6)


def test_the_variance_is_divided_as_in_a_two_way_table(results):
    found = results(manifest(), {"mine": 0.2 * (TRAJECTORY % 2) + extra("lighting", a=0.4, b=0.4)})
    shares = [found.values[f"mine.mine.hil.variance.{name}"] for name in ("lighting", "trajectory", "interaction")]
    assert shares == pytest.approx([0.8, 0.2, 0], abs=1e-6)


@pytest.mark.parametrize("reference", ["A", "c", None])
def test_each_factors_share_is_recovered_and_simulation_says_nothing_of_real_images(results, tmp_path, reference):
    (tmp_path / "simulated.json").write_text("{}")
    table = manifest({"nominal": LIGHTINGS, "combined": LIGHTINGS, "blur": "a", "noise": "a"})
    planted = 0.1 + extra("lighting", b=0.8, c=0.8, d=0.8) + extra("domain", blur=0.1, noise=0.05, combined=0.4)
    found = results(table, {"mine": planted}, reference_lighting=reference)
    shares = [found.values[f"mine.mine.combined.share.{name}"] for name in ("lighting", "blur", "noise", "interaction")]
    assert shares == pytest.approx([0.6, 0.1, 0.05, 0.25])
    assert verdict(found, "Lighting alone causes most of the simulated gap") == "supported"
    assert verdict(found, "Lighting is the dominant driver") == "not testable here"
    assert all("simulated" in claim.data for claim in found.claims if claim.verdict != "not testable here")


@pytest.mark.parametrize(
    ("lighting", "share", "expected"), [(0.4, 0.75, "supported"), (0.04, 0.3 / 1.3, "not supported")]
)
def test_replayed_real_images_test_the_papers_claim(results, lighting, share, expected):
    table = manifest({"hil": LIGHTINGS, "synthetic": ["a"]})
    planted = 0.05 + extra("domain", hil=0.1) + extra("lighting", b=lighting, c=lighting, d=lighting)
    found = results(table, {"mine": planted})
    assert found.values["mine.mine.hil.share.lighting"] == pytest.approx(share)
    assert verdict(found, "Lighting is the dominant driver") == expected


def test_getting_worse_under_the_training_lighting_removes_no_gap(results):
    dark = extra("lighting", b=1.0, c=1.0, d=1.0)
    errors = {"plain": 0.1 + dark, "photometric": pl.lit(1.1), "lighting_randomisation": 0.1 + dark / 4}
    found = results(manifest(), errors, "lighting_randomisation", reference_lighting="a")
    assert found.values["mine.photometric.hil.gap_removed"] == pytest.approx(0, abs=1e-6)
    assert found.values["mine.lighting_randomisation.hil.gap_removed"] == pytest.approx(0.75)
    assert verdict(found, "lighting_randomisation, chosen") == "supported"


def test_too_few_trajectories_give_no_interval(results):
    found = results(manifest(trajectories=2), {"mine": 0.1 * TRAJECTORY + extra("lighting", c=0.2)})
    assert found.metrics["mine.mine.hil.score"].low is None
    assert verdict(found, "Other lightings worsen") == "inconclusive"


def test_only_speed_pluss_laboratory_domains_are_forgiven(results):
    found = results(manifest({"lightbox": "a", "synthetic": "a"}), {"mine": pl.lit(0.002)})
    assert found.values["mine.mine.lightbox.score"] == 0
    assert found.values["mine.mine.synthetic.score"] == pytest.approx(0.002)


def test_a_frame_without_an_outside_prediction_is_refused_or_fails(frames_of, tmp_path):
    frames = frames_of(table := manifest())
    table.filter(~SECOND_ROW).write_csv(file := tmp_path / "given.csv")
    with pytest.raises(InputError, match=r"missing or incomplete for 1 .* hil/b/0_0\.png"):
        store_outside(tmp_path, "own", Predictions(files={"hil": file}), frames, [])
    store_outside(tmp_path, "own", Predictions(files={"hil": file}, allow_missing=True), frames, [])
    assert "no prediction for 1 test" in str(evaluate(tmp_path, frames, {"own": tmp_path}, None, Evaluation(), 0))
    assert Results.load(tmp_path).values["mine.own.hil.failure_rate"] == pytest.approx(1 / table.height)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda table: table.filter(~SECOND_ROW), "trajectory 0 frame 0 is missing under b"),
        (lambda table: table.filter((TRAJECTORY != 3) | (pl.col("lighting") != "d")), "3 frame 0 is missing under d"),
        (lambda table: turned(table, SECOND_ROW * 0.02), "the same pose under every lighting, to within 0.5°"),
        (lambda table: table.with_columns(tx=SECOND_ROW * 0.05), "5 mm for each metre"),
        (lambda table: table.with_columns(pl.col(QUATERNION) * (1 + SECOND_ROW * 0.01)), "row 3, column 'quaternion'"),
        (lambda table: table.with_columns(pl.col(QUATERNION) * ~SECOND_ROW), "row 3, column 'quaternion'"),
        (lambda table: table.with_columns(tz=-5), "in front of the camera"),
        (lambda table: table.with_columns(ty=pl.when(~SECOND_ROW).then(0)), "all seven numbers"),
        (lambda table: pl.concat([table, table.head(1)]), "each image once"),
        (
            lambda table: table.with_columns(
                split=pl.when(pl.col("frame") > 0).then(pl.lit("train")).otherwise(pl.lit("test"))
            ),
            "all of a trajectory in one split",
        ),
    ],
)
def test_the_checks_name_a_fault_in_the_labels(frames_of, change, fault):
    assert fault in faults(frames_of(change(manifest())), images=False)


def test_a_robots_small_errors_and_a_flipped_sign_pass(frames_of):
    table = turned(manifest(), SECOND_ROW * 0.002).with_columns(pl.col(QUATERNION) * (1 - 2 * SECOND_ROW.cast(int)))
    assert not faults(frames_of(table.with_columns(tx=SECOND_ROW * 0.005)), images=False)


def test_unreadable_images_are_named(flights, read, tmp_path):
    folder = shutil.copytree(flights, tmp_path / "flights")
    assert not faults(read(folder))
    (folder / "blur/images/img000001.jpg").unlink()
    (folder / "noise/images/img000002.jpg").write_bytes(b"\xff\xd8")
    found = faults(read(folder))
    assert "blur/images/img000001.jpg" in found
    assert "noise/images/img000002.jpg" in found


@pytest.fixture
def for_training(frames_of, tmp_path, flights):
    for name in ("camera.json", "keypoints.csv"):
        shutil.copy(flights / name, tmp_path)
    return partial(frames_of, trains=True)


def test_open_splits_take_whole_trajectories_and_keep_synthetic_twins_out_of_training(for_training):
    lone = turned(manifest({"synthetic": "a"}, 20, 1), pl.lit(1.0))
    lone = lone.with_columns(TRAJECTORY + 100, image="lone/" + pl.col("image"))
    table = for_training(pl.concat([manifest({"hil": LIGHTINGS, "synthetic": "a"}), lone]), warnings=(said := [])).table
    assert "45 test frames are set aside" in str(said)
    splits = table.group_by("trajectory").agg(pl.col("split").unique())
    assert splits["split"].list.len().max() == 1
    assert dict(splits.explode("split")["split"].value_counts().rows()) == {"train": 20, "validation": 3, "test": 11}


def test_synthetic_trajectories_under_several_lightings_may_be_held_out(for_training):
    frames = for_training(manifest({"synthetic": LIGHTINGS}))
    assert frames.table.filter(split="test").height
    assert not faults(frames, images=False)


def test_a_domain_that_is_trained_on_is_synthetic_whatever_its_name(for_training):
    table = manifest({"blender": "a", "hil": LIGHTINGS})
    table = table.with_columns(split=pl.col("domain").replace({"blender": "train", "hil": "test"}))
    assert for_training(table).table.filter("synthetic")["domain"].unique().to_list() == ["blender"]


def test_adaptation_sees_no_unlabelled_frame_of_a_test_trajectory(for_training):
    hil = manifest().with_columns(pl.when((pl.col("frame") == 0) & (TRAJECTORY > 0)).then(pl.col(POSE)))
    lone = manifest({"synthetic": "a"}).with_columns(TRAJECTORY + 100)
    table = for_training(pl.concat([hil, lone]), validation_share=0).table
    assert table.filter(is_target())["trajectory"].unique().to_list() == ["0"]


def test_predictions_for_a_folder_need_not_cover_its_whole_domain(frames_of, tmp_path):
    frames = frames_of(table := manifest())
    table.filter(lighting="a").write_csv(file := tmp_path / "given.csv")
    store_outside(tmp_path, "own", Predictions(files={"hil/a": file}), frames, said := [])
    assert said == ["predictions.own: there are none for 126 frames of hil, which are not scored."]
