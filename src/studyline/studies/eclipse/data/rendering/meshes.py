"""A user's mesh as a craft."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from numpy.typing import NDArray
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from studyline.errors import InputError
from studyline.sources.pose.keypoints import FEWEST, read_keypoints
from studyline.sources.pose.poses import Array
from studyline.studies.eclipse.data.rendering.built_in import built_in_craft
from studyline.studies.eclipse.data.rendering.craft import Craft, Part
from studyline.studies.eclipse.settings import MESH_SUFFIXES, Rendering

_MOST_BYTES, _KEYPOINTS = 300_000_000, 11
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])


def craft_of(rendering: Rendering) -> Craft:
    craft = Craft(_parts(rendering.mesh), np.empty((0, 3))) if rendering.mesh else built_in_craft()
    if rendering.keypoints:
        craft = replace(craft, keypoints=read_keypoints(rendering.keypoints))
        if not 0.2 < np.linalg.norm(craft.keypoints - craft.centre, axis=1).max() / craft.radius < 1.5:
            raise InputError(f"{rendering.keypoints.name}: they do not lie on the mesh. Use its own units and axes.")
    elif rendering.mesh:
        craft = replace(craft, keypoints=_far_apart(craft))
    if not rendering.size_m:
        return craft
    centre, scale = craft.centre, rendering.size_m / np.ptp(craft.hull, axis=0).max()
    parts = [replace(part, vertices=(part.vertices - centre) * scale) for part in craft.parts]
    return Craft(parts, (craft.keypoints - centre) * scale)


def _parts(file: Path) -> list[Part]:
    if file.suffix.lower() not in MESH_SUFFIXES or not file.is_file():
        raise InputError(f"{file}: expected a mesh, as a {', '.join(MESH_SUFFIXES)} file.")
    if file.stat().st_size > _MOST_BYTES:
        raise InputError(f"{file.name}: larger than {_MOST_BYTES // 10**6} MB. Decimate it.")
    try:
        shapes = trimesh.load_scene(file).dump()
    except Exception:  # noqa: BLE001 - each of trimesh's parsers fails in its own way
        raise InputError(f"{file.name}: cannot be read: it is damaged, or not a {file.suffix} file.") from None
    meshes = [each for each in shapes if isinstance(each, trimesh.Trimesh) and each.area > 0]
    if not meshes or not all(np.isfinite(each.vertices).all() for each in meshes):
        raise InputError(f"{file.name}: expected triangles, with finite corners. Export it again as a surface.")
    return [_part(each) for each in meshes]


def _part(mesh: trimesh.Trimesh) -> Part:
    mesh.remove_unreferenced_vertices()
    part, visual = Part(np.array(mesh.vertices), np.array(mesh.faces)), mesh.visual
    if not isinstance(visual, TextureVisuals):
        return replace(part, albedo=_grey(visual.main_color)) if visual and visual.defined else part
    material = visual.material if isinstance(visual.material, PBRMaterial) else visual.material.to_pbr()
    image, colour = material.baseColorTexture, material.baseColorFactor
    if image is not None and visual.uv is not None:
        linear = (np.asarray(image.convert("L"), np.float32) / 255) ** 2.2
        part = replace(part, texture=(np.array(visual.uv), linear[::-1].astype(np.float32)))  # trimesh's v runs upward
    return replace(
        part,
        albedo=1.0 if colour is None else _grey(colour),
        metallic=material.metallicFactor or 0.0,
        roughness=1.0 if material.roughnessFactor is None else material.roughnessFactor,
    )


def _grey(colour: NDArray[np.uint8]) -> float:
    return float(_LUMINANCE @ colour[:3] / 255)


def _far_apart(craft: Craft) -> Array:
    """Each corner in turn is the farthest from those before it."""
    corners = np.unique(craft.hull, axis=0)
    if len(corners) < FEWEST:
        raise InputError(f"The mesh has fewer than {FEWEST} corners. Give its `keypoints`.")
    chosen = [corners[np.linalg.norm(corners - craft.centre, axis=1).argmax()]]
    while len(chosen) < min(_KEYPOINTS, len(corners)):
        chosen.append(corners[np.linalg.norm(corners[:, None] - chosen, axis=2).min(1).argmax()])
    return np.array(chosen)
