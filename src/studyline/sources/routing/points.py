"""An instance from a table with a row for each node."""

import re
from collections import Counter
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from studyline.errors import InputError, listing, rows_phrase
from studyline.sources.frames import TableLike, as_table
from studyline.sources.routing import metrics
from studyline.sources.routing.instance import Instance, checked, depot_first, refuse_size
from studyline.sources.routing.settings import PointsFormat
from studyline.sources.routing.text import numbered_lines
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import EXCEL_SUFFIXES, PARQUET_SUFFIXES

_PLANE = (("x", "x_coord", "x_coordinate"), ("y", "y_coord", "y_coordinate"))
_GLOBE = (("latitude", "lat"), ("longitude", "lon", "lng", "long"))
_ID = ("id", "node", "node_id", "customer", "customer_id", "city", "city_id", "stop", "stop_id", "name")
_DEMAND, _CAPACITY = ("demand", "demands"), ("capacity",)
_KNOWN = [name for names in (*_PLANE, *_GLOBE, _ID, _DEMAND, _CAPACITY) for name in names]
_MOST_BYTES = 50_000_000
_BARE = re.compile(r"[-+.,;\s\deE]*\d[.,;]?")


def read_points(source: TableLike, form: PointsFormat, name: str) -> Instance:
    """`x, y` or `latitude, longitude`, with any `id`, and for a CVRP `demand`."""
    if isinstance(source, Path) and source.is_file() and source.stat().st_size > _MOST_BYTES:
        raise InputError(f"{source.name}: more than {_MOST_BYTES // 10**6} MB. Keep the columns that are needed.")
    table = _headerless(source, form) or as_table(source, form, _KNOWN)
    if table.has("z"):
        raise InputError(f"{table.name}: column 'z': only two dimensions are supported. Remove it to ignore it.")
    axes, metric = _axes(table)
    identifier, demand, capacity = (_first(table, names) for names in (_ID, _DEMAND, _CAPACITY))
    rows = table.select(identifiers=identifier, numbers=[*axes, *demand, *capacity])
    refuse_size(rows.height, table.name)
    _refuse_gaps(table, rows, [*identifier, *axes])
    names = rows[identifier[0]].to_list() if identifier else [str(row + 1) for row in range(rows.height)]
    if twice := [each for each, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table.name}: {listing(twice)} stands twice in '{identifier[0]}'. Give each node its own.")
    coordinates, numbers = np.array(rows.select(axes), float, order="C"), _as_numbers(names)
    if not demand:
        if form.capacity or form.depot or capacity:
            raise InputError(f"{table.name}: a capacity or depot was given, but there is no column 'demand'. Add one.")
        return checked(Instance(name, coordinates, metric, numbers=numbers), table.name)

    if form.depot is not None and form.depot not in names:
        raise InputError(f"{table.name}: no node is called '{form.depot}'. Give the depot's id.")
    order = depot_first(rows.height, row := 0 if form.depot is None else names.index(form.depot))
    stated = rows[capacity[0]].drop_nulls().unique().to_list() if capacity else []
    if not form.capacity and len(stated) != 1:
        raise InputError(f"{table.name}: it has demands, so give the one capacity that every vehicle has: --capacity.")
    _refuse_gaps(table, rows[order[1:]], demand)
    loads, limit = rows[demand[0]].fill_null(0).to_numpy()[order], form.capacity or stated[0]
    instance = Instance(name, coordinates[order], metric, loads, limit, None, [numbers[each] for each in order], row)
    return checked(instance, table.name)


def _headerless(source: TableLike, form: PointsFormat) -> Table | None:
    """Rows of `x y`, as numpy saves them, or of `id x y` with the nodes in order."""
    if not isinstance(source, Path) or source.suffix.lower() in (*EXCEL_SUFFIXES, *PARQUET_SUFFIXES):
        return None
    lines = dict(takewhile(lambda line: _BARE.fullmatch(line[1]), numbered_lines(source, form)))
    if not lines:
        return None
    first = next(iter(lines.values()))
    separator = next((mark for mark in ";\t," if mark in first), None)
    cells = [[cell.strip() for cell in text.split(separator)] for _, text in numbered_lines(source, form)]
    counted = [row[0] for row in cells] in ([str(node + start) for node in range(len(cells))] for start in (0, 1))
    header = ["id"] * (counted and len(cells[0]) == 3) + ["x", "y"]
    if len(lines) < len(cells) or {len(row) for row in cells} != {len(header)}:
        return None
    frame = pl.DataFrame(cells, header, orient="row")
    return Table(source.name, header, frame, pl.Series(list(lines)), form, comma_locale=separator == ";")


def _first(table: Table, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if table.has(name)][:1]


def _axes(table: Table) -> tuple[list[str], int]:
    for (across, along), metric in ((_PLANE, metrics.EXACT), (_GLOBE, metrics.KILOMETRES)):
        if len(axes := _first(table, across) + _first(table, along)) == 2:
            return axes, metric
    raise InputError(
        f"{table.name}: expected a header with the columns x and y, or latitude and longitude. A table of distances "
        "has no geometry, and cannot be solved."
    )


def _refuse_gaps(table: Table, rows: pl.DataFrame, columns: list[str]) -> None:
    gaps = {name: rows[ROW].filter(rows[name].is_null()).to_list() for name in columns}
    if faults := [
        f"{table.name}, {rows_phrase(where)}, column '{name}': expected a value. Fill it in, or delete the row."
        for name, where in gaps.items()
        if where
    ]:
        raise InputError(*faults)


def _as_numbers(names: list[str]) -> list[Any]:
    """If nothing is lost by it, as it would be of 007."""
    whole = all(name.isascii() and name.isdigit() and len(name) < 16 and str(int(name)) == name for name in names)
    return [int(name) for name in names] if whole else names
