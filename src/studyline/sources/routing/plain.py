"""Coordinates as programs dump them: without a header, with one in a comment, or separated by spaces."""

import re
from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing
from studyline.sources.routing.settings import PointsFormat
from studyline.sources.routing.text import numbered_lines
from studyline.sources.table import Table

_NUMBERS = re.compile(r"[-+.,;\s\deE]*\d[.,;]?")
_NAMES = re.compile(r"(?i)(#.*|[\w ]*)\b(x\W+y|lat\w*\W+l\w+)\b[\w\s,;]*")


def plain_table(path: Path, form: PointsFormat) -> Table | None:
    """None if it is an ordinary table. Without a header, rows are `x y`, or `id x y` with the nodes in order."""
    first = next((text for _, text in numbered_lines(path, form)), "")
    named = len(first) < 200 and _NAMES.fullmatch(first) and (first[0] == "#" or not set(first) & set(",;\t"))
    if not named and not _NUMBERS.fullmatch(first):
        return None
    lines = [(number, text) for number, text in numbered_lines(path, form) if text.upper() != "EOF"]
    lines = lines[bool(named or first == str(len(lines) - 1)) :]  # a count may stand in place of a header
    if not lines or not _NUMBERS.fullmatch(lines[0][1]):
        return None
    separator = next((mark for mark in ";\t," if mark in lines[0][1]), None)
    cells = [[cell.strip() for cell in text.split(separator)] for _, text in lines]
    if not (header := re.findall(r"\w+", first) if named else _guessed_header(cells, path)):
        return None
    if odd := [number for (number, _), row in zip(lines, cells, strict=True) if len(row) != len(header)]:
        raise InputError(f"{path.name}, line {listing(odd)}: expected `{' '.join(header)}`. Correct it, or delete it.")
    frame = pl.DataFrame(cells, [str(place) for place in range(len(header))], orient="row")
    return Table(path.name, header, frame, pl.Series([number for number, _ in lines]), form, separator == ";")


def _guessed_header(cells: list[list[str]], path: Path) -> list[str]:
    """It rewrites ids that were saved as floats."""
    if cells[0] == ["0", "1"] and any("." in cell for row in cells[1:3] for cell in row):
        raise InputError(f"{path.name}: its first row, 0 and 1, may be a point or a header. Put x,y above the points.")
    if len(cells[0]) != 3:
        return ["x", "y"] * (len(cells[0]) == 2)
    ids = pl.Series([row[0] for row in cells]).cast(pl.Float64, strict=False).to_list()
    if ids not in (list(range(len(ids))), list(range(1, len(ids) + 1))):
        return []
    for row, number in zip(cells, ids, strict=True):
        row[0] = str(int(number))
    return ["id", "x", "y"]
