"""The layout of the ECLIPSE data set, as its authors' baseline code reads it."""

import json

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from studyline.errors import InputError
from studyline.sources.pose.datasets import read_pose_data
from studyline.sources.pose.settings import PoseFolder
from studyline.studies.eclipse.tools.commands import app

CORNERS = [[x, y, z] for x in (-0.3, 0.3) for y in (-0.2, 0.2) for z in (-0.1, 0.1)]
TURNS = Rotation.random(4, rng=0).as_quat().tolist()


@pytest.fixture
def root(tmp_path):
    real = [(f"T0{flight}L0{light}/T0{flight}L0{light}_000.png", flight) for flight in (1, 2) for light in (1, 2)]
    parts = {"train_syn": [("T000/T000_000.png", 0)], "validation_syn": [("T001/T001_000.png", 3)], "test_real": real}
    for part, names in parts.items():
        labels = [
            {"filename": name, "keypoints": [], "r_xyz": [0.1, 0.2, 5], "q_xyzw": TURNS[at]} for name, at in names
        ]
        (tmp_path / f"{part}.json").write_text(json.dumps(labels))
        for name, _ in names:
            file = tmp_path / ("real_images" if part == "test_real" else "synthetic_images") / name
            file.parent.mkdir(parents=True)
            Image.new("L", (1440, 1080), 40).save(file)
    (tmp_path / "points.json").write_text(json.dumps({"keypoints": CORNERS}))
    camera = {"cameraMatrix": [[1700, 0, 720], [0, 1700, 540], [0, 0, 1]], "distCoeffs": [0] * 5}
    (tmp_path / "real_camera.json").write_text(json.dumps(camera))
    return tmp_path


def test_it_is_read_with_its_scalar_last_and_its_names_telling_the_lighting(root):
    data = read_pose_data(PoseFolder(path=root))
    assert (data.layout, data.assumed, data.keypoints.tolist()) == ("ECLIPSE", {}, CORNERS)
    assert [(camera.width, camera.height) for camera in data.cameras.values()] == [(1440, 1080)]
    assert data.frames["split"].to_list() == ["train", *["test"] * 5]
    real = data.frames.filter(domain="real")
    expected = [(f"t0{flight}", f"l0{light}", "0") for flight in (1, 2) for light in (1, 2)]
    assert real.select("trajectory", "lighting", "frame").rows() == expected
    assert real.select("qx", "qy", "qz", "qw").row(0) == pytest.approx(TURNS[1])
    checked = CliRunner().invoke(app, ["check", str(root), "--output", str(root / "labels.png")])
    assert checked.exit_code == 0, checked.exception
    assert np.ptp(np.asarray(Image.open(root / "labels.png"))) > 0


def test_tangos_keypoints_never_stand_in_and_a_faulty_label_is_named(root):
    (root / "points.json").unlink()
    assert read_pose_data(PoseFolder(path=root)).keypoints is None
    (root / "test_real.json").write_text(json.dumps([{"filename": "a.png", "q_xyzw": [0, 0, 1], "r_xyz": [0, 0, 5]}]))
    with pytest.raises(InputError, match=r"test_real\.json, entry 1"):
        read_pose_data(PoseFolder(path=root))
