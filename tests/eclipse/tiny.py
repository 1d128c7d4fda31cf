"""ECLIPSE at its smallest, for the tests that every study must pass."""

import json
import shutil

from studyline.progress import silent
from studyline.settings import Compute
from studyline.sources.pose.camera import Camera
from studyline.studies.eclipse.data.rendering.writing import render
from studyline.studies.eclipse.settings import COMBINED, FACTORS, LIGHTINGS, Rendering

PIPELINE = """\
study: eclipse
datasets: {flights: data/raw/flights}
methods: [plain, all]
network: {crop: 32, thumbnail: 32, width: 8, views: 1}
training: {steps_per_epoch: 1, epochs: 2, batch_size: 4}
compute: {workers: 1}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/flights/backlit/images"


def write_inputs(root):
    """Without the changed factors, each of which adds to the report's figures."""
    write_flights(root)
    for name in (*FACTORS, *(f"{COMBINED}_{lighting}" for lighting in LIGHTINGS)):
        shutil.rmtree(root / "data/raw/flights" / name)


def write_flights(root):
    (folder := root / "data/raw/flights").mkdir(parents=True, exist_ok=True)
    Camera(width=96, height=64, focal=(150, 150), centre=(48, 32)).write(camera := folder / "camera.json")
    few = Rendering(camera=camera, training_images=4, trajectories=2, validation_trajectories=1, frames=1)
    render(folder, few, 0, Compute(workers=1), silent)


def corrupt_inputs(root):
    file = root / "data/raw/flights/grazing/test.json"
    file.write_text(json.dumps(json.loads(file.read_text())[1:]))
