"""What each method may learn from, and its training as a pipeline's step."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import polars as pl

from studyline.errors import InputError
from studyline.kept import Kept
from studyline.learning.workers import share, worker_count
from studyline.settings import Compute
from studyline.sources.pose.labels import TRAIN
from studyline.sources.pose.poses import Pose, pose_rows
from studyline.sources.pose.settings import RELIT
from studyline.studies.eclipse.data.frames import KEY, Frames
from studyline.studies.eclipse.data.splits import is_target
from studyline.studies.eclipse.method.batches import Example
from studyline.studies.eclipse.method.training import Course, Material
from studyline.studies.eclipse.method.weights import Weights
from studyline.studies.eclipse.settings import METHODS, Method


def material_of(frames: Frames) -> Material:
    """No test image or trajectory is in it, and of the images to adapt to nothing but their files and cameras."""

    def examples(rows: pl.DataFrame) -> list[Example]:
        return list(map(Example, frames.photos(rows), map(Pose.of, pose_rows(rows))))

    assert frames.keypoints is not None
    table, relit = frames.table.sort(KEY), pl.col("domain") == RELIT
    targets = frames.photos(table.filter(is_target()))
    usual, varied = (examples(table.filter(kind, split=TRAIN)) for kind in (~relit, relit))
    return Material(frames.keypoints, usual, varied, targets)


def train_methods(
    folder: Path, names: Collection[str], course: Course, compute: Compute, kept: Kept, warnings: list[str]
) -> dict[str, list[float]]:
    """Into a folder for each method that has the images it needs. Returns their losses."""
    lacking = {name: what for name in names if (what := _lacks(METHODS[name], course.material))}
    faults = [f"The method {name} cannot be trained. It needs {what}." for name, what in lacking.items()]
    if not (trained := [name for name in names if name not in lacking]):
        raise InputError(*faults)
    warnings.extend(faults)
    # Such small networks use cores better side by side than together. A GPU's time goes to one, and cores feed it.
    workers = worker_count(compute)
    at_once = min(workers, len(trained)) if compute.device == "cpu" else 1
    readers = workers - 1 if at_once == 1 else 0
    tasks = [partial(_train, folder / name, course, compute, readers, kept.under(name)) for name in trained]
    return dict(zip(trained, share(tasks, compute.model_copy(update={"workers": at_once})), strict=True))


def _lacks(method: Method, material: Material) -> str | None:
    if method.relit and not material.relit:
        return f"training images under random lighting: add `render`, or a domain called {RELIT}"
    if method.adapts and not material.targets:
        return "images to adapt to: add unlabelled ones, or set `validation_share`"
    return None


def _train(folder: Path, course: Course, compute: Compute, readers: int, kept: Kept) -> list[float]:
    material, (networks, losses) = course.material, course.train(folder.name, compute, readers, kept)
    typical = material.targets[0] if material.targets else material.examples[0].photo
    folder.mkdir()
    Weights(folder.name, networks, material.keypoints, typical.camera).save(folder)
    return losses
