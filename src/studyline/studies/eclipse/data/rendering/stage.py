"""Ray tracing with Mitsuba. Only the part of the image that holds the craft is traced.

Mitsuba's camera is a pinhole. It is aimed at the craft, and each of the real camera's pixels then looks up its own
ray, which gives the lens's distortion. Lamps are traced one at a time and added, so that none adds sampling noise.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import mitsuba as mi
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from studyline.sources.pose.camera import Camera
from studyline.sources.pose.images import Grey
from studyline.sources.pose.poses import Array, Pose
from studyline.studies.eclipse.data.rendering.craft import Craft, Part
from studyline.studies.eclipse.data.rendering.lighting import Lamp, Lighting
from studyline.studies.eclipse.settings import Rendering

_BORDER, _GRID = 3, 16
_SMOOTHEST = 0.05  # a distant lamp's image in a perfect mirror would be a point that no ray finds


@dataclass(frozen=True)
class Radiance:
    """Linear light in a window of the image, where a white surface that faces one sun gives 1."""

    window: tuple[slice, slice]
    light: Grey
    coverage: Grey


class View:
    """How one pose is traced, under whatever lighting and materials."""

    def __init__(self, craft: Craft, camera: Camera, pose: Pose, rendering: Rendering) -> None:
        mi.set_variant("scalar_rgb")
        self.pose, outline = pose, pose.apply(craft.hull)
        aim = Rotation.align_vectors([[0, 0, 1]], [pose.apply(craft.centre)])[0].as_matrix()
        seen = _on_plane(outline @ aim.T)
        focal = min(max(camera.focal), rendering.detail / np.ptp(seen, axis=0).max())
        half = np.ceil(np.abs(seen).max(0) * focal) + _BORDER
        corner, size = np.floor(seen.min(0) * focal + half) - 1, np.ceil(np.ptp(seen, axis=0) * focal) + _BORDER
        self.sensor = _sensor(pose, aim, focal, half, corner, size, rendering.samples)

        pixels, limit = camera.project(outline), np.array([camera.width, camera.height])
        margin = _BORDER * max(camera.focal) / focal + 0.02 * np.ptp(pixels, axis=0)  # distortion bends edges
        low = np.clip(pixels.min(0) - margin, 0, limit - 1).astype(int)
        high = np.clip(pixels.max(0) + margin, low + 1, limit).astype(int)
        self.window = slice(low[1], high[1]), slice(low[0], high[0])

        # Rays vary smoothly, so a coarse grid of them is enlarged. Its outer cells, where that is wrong, are cut off.
        across, down = (low[axis] - 0.5 + _GRID * np.arange(-0.5, (high - low)[axis] / _GRID + 2) for axis in (0, 1))
        rays = camera.rays(np.stack(np.meshgrid(across, down), -1))
        coarse = (_on_plane(rays @ aim.T) * focal + half - corner - 0.5).astype(np.float32)
        fine = cv2.resize(coarse, None, fx=_GRID, fy=_GRID)[_GRID:, _GRID:]
        self._lookup = np.ascontiguousarray(fine[: high[1] - low[1], : high[0] - low[0]])

    def through_lens(self, traced: Grey) -> Grey:
        return np.asarray(cv2.remap(traced, self._lookup, None, cv2.INTER_LINEAR))


class Stage:
    """A craft, held still in its own axes. The camera and the lamp move around it."""

    def __init__(self, craft: Craft, rendering: Rendering) -> None:
        mi.set_variant("scalar_rgb")
        direct = {"type": "direct", "emitter_samples": 1, "bsdf_samples": 0}
        self._scene: Any = mi.load_dict(
            {
                "type": "scene",
                "integrator": {"type": "path", "max_depth": 2 + rendering.bounces} if rendering.bounces else direct,
                "lamp": {"type": "directional", "irradiance": float(np.pi)},
                **{f"part{index}": _mesh(f"part{index}", part) for index, part in enumerate(craft.parts)},
            }
        )
        self._lamp = mi.traverse(self._scene.emitters()[0])

    def light(self, view: View, lighting: Lighting) -> Radiance:
        passes = [self._trace(view, lamp) for lamp in lighting]
        light = sum(np.float32(lamp.suns) * each[..., 0] for lamp, each in zip(lighting, passes, strict=True))
        return Radiance(view.window, view.through_lens(np.asarray(light)), view.through_lens(passes[0][..., 1].copy()))

    def _trace(self, view: View, lamp: Lamp) -> NDArray[np.float32]:
        shining = Rotation.align_vectors([-lamp.towards @ view.pose.rotation], [[0, 0, 1]])[0].as_matrix()
        self._lamp["to_world"] = _transform(shining, np.zeros(3))
        self._lamp.update()
        return np.nan_to_num(np.array(mi.render(self._scene, sensor=view.sensor), np.float32))


def _on_plane(points: Array) -> Array:
    return points[..., :2] / points[..., 2:]


def _transform(rotation: Array, position: Array) -> Any:
    return mi.ScalarTransform4f([*np.column_stack([rotation, position]).tolist(), [0, 0, 0, 1]])


def _sensor(pose: Pose, aim: Array, focal: float, half: Array, corner: Array, size: Array, samples: int) -> Any:
    width, height = (int(2 * each) for each in half)
    distance = float(np.linalg.norm(pose.position))
    film = {"type": "hdrfilm", "width": width, "height": height, "pixel_format": "luminance_alpha"}
    crop = dict(zip(("crop_offset_x", "crop_offset_y", "crop_width", "crop_height"), [*corner, *size], strict=True))
    return mi.load_dict(
        {
            "type": "perspective",
            "fov": float(np.degrees(2 * np.arctan(half[0] / focal))),
            "near_clip": distance / 1000,
            "far_clip": distance * 1000,
            # Mitsuba's camera has x to the left and y upward.
            "to_world": _transform(pose.rotation.T @ aim.T * [-1, -1, 1], -pose.position @ pose.rotation),
            "sampler": {"type": "independent", "sample_count": samples},
            "film": film | {key: int(value) for key, value in crop.items()} | {"rfilter": {"type": "box"}},
        }
    )


def _mesh(name: str, part: Part) -> Any:
    colour: dict[str, Any] = {"type": "rgb", "value": float(part.albedo)}
    if part.texture:
        colour = {"type": "bitmap", "raw": True, "bitmap": mi.Bitmap(np.float32(part.albedo) * part.texture[1])}
    surface = {
        "base_color": colour,
        "metallic": float(part.metallic),
        "roughness": float(max(_SMOOTHEST, part.roughness)),
    }
    properties = mi.Properties()
    properties["face_normals"] = True
    properties["bsdf"] = mi.load_dict({"type": "twosided", "material": {"type": "principled", **surface}})
    mesh = mi.Mesh(name, len(part.vertices), len(part.faces), properties, has_vertex_texcoords=bool(part.texture))
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = part.vertices.astype(np.float32).ravel()
    buffers["faces"] = part.faces.astype(np.uint32).ravel()
    if part.texture:
        buffers["vertex_texcoords"] = part.texture[0].astype(np.float32).ravel()
    buffers.update()
    return mesh
