"""From keypoints in an image to a pose."""

from typing import NamedTuple

import cv2
import numpy as np

from studyline.sources.pose.camera import Camera
from studyline.sources.pose.poses import Array, Pose

_ITERATIONS = 64


class Solution(NamedTuple):
    pose: Pose
    inliers: int
    """The keypoints that agree with the pose. With none, it is a guess."""
    reprojection_px: float | None
    """Their root-mean-square distance from where it puts them."""


def solve(pixels: Array, keypoints: Array, camera: Camera, tolerance_px: float) -> Solution | None:
    """RANSAC around SQPnP, then Levenberg–Marquardt on the inliers."""
    lens = camera.matrix, camera.coefficients
    try:
        found, turn, position, inliers = cv2.solvePnPRansac(
            keypoints,
            pixels,
            *lens,
            iterationsCount=_ITERATIONS,
            reprojectionError=tolerance_px,
            flags=cv2.SOLVEPNP_SQPNP,
        )
        if not found:
            return None
        agreeing = np.ravel(inliers).astype(int)
        turn, position = cv2.solvePnPRefineLM(keypoints[agreeing], pixels[agreeing], *lens, turn, position)
    except cv2.error:  # SQPnP refuses points that nearly coincide
        return None
    pose = Pose(np.asarray(cv2.Rodrigues(turn)[0], float), np.ravel(position).astype(float))
    seen = pose.apply(keypoints)
    if not (np.isfinite(seen).all() and seen[:, 2].min() > 0):
        return None
    distances = np.linalg.norm(camera.project(seen) - pixels, axis=1)
    near = distances[distances <= tolerance_px]
    return Solution(pose, len(near), float(np.sqrt(np.mean(near**2)))) if len(near) else None
