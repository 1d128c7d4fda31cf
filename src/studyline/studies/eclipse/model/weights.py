"""Trained networks, as a safetensors file that also holds the keypoints and the camera."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from studyline.errors import InputError
from studyline.sources.pose.camera import Camera
from studyline.sources.pose.poses import Array
from studyline.studies.eclipse.model.network import Networks
from studyline.studies.eclipse.model.settings import Architecture

WEIGHTS = "pose.safetensors"
_FORMAT = 1


class _Header(BaseModel):
    format: int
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
        header = _Header(
            format=_FORMAT, method=self.method, architecture=architecture, keypoints=keypoints, camera=self.camera
        )
        tensors = {name: each.contiguous() for name, each in self.networks.state_dict().items()}
        save_file(tensors, folder / WEIGHTS, {"eclipse": header.model_dump_json()})

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            with safe_open(file := folder / WEIGHTS, "pt") as opened:
                header = _Header.model_validate_json((opened.metadata() or {}).get("eclipse", ""))
        except (OSError, SafetensorError, ValidationError):
            raise InputError(f"{folder}: expected the `model` of an ECLIPSE pipeline, with {WEIGHTS}.") from None
        if header.format > _FORMAT:
            raise InputError(f"{file.name}: a later Studyline wrote it. Upgrade.")
        networks = Networks(header.architecture, len(header.keypoints))
        networks.load_state_dict(load_file(file))
        return cls(header.method, networks.eval(), np.array(header.keypoints), header.camera)
