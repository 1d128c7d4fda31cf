"""A calibrated camera, in OpenCV's model: x right, y down, z ahead, and pixel centres at whole numbers."""

import json
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from studyline.errors import InputError
from studyline.sources.documents import read_json
from studyline.sources.names import fold_name
from studyline.yaml_files import read_yaml

Array = NDArray[np.float64]
MOST_PIXELS = 50_000_000
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # OpenCV 5 merged the two
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-6)
_SPELLINGS = {
    "width": ("nu", "width", "imagewidth"),
    "height": ("nv", "height", "imageheight"),
    "matrix": ("cameramatrix", "matrix", "k"),
    "distortion": ("distcoeffs", "distortioncoefficients", "distortion", "dist", "d"),
}


class Camera(BaseModel):
    model_config = ConfigDict(frozen=True)

    width: int
    height: int
    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: tuple[float, ...] = (0, 0, 0, 0, 0)
    """k1, k2, p1, p2, k3, and any more of OpenCV's."""

    @property
    def matrix(self) -> Array:
        return np.array([[self.focal[0], 0, self.centre[0]], [0, self.focal[1], self.centre[1]], [0, 0, 1]], float)

    @property
    def coefficients(self) -> Array:
        return np.array(self.distortion, float)

    def project(self, points: Array) -> Array:
        """The pixels of points in the camera's axes."""
        pixels, _ = cv2.projectPoints(points.reshape(-1, 3), np.zeros(3), np.zeros(3), self.matrix, self.coefficients)
        return np.reshape(pixels, (*points.shape[:-1], 2))

    def rays(self, pixels: Array) -> Array:
        """The points at z = 1 that pixels see."""
        listed = np.asarray(pixels, float).reshape(-1, 1, 2)
        plane = _undistort(listed, self.matrix, self.coefficients, R=None, P=None, criteria=_UNTIL_EXACT).reshape(-1, 2)
        return np.column_stack([plane.astype(float), np.ones(len(plane))]).reshape(*pixels.shape[:-1], 3)

    @classmethod
    def read(cls, file: Path, size: tuple[int, int] | None = None) -> Self:
        """From SPEED+'s `camera.json`, or a calibration in JSON or YAML with OpenCV's or ROS's keys.

        Args:
            size: The width and height, if the file gives neither.
        """
        document = read_json(file) if file.suffix.lower() == ".json" else read_yaml(file, str(file))
        given = {fold_name(str(key)): value for key, value in document.items()} if isinstance(document, dict) else {}
        found = {part: next((given[key] for key in keys if key in given), None) for part, keys in _SPELLINGS.items()}
        if size and found["width"] is found["height"] is None:
            found["width"], found["height"] = size
        if str(given.get("distortionmodel")).lower() in ("equidistant", "fisheye"):
            raise InputError(f"{file}: a fisheye model. Undistort the images, and give their pinhole camera.")
        width, height, matrix = (_numbers(found[part]) for part in ("width", "height", "matrix"))
        distortion = _numbers([0] * 5 if found["distortion"] in (None, []) else found["distortion"])
        sides = np.concatenate([width, height])
        sized = len(width) == len(height) == 1 and (sides >= 32).all() and sides.prod() <= MOST_PIXELS
        upright = len(matrix) == 9 and matrix[[3, 6, 7, 8]].tolist() == [0, 0, 0, 1] and matrix[[0, 4]].min() > 10
        expected = {
            f"Nu and Nv, the image's width and height: 32 or more, and {MOST_PIXELS:,} pixels at most": sized,
            "cameraMatrix, as [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in pixels, not metres": upright,
            "distCoeffs, as OpenCV's 4, 5, 8, 12 or 14 numbers": len(distortion) in (4, 5, 8, 12, 14),
        }
        if faults := [f"{file}: expected {what}." for what, is_so in expected.items() if not is_so]:
            raise InputError(*faults)
        return cls(
            width=int(width[0]),
            height=int(height[0]),
            focal=(matrix[0], matrix[4]),
            centre=(matrix[2], matrix[5]),
            distortion=tuple(distortion),
        )

    def write(self, file: Path) -> None:
        """With SPEED+'s keys. Its `fx` and `fy` are metres, so the pixels are given its pitch."""
        sizes = {"Nu": self.width, "Nv": self.height, "ppx": _PITCH, "ppy": _PITCH}
        lens = {
            "fx": self.focal[0] * _PITCH,
            "fy": self.focal[1] * _PITCH,
            "ccx": self.centre[0],
            "ccy": self.centre[1],
        }
        document = sizes | lens | {"cameraMatrix": self.matrix.tolist(), "distCoeffs": self.distortion}
        file.write_text(json.dumps(document, indent=1), encoding="utf-8")


def _numbers(value: Any) -> Array:
    """None of them, unless all are finite."""
    try:
        numbers = np.array(value.get("data") if isinstance(value, dict) else value, float).ravel()
    except (TypeError, ValueError):
        return np.empty(0)
    return numbers if np.isfinite(numbers).all() else np.empty(0)


# The calibrations of Stanford's Space Rendezvous Laboratory.
_PITCH = 5.86e-6
SPEED_CAMERA = Camera(width=1920, height=1200, focal=(0.0176 / _PITCH, 0.0176 / _PITCH), centre=(960, 600))
SPEED_PLUS_CAMERA = Camera(
    width=1920,
    height=1200,
    focal=(2988.5795, 2988.3401),
    centre=(960, 600),
    distortion=(-0.223830, 0.514098, -0.000665, -0.000214, -0.131242),
)
