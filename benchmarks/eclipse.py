"""Measure ECLIPSE, into benchmarks/results/eclipse.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/eclipse.py [PART ...]
"""

import time
from pathlib import Path

import cv2
from measuring import HERE, Figures, command, need_open_data, pipeline, record

from studyline.studies.eclipse import PoseEstimator
from studyline.studies.eclipse.evaluation.choice import chosen_method

FULL = str(HERE / "eclipse_full.yaml")


def full(workspace: Path) -> Figures:
    figures, data = pipeline(workspace, FULL), workspace / "data/eclipse_full"
    speeds = {name: speed(workspace, data / "rendered" / name / "images") for name in ("frontal", "combined_backlit")}
    return figures | {"chosen": chosen_method({(): data / "model"}), "frames_per_second": speeds}


def speed(workspace: Path, images: Path) -> Figures:
    """From file to pose, beside OpenCV's decoding of the same files alone."""
    files, estimator = sorted(images.iterdir()), PoseEstimator.load(workspace / "data/eclipse_full/model")
    started = time.perf_counter()
    estimator.predict(images)
    located = time.perf_counter()
    for file in files:
        cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
    seconds = {"predict": located - started, "opencv_decoding_alone": time.perf_counter() - located}
    seconds["command"] = command(workspace, "predict", FULL, str(images), "--output", "poses.csv")["seconds"]
    return {"frames": len(files)} | {name: len(files) / each for name, each in seconds.items()}


if __name__ == "__main__":
    need_open_data()
    record("eclipse", {"demo": lambda workspace: pipeline(workspace, "eclipse"), "full": full})
