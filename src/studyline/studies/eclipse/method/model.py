"""The method: detect the craft, crop it, find its keypoints in heatmaps, and solve for the pose.

A heatmap is a distribution p over its cells, and b(x) is a Gaussian bump at the true place x, which sums to 1.
The detector maps a thumbnail to the heatmap p₀ of the crop's centre c, and to the crop's log side ŝ at each cell.
The finder maps the crop to a heatmap pₖ for each keypoint xₖ. Both learn from

    L = mean_k Σ_cells −b(xₖ) log pₖ  +  Σ_cells b(c) (−log p₀ + 4 |ŝ − log side|)

The keypoints Xₖ on the craft and the camera's projection π then give the pose, over the inliers that RANSAC finds:

    R, t = argmin Σ_k ‖π(R Xₖ + t) − peak(pₖ)‖²

That pose gives a better crop, for a second look. Of all looks, the one that is kept has the highest

    fit = mean_k log(Σ_cells b(π(R Xₖ + t)) pₖ + ε)
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from studyline.sources.pose.camera import Camera
from studyline.sources.pose.images import Picture
from studyline.sources.pose.poses import Array
from studyline.studies.eclipse.method.crops import Crop
from studyline.studies.eclipse.method.heatmaps import STRIDE, bumps, distances, log_chances, peaks
from studyline.studies.eclipse.method.solving import Solution, solve
from studyline.studies.eclipse.method.unet import UNet
from studyline.studies.eclipse.settings import Architecture

_SIDE_WEIGHT = 4
_CANDIDATES = 3
_SURE = 0.8  # of the keypoints; once they agree, no further candidate is tried
_TOLERANCE, _LEAST_TOLERANCE = 0.04, 1.25  # of the crop's side; in cells
_SIDES = (0.01, 4)  # of the image's
_MOST_SURPRISE = 2.5  # a solved range that differs from the detected one by a larger factor is not believed
_LEAST_CHANCE = 1e-4  # so that one hidden keypoint cannot veto a pose


class Networks(nn.Module):
    def __init__(self, architecture: Architecture, keypoints: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.detector = UNet(2, architecture.thumbnail, architecture.width // 2, 0)
        """The heatmap of the crop's centre and, at each cell, the logarithm of its side as a share of the image's."""
        self.finder = UNet(keypoints, architecture.crop, architecture.width, architecture.blocks)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(self, crops: Tensor, keypoints: Tensor, thumbnails: Tensor, centres: Tensor, log_sides: Tensor) -> Tensor:
        """L on one batch. Places are in the cells of the heatmaps."""
        found, (detected, sides) = self.finder(crops), self.detector(thumbnails).unbind(1)
        finding = -(bumps(keypoints, found.shape[-1]) * log_chances(found)).sum((2, 3))
        wrong_side = (sides - log_sides[:, None, None]).abs()
        detecting = bumps(centres, detected.shape[-1]) * (_SIDE_WEIGHT * wrong_side - log_chances(detected))
        loss: Tensor = finding.mean() + detecting.sum((1, 2)).mean()
        return loss


class _Look(NamedTuple):
    fit: float
    """The mean log-chance that the heatmaps give the pose's keypoints."""
    solution: Solution


@dataclass(frozen=True)
class Locator:
    networks: Networks
    keypoints: Array

    @torch.inference_mode()
    def __call__(self, picture: Picture, camera: Camera) -> Solution:
        """Every image gets a pose. The networks must be in evaluation mode."""
        looks = []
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
