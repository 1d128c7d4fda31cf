"""From an image file to a pose."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from studyline.sources.pose.camera import Camera
from studyline.sources.pose.images import Photo, Picture
from studyline.sources.pose.poses import Array
from studyline.studies.eclipse.model.crops import Crop
from studyline.studies.eclipse.model.heatmaps import bumps, distances, log_chances, peaks
from studyline.studies.eclipse.model.network import STRIDE, Networks
from studyline.studies.eclipse.model.solving import Solution, solve

_CANDIDATES = 3
_SURE = 0.8  # of the keypoints; once they agree, no further candidate is tried
_TOLERANCE, _LEAST_TOLERANCE = 0.04, 1.25  # of the crop's side; in cells
_SIDES = (0.01, 4)  # of the image's
_MOST_SURPRISE = 2.5  # a solved range that differs from the detected one by a larger factor is not believed
_LEAST_CHANCE = 1e-4  # so that one hidden keypoint cannot veto a pose


class _Look(NamedTuple):
    fit: float
    """The mean log-chance that the heatmaps give the pose's keypoints."""
    solution: Solution


@dataclass(frozen=True)
class Locator:
    networks: Networks
    keypoints: Array

    @torch.inference_mode()
    def __call__(self, photo: Photo) -> Solution:
        """Every image gets a pose. The networks must be in evaluation mode."""
        picture, camera, looks = photo.open(), photo.camera, []
        for rough in islice(self._detect(picture, Crop.whole(picture.width, picture.height)), _CANDIDATES):
            looks.append(first := self._look(picture, camera, next(self._detect(picture, rough.surroundings))))
            if first.solution.inliers:
                looks.append(self._look(picture, camera, Crop.around(first.solution.pose, self.keypoints, camera)))
            best = max(looks, key=lambda look: look.fit).solution
            if best.inliers >= _SURE * len(self.keypoints):
                break
        return best

    def _detect(self, picture: Picture, view: Crop) -> Iterator[Crop]:
        """Where in this view the craft may be, from the likeliest place on."""
        size = self.networks.architecture.thumbnail
        cells, (centres, sides) = size // STRIDE, self._turned(self.networks.detector, picture, view, size).unbind(1)
        chances = log_chances(centres)
        chances, sides = chances.logsumexp(0), (chances.softmax(0) * sides).sum(0)
        while True:
            away = distances(place := peaks(chances), cells)
            near = log_chances(chances.masked_fill(away > 3, -math.inf)).exp()
            share = float((near * sides).sum().exp().clamp(*_SIDES))
            yield Crop(view.to_image(place.numpy(), cells), view.side * share)
            chances = chances.masked_fill(away < max(2, 0.3 * share * cells), chances.min())

    def _look(self, picture: Picture, camera: Camera, crop: Crop) -> _Look:
        size = self.networks.architecture.crop
        cells, turned = size // STRIDE, self._turned(self.networks.finder, picture, crop, size)
        chances = log_chances(log_chances(turned).logsumexp(0))
        tolerance = crop.side * max(_TOLERANCE, _LEAST_TOLERANCE / cells)
        solution = solve(crop.to_image(peaks(chances).numpy(), cells), self.keypoints, camera, tolerance)
        side = Crop.around(solution.pose, self.keypoints, camera).side if solution else 0
        if not solution or not 1 / _MOST_SURPRISE < side / crop.side < _MOST_SURPRISE:
            return _Look(-math.inf, Solution(crop.guess(self.keypoints, camera, np.eye(3)), 0, None))
        places = torch.from_numpy(crop.from_image(camera.project(solution.pose.apply(self.keypoints)), cells))
        found = (bumps(places, cells) * chances.exp()).sum((1, 2))
        return _Look(float((found + _LEAST_CHANCE).log().mean()), solution)

    def _turned(self, network: nn.Module, picture: Picture, crop: Crop, size: int) -> Tensor:
        """The network's maps of each turned copy of the crop, turned back."""
        image, turns = torch.from_numpy(crop.cut(picture, size)), range(0, 4, 4 // self.networks.architecture.views)
        maps = network(torch.stack([image.rot90(turn) for turn in turns]).to(next(network.parameters()).device)).cpu()
        return torch.stack([each.rot90(-turn, (1, 2)) for each, turn in zip(maps, turns, strict=True)])
