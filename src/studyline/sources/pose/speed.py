"""SPEED, SPEED+ and SHIRT, as they are unpacked. Their labels are JSON lists, one entry for each image."""

import math
from pathlib import Path
from typing import Any

import polars as pl

from studyline.errors import InputError, listing
from studyline.sources.documents import read_json
from studyline.sources.pose.labels import DESCRIPTIONS, SCHEMA, TEST, TRAIN, VALIDATION, as_frames
from studyline.sources.pose.poses import POSE
from studyline.sources.pose.settings import SYNTHETIC, LabelFormat
from studyline.sources.table import ROW, fold_label

QUATERNION_KEY, POSITION_KEY = "q_vbs2tango_true", "r_Vo2To_vbs_true"
SIMULATION_FILE = "simulated.json"
"""The renderer leaves it, so that its images are called simulated wherever they are copied."""
_SPEED_PARTS = {
    "train": (SYNTHETIC, TRAIN),
    "test": (SYNTHETIC, TEST),
    "real": ("real", TEST),
    "real_test": ("real", TEST),
}
_SHIRT_DOMAINS = ("lightbox", SYNTHETIC)
_PUBLISHED_FOLDERS = ({SYNTHETIC, "lightbox", "sunlamp"}, {"roe1", "roe2"})


def read_label_list(file: Path, source: str, form: LabelFormat) -> pl.DataFrame:
    """An entry may also have any of `DESCRIPTIONS`. One without a pose is unlabelled."""
    entries = read_json(file)
    if not isinstance(entries, list) or not entries:
        raise InputError(
            f"{source}: expected a list of labels, each with filename, {QUATERNION_KEY} and {POSITION_KEY}."
        )
    rows = [_row(entry) for entry in entries]
    if faulty := [number for number, row in enumerate(rows, start=1) if row is None]:
        raise InputError(
            f"{source}, entry {listing(faulty)}: expected a filename, four numbers in {QUATERNION_KEY} (q_vbs2tango in "
            f"SPEED, q_xyzw in ECLIPSE) and three in {POSITION_KEY} (r_xyz). Correct it, or give the filename alone."
        )
    labels = pl.DataFrame(rows, {name: SCHEMA[name] for name in ("image", *POSE, *DESCRIPTIONS)}, orient="row")
    labels = labels.with_row_index(ROW, 1).with_columns(fold_label(pl.col(DESCRIPTIONS)))
    return as_frames(labels, source, form)


def _row(entry: Any) -> list[Any] | None:
    given = {key.lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    quaternion, position = given.get(QUATERNION_KEY, given.get("q_vbs2tango")), given.get(POSITION_KEY.lower())
    if "q_xyzw" in given:  # ECLIPSE's, with the scalar last
        last = given["q_xyzw"]
        quaternion, position = [*last[-1:], *last[:-1]] if isinstance(last, list) else last, given.get("r_xyz")
    described = [None if given.get(name) is None else str(given[name]) for name in DESCRIPTIONS]
    if not isinstance(name := given.get("filename"), str):
        return None
    if not quaternion and not position:
        return [name, *[None] * len(POSE), *described]
    try:
        pose = [float(each) for each in (*quaternion, *position)]  # type: ignore[misc]
    except (TypeError, ValueError):
        return None
    sound = isinstance(quaternion, list) and len(quaternion) == 4 and len(pose) == 7 and all(map(math.isfinite, pose))
    return [name, *pose, *described] if sound else None


def read_speed(root: Path, form: LabelFormat) -> list[pl.DataFrame]:
    """`<part>.json` beside `images/<part>/`. One such file alone could also be a domain of SPEED+."""
    parts = {part: placed for part, placed in _SPEED_PARTS.items() if (root / f"{part}.json").is_file()}
    pictured = [part for part in parts if (root / "images" / part).is_dir()]
    bare = not (root / "images").exists() and (len(parts) > 1 or "real" in parts)
    return [
        placed(root, root / f"{part}.json", f"images/{part}", form, domain=domain, split=split)
        for part, (domain, split) in parts.items()
        if bare or part in pictured
    ]


def read_speed_plus(root: Path, form: LabelFormat) -> list[pl.DataFrame]:
    """`<domain>/<split>.json` beside `<domain>/images/`."""
    parts = []
    for folder in sorted(each for each in root.iterdir() if each.is_dir()):
        files = {split: file for split in (TRAIN, VALIDATION, TEST) if (file := folder / f"{split}.json").is_file()}
        if VALIDATION in files and TEST not in files and (TRAIN in files or folder.name.lower() == SYNTHETIC):
            files[TEST] = files.pop(VALIDATION)  # published synthetic scores are on this part
        parts += [
            placed(root, file, f"{folder.name}/images", form, domain=folder.name.lower(), split=split)
            for split, file in files.items()
        ]
    return parts


def read_shirt(root: Path, form: LabelFormat) -> list[pl.DataFrame]:
    """`<trajectory>/<trajectory>.json` labels the images in every `<trajectory>/<domain>/images/`."""
    return [
        placed(
            root,
            file,
            f"{trajectory.name}/{domain}/images",
            form,
            domain=domain.lower(),
            split=TEST,
            trajectory=trajectory.name,
        ).with_columns(frame=pl.col(ROW).cast(pl.String))
        for trajectory in sorted(root.iterdir())
        if (file := trajectory / f"{trajectory.name}.json").is_file()
        for domain in sorted(images.parent.name for images in trajectory.glob("*/images")) or _SHIRT_DOMAINS
    ]


def folders_around(file: Path) -> tuple[set[str], set[str]]:
    """The folder names that mark an image as this label file's, and as another's. Images' own names repeat."""
    home = file.resolve().parent
    own = {home.name.lower(), file.stem.lower()}
    others = {part for part in _SPEED_PARTS if (home / "images" / part).is_dir()}
    others |= {each.parent.name.lower() for each in home.parent.glob("*/images")}
    return own, others.union(*(names for names in _PUBLISHED_FOLDERS if names & own)) - own


def placed(root: Path, file: Path, images: str, form: LabelFormat, **defaults: str) -> pl.DataFrame:
    return read_label_list(file, file.relative_to(root).as_posix(), form).with_columns(
        *(pl.col(name).fill_null(value) for name, value in defaults.items()), image=f"{images}/" + pl.col("image")
    )
