"""An instance from a table with a row for each node."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any, cast

import numpy as np

from studyline.errors import InputError, listing
from studyline.sources.frames import TableLike, as_table
from studyline.sources.names import fold_name
from studyline.sources.routing import metrics
from studyline.sources.routing.instance import Instance, checked, depot_first, refuse_size
from studyline.sources.routing.plain import plain_table
from studyline.sources.routing.settings import PointsFormat
from studyline.sources.sizes import exceed
from studyline.sources.table import Table
from studyline.sources.table_files import EXCEL_SUFFIXES, PARQUET_SUFFIXES

_PLANE = (("x", "x_coord", "x_coordinate"), ("y", "y_coord", "y_coordinate"))
_GLOBE = (("latitude", "lat"), ("longitude", "lon", "lng", "long"))
_NAMES = ("node", "customer", "stop", "name", "city")
_KNOWN = [*(name for names in (*_PLANE, *_GLOBE, _NAMES) for name in names), "id", "demand", "capacity"]
_FURTHER = re.compile(r"z|readytime|duedate|duetime|tw(early|late|start|end)|timewindow.*|pickup")
_MOST_BYTES = 50_000_000


def read_points(source: TableLike, form: PointsFormat, name: str) -> Instance:
    """`x, y` or `latitude, longitude`, with any `id`, and for a CVRP `demand`."""
    axes, metric = _axes(table := _table(source, form))
    identifier, demand, capacity = _identifier(table), _holding(table, "demand"), _holding(table, "capacity")
    rows = table.select(identifiers=identifier, numbers=[*axes, *demand, *capacity])
    refuse_size(rows.height, table.name)
    table.refuse_blanks(rows, [*identifier, *axes])
    names = rows[identifier[0]].to_list() if identifier else [str(row + 1) for row in range(rows.height)]
    if all(re.fullmatch(r"\d+[.,]0", name) for name in names):  # as pandas saves a column that once had a gap
        names = [name[:-2] for name in names]
    if twice := [each for each, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table.name}: {listing(twice)} stands twice in '{identifier[0]}'. Give each node its own.")
    coordinates, numbers = np.array(rows.select(axes), float, order="C"), _as_numbers(names)
    if not demand:
        if form.capacity or form.depot or capacity:
            raise InputError(f"{table.name}: a capacity or depot was given, but there is no column 'demand'. Add one.")
        return checked(Instance(name, coordinates, metric, numbers=numbers), table.name)

    if form.depot is not None and form.depot not in names:
        raise InputError(f"{table.name}: no node is called '{form.depot}'. Give the depot's id.")
    order = depot_first(rows.height, 0 if form.depot is None else names.index(form.depot))
    stated = rows[capacity[0]].drop_nulls().unique().to_list() if capacity else []
    if not form.capacity and len(stated) != 1:
        raise InputError(f"{table.name}: it has demands, so give the one capacity that every vehicle has: --capacity.")
    table.refuse_blanks(rows[order[1:]], demand)
    loads, limit = rows[demand[0]].fill_null(0).to_numpy()[order], form.capacity or stated[0]
    instance = Instance(name, coordinates[order], metric, loads, limit, None, [numbers[each] for each in order])
    return checked(instance, table.name)


def _table(source: TableLike, form: PointsFormat) -> Table:
    if isinstance(source, Path) and exceed([source], _MOST_BYTES):
        raise InputError(f"{source.name}: more than {_MOST_BYTES // 10**6} MB. Keep the columns that are needed.")
    is_text = isinstance(source, Path) and source.suffix.lower() not in (*EXCEL_SUFFIXES, *PARQUET_SUFFIXES)
    table = (plain_table(cast(Path, source), form) if is_text else None) or as_table(source, form, _KNOWN)
    if further := [name for name in table.columns if _FURTHER.fullmatch(fold_name(name))]:
        raise InputError(
            f"{table.name}: column '{further[0]}' cannot be honoured. Remove it to solve the plain problem."
        )
    return table


def _holding(table: Table, word: str) -> list[str]:
    """The column of that name, or else the only one such as `Demand (kg)`."""
    if len(found := _first(table, (word,)) or [name for name in table.columns if word in fold_name(name)]) > 1:
        raise InputError(f"{table.name}: {listing(found)} could each be the {word}. Call the right one '{word}'.")
    return found


def _identifier(table: Table) -> list[str]:
    """The first likely column that tells the rows apart. One called `id` has to."""
    likely = [*(name for name in table.columns if re.search(r"(?i:(\b|_)id)$|[a-z]I[Dd]$", name)), *_NAMES]
    distinct = (name for name in likely if table.has(name) and table.select(texts=[name])[name].is_unique().all())
    return _first(table, ("id",)) or list(islice(distinct, 1))


def _first(table: Table, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if table.has(name)][:1]


def _axes(table: Table) -> tuple[list[str], int]:
    for (across, along), metric in ((_GLOBE, metrics.KILOMETRES), (_PLANE, metrics.EXACT)):
        if len(axes := _first(table, across) + _first(table, along)) == 2:
            return axes, metric
    raise InputError(
        f"{table.name}: expected a header with the columns x and y, or latitude and longitude. A table of distances "
        "has no geometry, and cannot be solved."
    )


def _as_numbers(names: list[str]) -> list[Any]:
    """If nothing is lost by it, as it would be of 007."""
    whole = all(name.isascii() and name.isdigit() and len(name) < 16 and str(int(name)) == name for name in names)
    return [int(name) for name in names] if whole else names
