"""An invented craft with the outline of Tango, so that Tango's keypoints fit. Its surface is not Tango's."""

from typing import cast

import numpy as np
import trimesh
from numpy.typing import ArrayLike
from trimesh import Trimesh, creation

from studyline.sources.pose.keypoints import TANGO
from studyline.studies.eclipse.data.rendering.craft import Craft, Part

_WRINKLE_M = 0.003


def built_in_craft() -> Craft:
    bus = _box((-0.37, -0.264, 0), (0.37, 0.304, 0.3)).subdivide().subdivide().subdivide()
    bus.vertices += np.random.default_rng(0).uniform(-_WRINKLE_M, _WRINKLE_M, bus.vertices.shape)
    panel = _box((-0.37, -0.385, 0.3), (0.37, 0.385, 0.3195))
    cells = [
        _box((x, y, 0.3195), (x + 0.17, y + 0.115, 0.3215))
        for x in np.linspace(-0.36, 0.19, 4)
        for y in np.linspace(-0.375, 0.26, 6)[1:]
    ]
    roots = [(-0.35, 0.28, 0.25), (0.35, 0.28, 0.25), (0.2, -0.25, 0.25)]
    antennas = [_tube(root, tip, 0.012) for root, tip in zip(roots, TANGO[8:], strict=True)]
    antennas += [_tube(tip - (tip - root) / 5, tip, 0.025) for root, tip in zip(roots, TANGO[8:], strict=True)]
    ring = creation.annulus(0.13, 0.16, segment=[(0, 0.02, 0), (0, 0.02, -0.04)], sections=24)
    radiators = [_box((0.37, -0.2, 0.05), (0.378, 0.1, 0.24)), _box((-0.3, 0.304, 0.06), (-0.05, 0.312, 0.2))]
    instruments = [
        _tube((-0.37, 0.12, 0.14), (-0.44, 0.12, 0.14), 0.055),
        _box((-0.22, -0.32, 0.06), (-0.04, -0.264, 0.18)),
        _box((0.21, 0.16, -0.03), (0.33, 0.28, 0)),
    ]
    parts = [
        _part([bus], albedo=0.45, metallic=0.6, roughness=0.4),
        _part([panel], albedo=0.35, metallic=0.1, roughness=0.6),
        _part(cells, albedo=0.06, metallic=0.2, roughness=0.25),
        _part([*antennas, ring], albedo=0.7, metallic=0.4, roughness=0.45),
        _part(radiators, albedo=0.85, metallic=0, roughness=0.6),
        _part(instruments, albedo=0.08, metallic=0, roughness=0.7),
    ]
    return Craft(parts, TANGO)


def _box(low: ArrayLike, high: ArrayLike) -> Trimesh:
    box: Trimesh = creation.box(bounds=np.array([low, high]))
    return box


def _tube(start: ArrayLike, end: ArrayLike, radius: float) -> Trimesh:
    tube: Trimesh = creation.cylinder(radius, segment=np.array([start, end]), sections=12)
    return tube


def _part(pieces: list[Trimesh], *, albedo: float, metallic: float, roughness: float) -> Part:
    joined = cast(Trimesh, trimesh.util.concatenate(pieces))
    return Part(np.array(joined.vertices), np.array(joined.faces), albedo, metallic, roughness)
