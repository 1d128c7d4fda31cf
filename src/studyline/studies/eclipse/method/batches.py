"""Training batches, cut from full-size image files as they are needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from studyline.sources.pose.images import Photo
from studyline.sources.pose.poses import Array, Pose
from studyline.studies.eclipse.method.crops import Crop
from studyline.studies.eclipse.method.heatmaps import STRIDE
from studyline.studies.eclipse.settings import Architecture, Training


class Example(NamedTuple):
    photo: Photo
    pose: Pose


class Batch(NamedTuple):
    """Places are in the cells of the heatmaps."""

    crops: Tensor
    keypoints: Tensor
    thumbnails: Tensor
    centres: Tensor
    log_sides: Tensor


@dataclass(frozen=True)
class Batches(Dataset[Batch]):
    """Each depends on its seed and its index alone, so it is the same in any process, and after a restart."""

    examples: Sequence[Example]
    keypoints: Array
    architecture: Architecture
    training: Training
    seed: tuple[int, ...]
    self_labelled: Sequence[Example] = ()
    self_labelled_share: float = 0

    def __len__(self) -> int:
        return self.training.steps_per_epoch

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([*self.seed, step])
        size, small = self.architecture.crop, self.architecture.thumbnail
        parts: dict[str, list[object]] = {name: [] for name in Batch._fields}
        for _ in range(max(2, self.training.batch_size // self.training.crops_per_image)):
            pool = self.self_labelled if rng.random() < self.self_labelled_share else self.examples
            photo, pose = pool[int(rng.integers(len(pool)))]
            picture, true = photo.open(), Crop.around(pose, self.keypoints, photo.camera)
            pixels = photo.camera.project(pose.apply(self.keypoints))
            crops = [true.jittered(rng, shift=0.08, zoom=1.2) for _ in range(self.training.crops_per_image)]
            for crop in sorted(crops, key=lambda crop: crop.side):  # the finest first, so that one decoding serves all
                parts["crops"].append(crop.cut(picture, size))
                parts["keypoints"].append(crop.from_image(pixels, size / STRIDE))
            whole = Crop.whole(picture.width, picture.height).jittered(rng, shift=0.08, zoom=1.2)
            for view in (true.surroundings.jittered(rng, shift=0.2, zoom=1.5), whole):
                parts["thumbnails"].append(view.cut(picture, small))
                parts["centres"].append(view.from_image(true.centre, small / STRIDE))
                parts["log_sides"].append(np.log(true.side / view.side))
        return Batch(**{name: torch.from_numpy(np.array(part, np.float32)) for name, part in parts.items()})
