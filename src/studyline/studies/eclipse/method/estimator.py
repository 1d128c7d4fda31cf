"""Using a trained pose model."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import polars as pl

from studyline.errors import InputError
from studyline.hashing import files_under
from studyline.learning.fit import repeatable
from studyline.learning.workers import worker_count
from studyline.progress import counter
from studyline.settings import Compute
from studyline.sources.pose.camera import Camera
from studyline.sources.pose.images import SUFFIXES, Photo
from studyline.sources.pose.poses import POSE
from studyline.sources.pose.predictions import FILENAME
from studyline.studies.eclipse.method.model import Locator
from studyline.studies.eclipse.method.weights import Weights

_COLUMNS = dict.fromkeys(POSE, pl.Float64) | {"inliers": pl.Int64, "reprojection_px": pl.Float64}
_FOLDERS_ABOVE = 4  # as far as SHIRT's camera is from its images
_MOST_FAULTS = 20


class PoseEstimator:
    """A trained pose model, which gives every image a pose."""

    def __init__(self, weights: Weights, compute: Compute) -> None:
        self._weights, self._compute = weights, compute

    @classmethod
    def load(cls, folder: Path | str, device: str = "cpu") -> Self:
        """From a pipeline's `model` folder, or from one method's folder in `weights`."""
        return cls(Weights.load(Path(folder)), Compute.model_validate({"device": device}))

    def predict(self, images: Path | str | Sequence[Path | str], camera: Path | str | None = None) -> pl.DataFrame:
        """Each image's `filename` and pose, with the `inliers` among its keypoints and their `reprojection_px`.

        Args:
            images: A folder, which is searched throughout, one or more files, or a data frame with their `filename`.
            camera: Its calibration file. By default, the nearest `camera.json` beside or above each image, and
                failing that the camera of training.
        """
        files = _files(images)
        cameras = {folder: self._camera(folder, camera) for folder in {file.parent for file in files.values()}}
        photos = [Photo(file, cameras[file.parent]) for file in files.values()]
        with ThreadPoolExecutor(worker_count(self._compute.per_core)) as pool:
            if faults := [fault for each in pool.map(_faults, photos) for fault in each]:
                more = len(faults) - _MOST_FAULTS
                raise InputError(*faults[:_MOST_FAULTS], *[f"And {more:,} more images."] * (more > 0))
        poses = locate(self._weights, photos, self._compute, quiet=False)
        return poses.insert_column(0, pl.Series(FILENAME, list(files)))

    def _camera(self, folder: Path, given: Path | str | None) -> Camera:
        above = (folder / "camera.json").absolute().parents[:_FOLDERS_ABOVE]
        file = given or next(filter(Path.is_file, (each / "camera.json" for each in above)), None)
        return Camera.read(Path(file)) if file else self._weights.camera


def locate(weights: Weights, photos: Sequence[Photo], compute: Compute, quiet: bool = True) -> pl.DataFrame:
    with repeatable(0, compute):
        locator = Locator(weights.networks.to(compute.device), weights.keypoints)
        solutions = (locator(photo.open(), photo.camera) for photo in counter("poses", "image", photos, quiet=quiet))
        rows = [(*each.pose.row(), each.inliers, each.reprojection_px) for each in solutions]
    return pl.DataFrame(rows, _COLUMNS, orient="row")


def _faults(photo: Photo) -> Sequence[str]:
    try:
        photo.open().shrunk(1 / 8)
    except InputError as error:
        return error.faults
    return []


def _files(images: Any) -> dict[str, Path]:
    """By the names that they get in the predictions."""
    if not isinstance(images, Path | str):
        files = {str(file): Path(file) for file in (images[FILENAME] if hasattr(images, "columns") else images)}
    elif Path(images).is_dir():
        files = {name: file for name, file in files_under(Path(images)).items() if file.suffix.lower() in SUFFIXES}
    else:
        files = {Path(images).name: Path(images)}
    if not files:
        raise InputError(f"{images}: there are no images. Expected names that end in {', '.join(SUFFIXES)}.")
    return files
