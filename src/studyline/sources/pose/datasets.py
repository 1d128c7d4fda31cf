"""A folder of labelled images, in whichever layout it has."""

import posixpath
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing, rows_phrase
from studyline.sources.pose import eclipse
from studyline.sources.pose.camera import SPEED_CAMERA, SPEED_PLUS_CAMERA, Camera
from studyline.sources.pose.keypoints import TANGO, read_keypoints
from studyline.sources.pose.labels import UNLABELLED, has_pose
from studyline.sources.pose.manifest import read_manifest
from studyline.sources.pose.poses import QUATERNION, Array, norm
from studyline.sources.pose.settings import PoseFolder
from studyline.sources.pose.speed import SIMULATION_FILE, read_shirt, read_speed, read_speed_plus
from studyline.sources.table import ROW

MANIFEST, _USUAL_CAMERA, _ONLY_DOMAIN = "manifest", "camera", "images"
_FAMILY = {"SPEED": read_speed, "SPEED+": read_speed_plus, "SHIRT": read_shirt, "ECLIPSE": eclipse.read_eclipse}
_PUBLISHED_CAMERAS = {"SPEED": SPEED_CAMERA, "SPEED+": SPEED_PLUS_CAMERA}
_CAMERA_SUFFIXES = (".json", ".yaml", ".yml")
_ALIKE = 0.999  # the cosine of half of 5°


@dataclass(frozen=True)
class PoseData:
    layout: str
    frames: pl.DataFrame
    """As in `labels.SCHEMA`. A manifest may leave `split` open, and `trajectory` is null for a lone image."""
    cameras: dict[str, Camera]
    """By the values in the column `camera`. One that the folder does not describe is left out."""
    keypoints: Array | None
    simulated: bool
    assumed: dict[str, str]
    """By the key that would give it, each published value that stands in for a file."""


def read_pose_data(source: PoseFolder) -> PoseData:
    root = source.path
    if not root.is_dir():
        raise InputError(f"{root}: expected a folder. Give the one that holds the images, and name the `manifest`.")
    if manifest := source.manifest or next((file.name for file in _named(root, MANIFEST, ".json")), None):
        layout, frames = MANIFEST, _manifest_frames(source, manifest)
    else:
        layout, frames = _family_frames(source)
    in_order = pl.int_range(1, pl.len() + 1).over("domain", "trajectory", "lighting").cast(pl.String)
    frames = frames.with_columns(
        domain := pl.col("domain").fill_null(_ONLY_DOMAIN),
        pl.col("lighting").fill_null(domain),
        pl.col("camera").fill_null(_USUAL_CAMERA),
        split=pl.when(has_pose()).then("split").otherwise(pl.lit(UNLABELLED)),
    )
    if frames["frame"].is_null().all():
        frames = frames.with_columns(frame=pl.when(pl.col("trajectory").is_not_null()).then(in_order))
    frames = frames.with_columns(
        pl.col("trajectory").fill_null(pl.when(_is_replayed()).then("frame " + pl.col("frame")))
    )
    simulated = any((folder / SIMULATION_FILE).is_file() for folder in (root, root.parent))
    cameras = _cameras(source, layout, frames["camera"].unique().sort().to_list(), Path(manifest or "").parent)
    keypoints = _keypoints(source, layout)
    assumed = {"keypoints": "Tango's"} if keypoints is TANGO else {}
    if any(camera is SPEED_PLUS_CAMERA for camera in cameras.values()):  # SPEED has no camera file to lack
        assumed["camera"] = "SPEED+'s"
    return PoseData(layout, frames, cameras, keypoints, simulated, assumed)


def _is_replayed() -> pl.Expr:
    """Whether a domain's `frame` names a pose under several lightings, and does not merely count its images."""
    unit, moment = [pl.col(name) / norm(QUATERNION) for name in QUATERNION], ("domain", "frame")
    alike = pl.sum_horizontal(part * part.first().over(moment) for part in unit).abs() > _ALIKE
    again = pl.col("frame").is_not_null() & has_pose() & (pl.col("lighting") != pl.col("lighting").first().over(moment))
    return alike.filter(again).mean().over("domain") > 0.5


def _manifest_frames(source: PoseFolder, manifest: str) -> pl.DataFrame:
    """An image's path starts at the manifest's folder or, failing that, at the data set's or its trajectory's."""
    root, frames = source.path, read_manifest(source.path / manifest, source)
    first, near = frames.row(0, named=True), Path(manifest).parent.as_posix()
    starts = {near: pl.lit(near), ".": pl.lit("."), first["trajectory"] or ".": pl.col("trajectory").fill_null(".")}
    start = next(
        (start for folder, start in starts.items() if (root / folder / first["image"]).is_file()), starts[near]
    )
    inside = [_inside(root, posixpath.join(*parts)) for parts in frames.select(start, "image").iter_rows()]
    frames = frames.with_columns(image=pl.Series(inside, dtype=pl.String))
    if outside := frames.filter(pl.col("image").is_null())[ROW].to_list():
        raise InputError(
            f"{manifest}, {rows_phrase(outside)}: expected an image inside {root.name}, since only that folder is "
            "watched for changes. Set `path` to one that holds them all, and `manifest` to its place there."
        )
    return frames


def _inside(root: Path, image: str) -> str | None:
    whole = Path(posixpath.normpath(root / image))
    return whole.relative_to(root).as_posix() if whole.is_relative_to(root) else None


def _family_frames(source: PoseFolder) -> tuple[str, pl.DataFrame]:
    for layout, read in _FAMILY.items():
        if parts := read(source.path, source):
            return layout, pl.concat(parts)
    inner = [each.parent.name for each in sorted(source.path.glob("*/camera.json"))]
    raise InputError(
        f"{source.path}: expected ECLIPSE, SPEED, SPEED+ or SHIRT as they are unpacked, or a table called manifest. "
        + (f"Did you mean its folder {inner[0]}?" if inner else "If the table has another name, set `manifest`.")
    )


def _cameras(source: PoseFolder, layout: str, names: list[str], near: Path) -> dict[str, Camera]:
    """A name is that of a file. If there is only one, it may instead stand for the data set's camera."""
    folders = source.path / near, source.path

    def file_of(name: str) -> Path | None:
        files = (folder / f"{name}{suffix}" for folder in folders for suffix in ("", *_CAMERA_SUFFIXES))
        return next((file for file in files if file.is_file()), None)

    if len(names) == 1:
        file = source.camera or file_of(names[0]) or file_of(_USUAL_CAMERA)
        size = eclipse.IMAGE_SIZE if layout == "ECLIPSE" else None
        camera = Camera.read(file, size) if file else _PUBLISHED_CAMERAS.get(layout)
        return {names[0]: camera} if camera else {}
    files = {name: file_of(name) for name in names}
    if unknown := [name for name, file in files.items() if not file]:
        raise InputError(f"{source.path}: no file for the camera {listing(unknown)}. Add {unknown[0]}.json.")
    return {name: Camera.read(file) for name, file in files.items() if file}


def _keypoints(source: PoseFolder, layout: str) -> Array | None:
    own = list(source.path.glob(eclipse.KEYPOINTS)) if layout == "ECLIPSE" else []
    if file := source.keypoints or next(iter(own or _named(source.path, "keypoints")), None):
        return read_keypoints(file, source.model_copy(update={"sheet": None}))
    return None if layout in (MANIFEST, "ECLIPSE") else TANGO


def _named(root: Path, stem: str, *others: str) -> list[Path]:
    """Files with the `others` suffixes do not count. Every asset's folder has a manifest.json of its own."""
    found = [each for each in sorted(root.iterdir()) if each.is_file() and each.name.lower().split(".")[0] == stem]
    if len(found := [each for each in found if each.suffix not in (".dvc", *others)]) > 1:
        raise InputError(f"{root}: it has {listing([each.name for each in found])}. Choose one with `{stem}`.")
    return found
