"""Trained networks, as a safetensors file that also holds the keypoints and the camera."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from studyline.learning.weights import load_weights, save_weights
from studyline.sources.pose.camera import Camera
from studyline.sources.pose.poses import Array
from studyline.studies.eclipse.method.model import Networks
from studyline.studies.eclipse.settings import Architecture

WEIGHTS = "pose.safetensors"


class _Description(BaseModel):
    method: str
    architecture: Architecture
    keypoints: list[list[float]]
    camera: Camera


@dataclass(frozen=True)
class Weights:
    method: str
    networks: Networks
    keypoints: Array
    camera: Camera

    def save(self, folder: Path) -> None:
        architecture, keypoints = self.networks.architecture, self.keypoints.tolist()
        described = _Description(method=self.method, architecture=architecture, keypoints=keypoints, camera=self.camera)
        save_weights(folder / WEIGHTS, self.networks.state_dict(), described)

    @classmethod
    def load(cls, folder: Path) -> Self:
        tensors, described = load_weights(
            folder / WEIGHTS, _Description, "the weights in an ECLIPSE pipeline's `model`"
        )
        networks = Networks(described.architecture, len(described.keypoints))
        networks.load_state_dict(tensors)
        return cls(described.method, networks.eval(), np.array(described.keypoints), described.camera)
