"""Predicted poses, and which label each one answers."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing, rows_phrase
from studyline.exports import unescaped
from studyline.sources.frames import TableLike, as_table
from studyline.sources.pose.labels import as_frames
from studyline.sources.pose.manifest import IMAGE_COLUMNS
from studyline.sources.pose.poses import POSE, QUATERNION, norm
from studyline.sources.pose.settings import LabelFormat
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import read_header, reading

FILENAME = "filename"
_NUMBER = re.compile(r"[+-]?([\d.]+(e[+-]?\d+)?|nan|inf)|", re.IGNORECASE)


def read_predictions(predictions: TableLike, form: LabelFormat) -> pl.DataFrame:
    """As frames. A pose that is incomplete, or whose quaternion is zero, becomes null."""
    table = _challenge_table(predictions, form) or as_table(predictions, form, [FILENAME, *POSE])
    name = table.first_of((FILENAME, *IMAGE_COLUMNS)) or FILENAME
    rows = table.select(texts=[name], labels=["domain"] * table.has("domain"), numbers=POSE, restricted=False)
    if nameless := rows.filter(pl.col(name).is_null())[ROW].to_list():
        raise InputError(f"{table.name}, {rows_phrase(nameless)}: expected a {FILENAME}. Add it, or delete the row.")
    frames = as_frames(rows.with_columns(image=unescaped(pl.col(name))), table.name, form)
    whole = pl.all_horizontal(pl.col(POSE).is_not_null()) & (norm(QUATERNION) > 0)
    return frames.with_columns(pl.when(whole).then(pl.col(POSE)))


def _challenge_table(predictions: TableLike, form: LabelFormat) -> Table | None:
    """Submissions to the SPEED challenges have the same eight columns, and no header."""
    if not isinstance(predictions, Path | str) or (file := Path(predictions)).suffix.lower() not in (".csv", ".txt"):
        return None
    first = read_header(file, form, [FILENAME, *POSE])
    if len(first) != 1 + len(POSE) or not all(map(_NUMBER.fullmatch, first[1:])):
        return None
    with reading(file):
        cells = pl.read_csv(file, has_header=False, infer_schema=False, glob=False)
    if cells.width != len(first):
        raise InputError(f"{file.name}: expected a header. Add the row {FILENAME}, {', '.join(POSE)}.")
    return Table.from_frame(cells.rename(dict(zip(cells.columns, [FILENAME, *POSE], strict=True))), file.name, form)


def elsewhere(predicted: pl.DataFrame, own: set[str], others: set[str]) -> pl.Series:
    """The folder among `others` that each prediction is for, going by the nearest one that it names, or its domain."""
    nearest = (
        next((name for name in [*reversed(image.lower().split("/")[:-1]), domain] if name in own or name in others), "")
        for image, domain in predicted.select("image", "domain").iter_rows()
    )
    return pl.Series([name if name in others else None for name in nearest], dtype=pl.String)


def match(predicted: pl.DataFrame, images: Sequence[str], prefixes: Sequence[str] | None = None) -> list[int | None]:
    """For each prediction, the place of its image among these. Either path may be the end of the other.

    Args:
        prefixes: A further folder for each image, which a prediction may name before its path.
    """
    whole, ends = defaultdict(list), defaultdict(list)
    for place, image in enumerate(images):
        whole[image].append(place)
        for end in _ends(f"{prefixes[place]}/{image}" if prefixes else image):
            ends[end].append(place)

    def candidates(name: str) -> list[int]:
        return whole.get(name) or ends.get(name) or next(filter(None, map(whole.get, _ends(name))), [])

    found = [candidates(name) for name in predicted["image"]]
    if doubtful := [(name, places) for name, places in zip(predicted["image"], found, strict=True) if len(places) > 1]:
        name, places = doubtful[0]
        raise InputError(
            f"{predicted['source'][0]}: {name} could be {listing([images[place] for place in places], 3)}. Write each "
            f"{FILENAME} with its folders, or give each domain's predictions apart."
        )
    return [places[0] if places else None for places in found]


def _ends(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]
