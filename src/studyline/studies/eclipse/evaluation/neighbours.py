"""The simple baseline: the attitude of the most similar training image. It is given the true crop."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from studyline.learning.workers import share
from studyline.settings import Compute
from studyline.sources.pose.images import Photo
from studyline.sources.pose.labels import TEST, TRAIN
from studyline.sources.pose.poses import POSE, Array, Pose, pose_rows
from studyline.sources.pose.settings import RELIT
from studyline.studies.eclipse.data.frames import Frames
from studyline.studies.eclipse.evaluation.estimates import save_estimates
from studyline.studies.eclipse.method.crops import Crop

_SIDE, _MOST_TEMPLATES, _IMAGES_PER_TASK = 24, 10_000, 500
_ROLLS = np.linspace(0, 2 * np.pi, 24, endpoint=False)


class _Templates(NamedTuple):
    pixels: NDArray[np.float32]
    attitudes: Array
    """As a camera aimed at the craft sees them."""


def store_neighbours(folder: Path, frames: Frames, seed: int, compute: Compute) -> None:
    assert frames.keypoints is not None
    known, rows = frames.table.filter(pl.col("domain") != RELIT, split=TRAIN), frames.table.filter(split=TEST)

    def parts(table: pl.DataFrame) -> list[tuple[list[Photo], list[Pose]]]:
        return [
            (frames.photos(part), list(map(Pose.of, pose_rows(part)))) for part in table.iter_slices(_IMAGES_PER_TASK)
        ]

    known = known.sample(min(known.height, _MOST_TEMPLATES), seed=seed)
    made = share([partial(_templates, *part, frames.keypoints) for part in parts(known)], compute)
    templates = _Templates(*map(np.concatenate, zip(*made, strict=True)))
    found = share([partial(_nearest, *part, frames.keypoints, templates) for part in parts(rows)], compute)
    save_estimates(folder, rows, pl.DataFrame(np.concatenate(list(found)), POSE, orient="row"))


def _templates(photos: Sequence[Photo], poses: Sequence[Pose], keypoints: Array) -> _Templates:
    crops = [Crop.around(pose, keypoints, photo.camera) for photo, pose in zip(photos, poses, strict=True)]
    pixels = [_views(photo, crop, _ROLLS[:1])[0] for photo, crop in zip(photos, crops, strict=True)]
    attitudes = [_aim(photo, crop).T @ pose.rotation for photo, crop, pose in zip(photos, crops, poses, strict=True)]
    return _Templates(np.array(pixels), np.array(attitudes))


def _nearest(photos: Sequence[Photo], poses: Sequence[Pose], keypoints: Array, templates: _Templates) -> Array:
    rows = []
    for photo, true in zip(photos, poses, strict=True):
        crop = Crop.around(true, keypoints, photo.camera)
        likeness = _views(photo, crop, _ROLLS) @ templates.pixels.T
        roll, nearest = np.unravel_index(likeness.argmax(), likeness.shape)
        rotation = _aim(photo, crop) @ Rotation.from_euler("z", _ROLLS[roll]).as_matrix() @ templates.attitudes[nearest]
        rows.append(crop.guess(keypoints, photo.camera, rotation).row())
    return np.array(rows)


def _views(photo: Photo, crop: Crop, rolls: Array) -> NDArray[np.float32]:
    picture = photo.open()
    views = np.array([replace(crop, angle=roll).cut(picture, _SIDE).ravel() for roll in rolls])
    views -= views.mean(1, keepdims=True)
    return np.asarray(views / (np.linalg.norm(views, axis=1, keepdims=True) + np.float32(1e-6)))


def _aim(photo: Photo, crop: Crop) -> Array:
    return np.asarray(Rotation.align_vectors([photo.camera.rays(crop.centre)], [[0, 0, 1]])[0].as_matrix())
