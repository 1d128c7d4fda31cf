"""The row with the most or the least of something. No judge of one item at a time can find it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import polars as pl

from studyline.errors import InputError
from studyline.sources.names import MONTHS
from studyline.sources.settings import Notation
from studyline.sources.table import ROW, Table
from studyline.studies.edma.data.items import Item
from studyline.studies.edma.method.criteria import Comparison
from studyline.studies.edma.method.model import View
from studyline.studies.edma.method.words import stems

_YEAR = re.compile(r"(?<![\d,.])(1\d{3}|20\d\d)(?![\d,]\d)")
_NUMERIC_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*")
_SCALES = {"thousand": 1e3, "k": 1e3, "million": 1e6, "M": 1e6, "billion": 1e9, "bn": 1e9, "B": 1e9, "K": 1e3}
_AMOUNT = re.compile(
    rf"(?P<sign>[-−+]?)(?P<currency>[A-Z]{{0,3}} ?[$€£¥]?) ?(?P<number>[-−+]?\d(?:[\d.,'’ ]*\d)?(?:[eE][-+]?\d+)?)"
    rf" ?(?:(?P<scale>{'|'.join(_SCALES)})\b)? ?(?P<unit>[^\d(\[]*)(?:[(\[].*)?"
)
_SUMMARY = re.compile(r"(?:grand |sub)?totals?:?|sum|mean|average", re.IGNORECASE)
_LEAST_SHARE = 0.7  # of a column's cells that must be read, or else its extreme may be among the others
_Cells = dict[int, str]


def compared(view: View, items: Sequence[Item], comparison: Comparison | None, notation: Notation) -> View:
    """The view itself, unless it is a table's, just one column fits the comparison, and that can be read one way."""
    if not comparison or view.modality != "table" or len(view.matches) < 2:
        return view
    is_time, matches = comparison.extreme in ("latest", "earliest"), set(view.matches)
    found: dict[int, list[tuple[str, dict[int, float]]]] = defaultdict(list)
    for (_, column), cells in _columns(items).items():
        fit, is_age = len(stems(column) & stems(comparison.of)), is_time and stems(column) == {"age"}
        if not (own := matches & cells.keys()) or not (fit or (is_time and not is_age)):
            continue
        values = _moments(cells, notation) if is_time and not is_age else _amounts(cells, notation)
        sign = (1 if comparison.extreme in ("highest", "latest") else -1) * (-1 if is_age else 1)
        if len(read := {place: sign * values[place] for place in own if place in values}) >= max(
            2, _LEAST_SHARE * len(own)
        ):
            found[fit].append((column, read))
    if not found or len(best := found[max(found)]) > 1:
        return view
    ((column, read),) = best
    extreme = max(read.values())
    kept = {place for place, value in read.items() if value == extreme}
    return view.narrowed(kept, "comparison", "table", f"the {comparison.extreme} by {column}")


def _columns(items: Sequence[Item]) -> dict[tuple[str, str], _Cells]:
    """Whole, since one cell may settle how the others are written, but without any row of totals."""
    columns: dict[tuple[str, str], _Cells] = defaultdict(dict)
    for place, item in enumerate(items):
        if item.cells and not _SUMMARY.fullmatch(item.cells[0][1]):
            for column, cell in item.cells:
                columns[item.title, column][place] = cell
    return columns


def _amounts(cells: _Cells, notation: Notation) -> dict[int, float]:
    """None if the units differ, or a cell with a digit is no amount."""
    parts = {place: found for place, cell in cells.items() if (found := _AMOUNT.fullmatch(cell))}
    units = {(each["currency"].strip(), each["unit"].strip(" *†").lower()) for each in parts.values()} - {("", "")}
    if len(units) > 1 or any(place not in parts and re.search(r"\d", cell) for place, cell in cells.items()):
        return {}
    numbers = _typed({place: each["sign"] + each["number"] for place, each in parts.items()}, "numbers", notation)
    return {place: value * _SCALES.get(parts[place]["scale"], 1) for place, value in numbers.items()}


def _moments(cells: _Cells, notation: Notation) -> dict[int, float]:
    """As year, month and day in one number. A date in words may lack its day or month."""
    if any(map(_NUMERIC_DATE.fullmatch, cells.values())):
        return _typed({place: cell for place, cell in cells.items() if re.search(r"\d", cell)}, "dates", notation)
    found: dict[int, float] = {}
    for place, cell in cells.items():
        if len(cell.split()) <= 6 and (year := _YEAR.search(cell)):
            month = next((at for at, name in enumerate(MONTHS, 1) if re.search(rf"\b{name}", cell.lower())), 0)
            day = int(number[1]) if month and (number := re.search(r"\b(\d\d?)(?!\d)", cell)) else 0
            found[place] = int(year[1]) * 10_000 + month * 100 + day
    return found


def _typed(cells: _Cells, kind: str, notation: Notation) -> dict[int, float]:
    """As any table's column is read. None if that is in doubt."""
    frame = pl.DataFrame({ROW: list(cells), "cell": list(cells.values())}, {ROW: pl.Int64, "cell": pl.String})
    asked: dict[str, Any] = {kind: ["cell"]}
    try:
        read = Table.from_frame(frame, form=notation).select(**asked)
    except InputError:
        return {}
    return dict(read.select(ROW, pl.col("cell").cast(pl.Float64)).iter_rows())
