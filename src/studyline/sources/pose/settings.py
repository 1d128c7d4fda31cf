"""Where a data set of poses is, and what its files cannot say about themselves."""

from typing import Literal

from pydantic import Field

from studyline.settings import InputPath, Names
from studyline.sources.settings import TableFormat

SYNTHETIC, RELIT = "synthetic", "relit"
"""The domain that is trained on, and the one that holds training images under random lighting."""


class LabelFormat(TableFormat):
    """How a file of poses writes them."""

    rotation: Literal["body_to_camera", "camera_to_body"] = "body_to_camera"
    """What the quaternion does to a vector, as a Hamilton rotation. The position is always in the camera's axes."""
    unit: Literal["m", "cm", "mm"] = "m"
    """The unit of the positions and the keypoints."""


class PoseFolder(LabelFormat):
    """A data set in the layout of SPEED, SPEED+ or SHIRT, or with a manifest. It may be written as its path alone."""

    path: InputPath
    """The folder that holds the labels and all the images."""
    manifest: str | None = None
    """The manifest's path inside that folder. Needed only if it is not called `manifest`."""
    camera: InputPath | None = None
    """A calibration in JSON or YAML with `Nu`, `Nv`, `cameraMatrix` and `distCoeffs`, or ROS's keys, but not of a
    fisheye. By default `camera.json` in the folder or, for SPEED and SPEED+, the published one.
    """
    keypoints: InputPath | None = None
    """6 to 64 rows of `x, y, z` in the craft's axes, as a table, JSON or `.mat`. By default `keypoints.*` in the folder
    or, for the SPEED family, Tango's.
    """
    train_on: Names = (SYNTHETIC, "synth", "sim", "simulated", "rendered", "train", "training")
    """The domains of a manifest that are for training, unless it has a `split` column."""
    validation_share: float = Field(0.2, ge=0, le=0.8)
    """The share of the test trajectories, or images, that is set aside for adapting and choosing a method, unless some
    already are.
    """
