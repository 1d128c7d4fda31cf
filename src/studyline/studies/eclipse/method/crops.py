"""A square of an image, and the way between its pixels and the image's."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from studyline.sources.pose.camera import Camera
from studyline.sources.pose.images import Grey, Picture
from studyline.sources.pose.poses import Array, Pose

_MARGIN = 1.05


@dataclass(frozen=True)
class Crop:
    centre: Array
    side: float
    angle: float = 0.0

    @classmethod
    def whole(cls, width: int, height: int) -> Self:
        return cls(np.array([width - 1, height - 1]) / 2, max(width, height))

    @classmethod
    def around(cls, pose: Pose, keypoints: Array, camera: Camera) -> Self:
        """The sphere that holds the keypoints. Unlike their box, its size says only how far away the craft is."""
        middle, radius = _sphere(keypoints)
        seen = pose.apply(middle)
        return cls(camera.project(seen), 2 * _MARGIN * radius * max(camera.focal) / max(seen[2], radius))

    def guess(self, keypoints: Array, camera: Camera, rotation: Array) -> Pose:
        """The pose with this attitude that the crop is `around`."""
        middle, radius = _sphere(keypoints)
        depth = 2 * _MARGIN * radius * max(camera.focal) / self.side
        return Pose(rotation, camera.rays(self.centre) * depth - rotation @ middle)

    @property
    def surroundings(self) -> "Crop":
        return Crop(self.centre, 1.6 * self.side)

    def jittered(self, rng: np.random.Generator, shift: float, zoom: float) -> "Crop":
        """Turned at random too, which is what a roll of the camera does."""
        side = self.side * zoom ** rng.uniform(-1, 1)
        return Crop(self.centre + self.side * rng.uniform(-shift, shift, 2), side, rng.uniform(0, 2 * math.pi))

    def to_image(self, pixels: Array, size: float) -> Array:
        return np.asarray((pixels - (size - 1) / 2) @ self._axes(size).T + self.centre)

    def from_image(self, pixels: Array, size: float) -> Array:
        return np.asarray((pixels - self.centre) @ self._axes(size) * (size / self.side) ** 2 + (size - 1) / 2)

    def cut(self, picture: Picture, size: int) -> Grey:
        """Black where it leaves the image."""
        pixels, scale = picture.shrunk(2.0 ** math.ceil(math.log2(size / self.side)))
        origin = (self.to_image(np.zeros(2), size) + 0.5) * scale - 0.5
        lookup = np.column_stack([self._axes(size) * scale, origin])
        return np.asarray(cv2.warpAffine(pixels, lookup, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))

    def _axes(self, size: float) -> Array:
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.asarray(np.array([[cos, -sin], [sin, cos]]) * self.side / size)


def _sphere(keypoints: Array) -> tuple[Array, float]:
    middle = (keypoints.min(0) + keypoints.max(0)) / 2
    return middle, float(np.linalg.norm(keypoints - middle, axis=1).max())
