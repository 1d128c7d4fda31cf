"""The poses that are rendered: independent ones for training, and approaches to a tumbling craft."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.transform import Rotation

from studyline.errors import InputError
from studyline.sources.pose.camera import Camera
from studyline.sources.pose.poses import Array, Pose
from studyline.studies.eclipse.data.rendering.craft import Craft

_TUMBLE_DEG = (120, 240)
_TRAINING_MARGIN = 1.1
_CLEARANCE = 1.5  # radii between the camera and the craft's centre


@dataclass(frozen=True)
class Airspace:
    camera: Camera
    centre: Array
    radius: float
    near: float
    far: float

    @classmethod
    def around(cls, craft: Craft, camera: Camera, range_m: tuple[float, float] | None) -> Self:
        filling = 2 * craft.radius * camera.focal[1] / min(camera.width, camera.height)
        least = _CLEARANCE * _TRAINING_MARGIN * craft.radius
        near, far = range_m or (max(filling, least), 3 * max(filling, least))
        if near < least or far > 50 * filling:
            raise InputError(
                f"range_m: the craft is {2 * craft.radius:.3g} m across, so expected {least:.3g} to {50 * filling:.3g} "
                "m. If the mesh is not in metres, set `size_m`."
            )
        return cls(camera, craft.centre, craft.radius, near, far)

    def anywhere(self, rng: np.random.Generator) -> Pose:
        distance = np.exp(rng.uniform(np.log(self.near / _TRAINING_MARGIN), np.log(self.far * _TRAINING_MARGIN)))
        return self._placed(Rotation.random(rng=rng), distance, rng.uniform(-1, 1, 2))

    def approach(self, frames: int, rng: np.random.Generator) -> list[Pose]:
        start, axis = Rotation.random(rng=rng), Rotation.random(rng=rng).apply([0, 0, 1])
        tumble, (first, last) = np.radians(rng.uniform(*_TUMBLE_DEG)) * axis, rng.uniform(-1, 1, (2, 2))
        return [
            self._placed(
                Rotation.from_rotvec(done * tumble) * start,
                self.far + done * (self.near - self.far),
                first + done * (last - first),
            )
            for done in np.linspace(0, 1, frames)
        ]

    def _placed(self, attitude: Rotation, distance: float, offset: Array) -> Pose:
        """An offset of 1 is at the image's edge, which may then cut off a little of the craft."""
        half = np.array([self.camera.width, self.camera.height]) / 2
        room = np.maximum(0.1 * half, half - 0.8 * self.radius * self.camera.focal[0] / distance)
        ray = self.camera.rays(half + offset * room)
        return Pose(attitude.as_matrix(), distance * ray / np.linalg.norm(ray) - attitude.apply(self.centre))
