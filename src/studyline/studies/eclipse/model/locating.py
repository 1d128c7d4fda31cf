"""From image files to poses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from studyline.sources.pose.camera import Camera
from studyline.sources.pose.images import Photo, Picture
from studyline.sources.pose.poses import Array
from studyline.studies.eclipse.model.crops import Crop
from studyline.studies.eclipse.model.heatmaps import log_chances, peaks
from studyline.studies.eclipse.model.network import STRIDE, Networks
from studyline.studies.eclipse.model.solving import Solution, solve

_AT_ONCE = 8
_TOLERANCE = 0.04  # of the crop's side
_SIDES = (0.01, 4)  # of the image's
_MOST_SURPRISE = 2.5  # a solved range that differs from the detected one by a larger factor is not believed


@dataclass(frozen=True)
class Locator:
    networks: Networks
    keypoints: Array

    def __call__(self, photos: Sequence[Photo]) -> Iterator[Solution]:
        """Every image gets a pose. The networks must be in evaluation mode."""
        for start in range(0, len(photos), _AT_ONCE):
            yield from self._locate(photos[start : start + _AT_ONCE])

    @torch.no_grad()
    def _locate(self, photos: Sequence[Photo]) -> list[Solution]:
        """The second look is at the crop that the first one's pose gives."""
        pictures, cameras = [photo.open() for photo in photos], [photo.camera for photo in photos]
        first = self._solve(pictures, cameras, self._detect(pictures))
        crops = [Crop.around(each.pose, self.keypoints, camera) for each, camera in zip(first, cameras, strict=True)]
        second = self._solve(pictures, cameras, crops)
        return [max(looks, key=lambda look: look.inliers) for looks in zip(second, first, strict=True)]

    def _detect(self, pictures: list[Picture]) -> list[Crop]:
        """In the whole image, and then in the surroundings of what was found there."""
        rough = self._find(pictures, [Crop.whole(picture.width, picture.height) for picture in pictures])
        return self._find(pictures, [crop.surroundings for crop in rough])

    def _find(self, pictures: list[Picture], views: list[Crop]) -> list[Crop]:
        size = self.networks.architecture.thumbnail
        centres, sides = self.networks.detector(self._cut(pictures, views, size)).unbind(1)
        shares = (log_chances(centres).exp() * sides).sum((1, 2)).exp().clamp(*_SIDES).tolist()
        return [
            Crop(view.to_image(place, size / STRIDE), view.side * share)
            for view, place, share in zip(views, peaks(centres).cpu().numpy(), shares, strict=True)
        ]

    def _solve(self, pictures: list[Picture], cameras: list[Camera], crops: list[Crop]) -> list[Solution]:
        size, views = self.networks.architecture.crop, self.networks.architecture.views
        images, turns = self._cut(pictures, crops, size), range(0, 4, 4 // views)
        seen = [self.networks.finder(images.rot90(turn, (1, 2))).rot90(-turn, (2, 3)) for turn in turns]
        places = peaks(log_chances(torch.stack(seen)).logsumexp(0)).cpu().numpy()
        return [
            self._believable(crop.to_image(found, size / STRIDE), crop, camera)
            for found, crop, camera in zip(places, crops, cameras, strict=True)
        ]

    def _believable(self, pixels: Array, crop: Crop, camera: Camera) -> Solution:
        if solution := solve(pixels, self.keypoints, camera, _TOLERANCE * crop.side):
            surprise = Crop.around(solution.pose, self.keypoints, camera).side / crop.side
            if 1 / _MOST_SURPRISE < surprise < _MOST_SURPRISE:
                return solution
        return Solution(crop.guess(self.keypoints, camera, np.eye(3)), 0, None)

    def _cut(self, pictures: list[Picture], crops: list[Crop], size: int) -> Tensor:
        images = np.stack([crop.cut(picture, size) for picture, crop in zip(pictures, crops, strict=True)])
        return torch.from_numpy(images).to(next(self.networks.parameters()).device)
