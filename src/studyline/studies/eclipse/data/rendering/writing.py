"""A simulated data set, in the layout of SPEED+."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import drjit
import numpy as np
from PIL import Image

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.resuming import files_once
from studyline.learning.workers import share
from studyline.progress import Say
from studyline.settings import Compute
from studyline.sources.pose.camera import SPEED_PLUS_CAMERA, Camera
from studyline.sources.pose.keypoints import write_keypoints
from studyline.sources.pose.speed import POSITION_KEY, QUATERNION_KEY, SIMULATION_FILE
from studyline.studies.eclipse.data.rendering.craft import Craft
from studyline.studies.eclipse.data.rendering.flights import Airspace
from studyline.studies.eclipse.data.rendering.meshes import craft_of
from studyline.studies.eclipse.data.rendering.sensor import clouds, expose
from studyline.studies.eclipse.data.rendering.shots import Shot, plan
from studyline.studies.eclipse.data.rendering.stage import Stage, View
from studyline.studies.eclipse.settings import Rendering

_IMAGES_PER_TASK = 120
_JPEG_QUALITY = 85


def render(
    folder: Path,
    rendering: Rendering,
    seed: int,
    compute: Compute,
    progress: Say,
    kept: Kept = NOTHING_KEPT,
) -> int:
    """Returns the number of images."""
    craft, camera = craft_of(rendering), Camera.read(rendering.camera) if rendering.camera else SPEED_PLUS_CAMERA
    shots = plan(rendering, Airspace.around(craft, camera, rendering.range_m), seed)
    _write_labels(folder, shots)
    camera.write(folder / "camera.json")
    write_keypoints(craft.keypoints, folder / "keypoints.csv")
    described = {"seed": seed, **rendering.model_dump(exclude={"mesh", "keypoints", "camera"})}
    (folder / SIMULATION_FILE).write_text(json.dumps(described, indent=1), encoding="utf-8")

    made = np.cumsum([len(shot.conditions) for shot in shots])
    batches = defaultdict(list)
    for number, (shot, so_far) in enumerate(zip(shots, made, strict=True), start=1):
        batches[int(so_far) // _IMAGES_PER_TASK].append((number, shot))
    studio = _Studio(craft, camera, rendering, seed, compute.threads)
    tasks = [
        partial(files_once, kept.under(str(key)), folder, partial(studio.photograph, batch))
        for key, batch in batches.items()
    ]
    for batch, _ in zip(batches.values(), share(tasks, compute), strict=True):
        progress(f"rendered {made[batch[-1][0] - 1]:,} of {made[-1]:,} simulated images")
    return int(made[-1])


@dataclass(frozen=True)
class _Studio:
    craft: Craft
    camera: Camera
    rendering: Rendering
    seed: int
    threads: int

    def photograph(self, shots: list[tuple[int, Shot]], folder: Path) -> None:
        drjit.set_thread_count(self.threads)
        cv2.setNumThreads(self.threads)
        stage = cache(
            lambda stray: Stage(self.craft.mocked_up(stray, np.random.default_rng(self.seed)), self.rendering)
        )
        for number, shot in shots:
            view = View(self.craft, self.camera, shot.pose, self.rendering)
            radiance = cache(lambda stray, lamps, view=view: stage(stray).light(view, lamps))
            earth = cache(partial(clouds, self.camera, np.random.default_rng([*shot.scenery, 2])))
            for condition in shot.conditions:
                look, lamps = condition.look, condition.lamps
                behind = earth() if look.background > shot.earth_from else None
                image = expose(radiance(look.materials, lamps), lamps, behind, look, self.camera, number)
                (images := folder / condition.folder / "images").mkdir(parents=True, exist_ok=True)
                Image.fromarray(image).save(images / _name(number), quality=_JPEG_QUALITY, comment="simulated")


def _name(number: int) -> str:
    return f"img{number:06}.jpg"


def _write_labels(folder: Path, shots: list[Shot]) -> None:
    files: dict[Path, list[dict[str, Any]]] = defaultdict(list)
    for number, shot in enumerate(shots, start=1):
        pose = shot.pose.row().round(9).tolist()
        label = {"filename": _name(number), QUATERNION_KEY: pose[:4], POSITION_KEY: pose[4:]}
        label |= {"trajectory": shot.trajectory, "frame": shot.frame} if shot.trajectory else {}
        for condition in shot.conditions:
            file = folder / condition.folder / f"{shot.split}.json"
            files[file].append(label | {"domain": condition.domain, "lighting": condition.lighting})
    for file, labels in files.items():
        file.parent.mkdir(exist_ok=True)
        file.write_text("[\n" + ",\n".join(map(json.dumps, labels)) + "\n]\n", encoding="utf-8")
