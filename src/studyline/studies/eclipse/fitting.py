"""What each method may learn from, and its training as a pipeline's step."""

from pathlib import Path

import polars as pl

from studyline.kept import Kept
from studyline.learning.workers import worker_count
from studyline.settings import Compute
from studyline.sources.pose.labels import TRAIN, UNLABELLED, VALIDATION
from studyline.sources.pose.poses import Pose, pose_rows
from studyline.sources.pose.settings import RELIT
from studyline.studies.eclipse.frames import KEY, Frames
from studyline.studies.eclipse.model.batches import Example
from studyline.studies.eclipse.model.settings import METHODS, PLAIN, Architecture, Training
from studyline.studies.eclipse.model.training import Course, Material
from studyline.studies.eclipse.model.weights import Weights


def material_of(frames: Frames) -> Material:
    """No test image is in it, and of the images to adapt to nothing but their files and cameras."""

    def examples(rows: pl.DataFrame) -> list[Example]:
        return list(map(Example, frames.photos(rows), map(Pose.of, pose_rows(rows))))

    assert frames.keypoints is not None
    table, relit = frames.table.sort(KEY), pl.col("domain") == RELIT
    targets = frames.photos(table.filter(pl.col("split").is_in([VALIDATION, UNLABELLED]), ~pl.col("synthetic")))
    usual, varied = (examples(table.filter(kind, split=TRAIN)) for kind in (~relit, relit))
    return Material(frames.keypoints, usual, varied, targets)


def train_stem(
    folder: Path, frames: Frames, network: Architecture, training: Training, seed: int, compute: Compute, kept: Kept
) -> list[float]:
    material = material_of(frames)
    networks, losses = Course(material, network, training, seed, compute, worker_count(compute) - 1).begin(kept)
    Weights(PLAIN, networks, material.keypoints, material.examples[0].photo.camera).save(folder)
    return losses


def train_method(
    folder: Path,
    name: str,
    stem: Path,
    frames: Frames,
    training: Training,
    seed: int,
    compute: Compute,
    kept: Kept,
    warnings: list[str],
) -> list[float]:
    """A method that lacks its images leaves no weights."""
    material, start, method = material_of(frames), Weights.load(stem), METHODS[name]
    lacks = {
        "training images under random lighting: add `render`, or a domain called relit": method.relit
        and not material.relit,
        "images to adapt to: add unlabelled ones, or set `validation_share`": method.adapts and not material.targets,
    }
    if lacking := [what for what, is_so in lacks.items() if is_so]:
        warnings.extend(f"The method {name} was not trained. It needs {what}." for what in lacking)
        return []
    course = Course(material, start.networks.architecture, training, seed, compute, worker_count(compute) - 1)
    networks, losses = course.finish(start.networks, name, method, kept)
    Weights(
        name, networks, start.keypoints, (material.targets or [each.photo for each in material.examples])[0].camera
    ).save(folder)
    return losses
