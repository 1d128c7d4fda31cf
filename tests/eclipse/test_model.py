"""The pose model's geometry and training."""

import json
import shutil
from itertools import combinations

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.transform import Rotation

from studyline.errors import InputError
from studyline.learning.muon import orthogonal
from studyline.settings import Compute
from studyline.sources.pose.camera import SPEED_PLUS_CAMERA as CAMERA
from studyline.sources.pose.images import Photo, Picture
from studyline.sources.pose.keypoints import TANGO
from studyline.sources.pose.poses import Pose
from studyline.studies.eclipse import PoseEstimator
from studyline.studies.eclipse.evaluation.scoring import frame_errors
from studyline.studies.eclipse.method import learner
from studyline.studies.eclipse.method.batches import Batches, Example
from studyline.studies.eclipse.method.crops import Crop
from studyline.studies.eclipse.method.fitting import material_of
from studyline.studies.eclipse.method.heatmaps import STRIDE, bumps, peaks
from studyline.studies.eclipse.method.model import Networks
from studyline.studies.eclipse.method.solving import solve
from studyline.studies.eclipse.method.training import Course
from studyline.studies.eclipse.method.weights import Weights
from studyline.studies.eclipse.settings import METHODS, Architecture, Training

TINY = Architecture(crop=32, thumbnail=32, width=8, views=1)


def some_pose(rng):
    return Pose(Rotation.random(rng=rng).as_matrix(), np.array([*rng.uniform(-0.4, 0.4, 2), rng.uniform(4, 10)]))


def error(true, found):
    return frame_errors(true.row()[None], found.row()[None], False)["score"][0]


def trained(frames, method, **keys):
    course = Course(material_of(frames), TINY, Training(steps_per_epoch=2, epochs=2, batch_size=4), 0)
    return course.train(method, Compute(), **keys)[0].state_dict()


def same(first, second):
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("seed", range(10))
def test_projecting_and_solving_returns_the_pose_also_through_a_crop_and_its_heatmaps(seed):
    true = some_pose(rng := np.random.default_rng(seed))
    pixels = CAMERA.project(true.apply(TANGO))
    assert error(true, solve(pixels, TANGO, CAMERA, 8).pose) < 1e-6
    crop = Crop.around(true, TANGO, CAMERA).jittered(rng, shift=0.01, zoom=1.01)
    decoded = peaks(bumps(torch.from_numpy(crop.from_image(pixels, 32)), 32).clamp(min=1e-300).log()).numpy()
    assert error(true, solve(crop.to_image(decoded, 32), TANGO, CAMERA, 8).pose) < 1e-5


@pytest.mark.parametrize("seed", range(10))
def test_three_wrong_keypoints_are_voted_out(seed):
    true = some_pose(rng := np.random.default_rng(seed))
    pixels = CAMERA.project(true.apply(TANGO)) + rng.normal(0, 1, (11, 2))
    pixels[rng.permutation(11)[:3]] += rng.choice([-1, 1], (3, 2)) * rng.uniform(60, 200, (3, 2))
    solution = solve(pixels, TANGO, CAMERA, 8)
    assert solution.inliers == 8
    assert error(true, solution.pose) < 0.03


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("side", [50, 200, 700])
def test_a_crop_shows_a_spot_where_its_geometry_says(tmp_path, suffix, side):
    spot, (down, across) = np.array([1201.3, 433.8]), np.mgrid[:1200, :1920]
    image = 255 * np.exp(-((across - spot[0]) ** 2 + (down - spot[1]) ** 2) / (2 * (side / 25) ** 2))
    Image.fromarray(image.round().astype(np.uint8)).save(file := tmp_path / f"spot{suffix}", quality=98)
    crop = Crop(spot + side * np.array([0.2, -0.1]), side, angle=1.0)
    cut = crop.cut(Picture(file), 64).clip(0.02) - 0.02
    found = [(cut * axis).sum() / cut.sum() for axis in np.mgrid[:64, :64][::-1]]
    np.testing.assert_allclose(found, crop.from_image(spot, 64), atol=0.05)


def test_a_batchs_keypoints_lie_on_what_its_crops_show(tmp_path):
    pose = some_pose(np.random.default_rng(0))
    x, y = CAMERA.project(pose.apply(TANGO))[9].round().astype(int)
    image = np.zeros((1200, 1920), np.uint8)
    image[y - 8 : y + 9, x - 8 : x + 9] = 255
    Image.fromarray(image).save(file := tmp_path / "spot.png")
    batch = Batches([Example(Photo(file, CAMERA), pose)], TANGO, Architecture(), Training(batch_size=8), (0,))[0]
    inside = (batch.keypoints[:, 9] - 15.5).abs().amax(1) < 15
    cells = torch.nn.functional.avg_pool2d(batch.crops, STRIDE)
    assert inside.sum() >= 4
    assert (peaks(cells) - batch.keypoints[:, 9])[inside].abs().max() < 0.6


def test_orthogonal_steps_keep_their_directions():
    matrix = torch.randn(16, 40, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    inner = left.T @ orthogonal(matrix) @ right.T
    assert (inner - torch.eye(16)).abs().max() < 0.35
    assert (inner - inner.diag().diag()).abs().max() < 1e-3


def test_adaptation_gives_the_same_weights_without_the_target_labels(flights, read, tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "_AGREEING", 0)  # so that an untrained model's own labels are used
    folder = shutil.copytree(flights, tmp_path / "flights")
    labelled = trained(read(folder), "adaptation")
    for file in folder.glob("*/validation.json"):
        if file.parent.name != "synthetic":
            file.write_text(json.dumps([{"filename": each["filename"]} for each in json.loads(file.read_text())]))
    frames = read(folder, validation_share=0)
    assert "validation" not in frames.table["split"]
    assert same(trained(frames, "adaptation"), labelled)
    assert not same(trained(frames, "plain"), labelled)


def test_no_test_image_is_material_for_training(flights, read):
    frames = read(flights)
    material = material_of(frames)
    used = {*material.targets, *(each.photo for each in (*material.examples, *material.relit))}
    assert len(used) == 4 + 4 + 4
    assert not used & set(frames.photos(frames.table.filter(split="test")))


def test_the_methods_differ_and_take_exactly_the_same_number_of_steps(flights, read, monkeypatch):
    monkeypatch.setattr(learner, "_AGREEING", 0)
    frames = read(flights)
    found = [trained(frames, method) for method in METHODS]
    assert {int(weights["finder.stem.0.1.num_batches_tracked"]) for weights in found} == {4}
    assert not any(same(*pair) for pair in combinations(found, 2))


def test_reading_in_other_processes_changes_no_weight(flights, read):
    assert same(trained(read(flights), "photometric", readers=1), trained(read(flights), "photometric"))


@pytest.fixture
def model(tmp_path):
    camera = CAMERA.model_copy(update={"width": 96, "height": 64, "focal": (150, 150), "centre": (48, 32)})
    (folder := tmp_path / "model").mkdir()
    Weights("plain", Networks(TINY, len(TANGO)), TANGO, camera).save(folder)
    return folder


def test_every_image_gets_a_pose_even_a_blank_one(model, tmp_path):
    (tmp_path / "images/more").mkdir(parents=True)
    for name in ("black.PNG", "more/black.jpg"):
        Image.new("L", (96, 64)).save(tmp_path / "images" / name)
    (tmp_path / "images/notes.txt").write_text("not an image")
    poses = PoseEstimator.load(model).predict(tmp_path / "images")
    assert poses["filename"].to_list() == ["black.PNG", "more/black.jpg"]
    assert poses.columns[1:8] == ["qw", "qx", "qy", "qz", "tx", "ty", "tz"]
    assert np.isfinite(poses[:, 1:8].to_numpy()).all()


def test_images_of_another_size_need_their_camera(model, tmp_path):
    Image.new("L", (1920, 1200)).save(image := tmp_path / "large.png")
    with pytest.raises(InputError, match="Give the `camera`"):
        PoseEstimator.load(model).predict(image)
    CAMERA.write(tmp_path / "camera.json")
    (tmp_path / "small").mkdir()
    Image.new("L", (96, 64)).save(tmp_path / "small/image.png")
    Weights.load(model).camera.write(tmp_path / "small/camera.json")
    assert PoseEstimator.load(model).predict(tmp_path).height == 2


def test_all_unreadable_images_are_named_at_once(model, tmp_path):
    for name in ("a.png", "b.jpg"):
        (tmp_path / name).write_bytes(b"")
    with pytest.raises(InputError, match=r"(?s)a\.png.*b\.jpg"):
        PoseEstimator.load(model).predict(tmp_path)


def test_the_papers_size_takes_the_same_path():
    large = TINY.model_copy(update={"crop": 256})
    assert Networks(large, 11).finder(torch.rand(2, 256, 256)).shape == (2, 11, 256 // STRIDE, 256 // STRIDE)
