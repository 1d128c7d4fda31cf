"""A craft as triangles with grey materials."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from studyline.sources.pose.poses import Array

_MOST_STRAY = 3.0


@dataclass(frozen=True)
class Part:
    vertices: Array
    faces: NDArray[np.int64]
    albedo: float = 0.5
    metallic: float = 0.0
    roughness: float = 0.5
    texture: tuple[Array, NDArray[np.float32]] | None = None
    """Each vertex's place in an image, and that image. It multiplies the albedo."""


@dataclass(frozen=True)
class Craft:
    parts: list[Part]
    keypoints: Array

    @cached_property
    def hull(self) -> Array:
        """The vertices that can lie on its outline."""
        from scipy.spatial import ConvexHull

        vertices = np.concatenate([part.vertices for part in self.parts])
        corners: Array = vertices[ConvexHull(vertices, qhull_options="QJ").vertices]
        return corners

    @property
    def centre(self) -> Array:
        middle: Array = (self.hull.min(0) + self.hull.max(0)) / 2
        return middle

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.hull - self.centre, axis=1).max())

    def mocked_up(self, stray: float, rng: np.random.Generator) -> "Craft":
        """With other materials, as a laboratory's model has."""
        factors = _MOST_STRAY ** (stray * rng.uniform(-1, 1, (len(self.parts), 2)))
        parts = [
            replace(part, albedo=min(1, part.albedo * brighter), roughness=min(1, part.roughness * rougher))
            for part, (brighter, rougher) in zip(self.parts, factors, strict=True)
        ]
        return Craft(parts, self.keypoints)
