"""TSPLIB's tour files, and CVRPLIB's solutions. The latter count the customers from 1, in the file's order."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import InputError
from studyline.sources.routing import metrics
from studyline.sources.routing.instance import Instance, Walk, walk_of
from studyline.sources.routing.settings import PointsFormat
from studyline.sources.routing.text import numbered_lines
from studyline.sources.routing.tsplib import read_document
from studyline.sources.table_files import EXCEL_SUFFIXES

_ROUTE = re.compile(r"route\s*#?\s*\d+\s*:(.*)", re.IGNORECASE)
_UNKNOWN = -1


def read_solution(path: Path, instance: Instance, form: PointsFormat) -> Walk:
    """In either format, or Concorde's. It may be infeasible, which `Instance.fault_of` tells."""
    lines = [text for _, text in numbered_lines(path, form)]
    if routes := [found[1].split() for text in lines if (found := _ROUTE.match(text))]:
        return walk_of(_indices(route, instance) for route in routes)
    count, *listed = [word for text in lines for word in text.split()] or [""]
    if count == str(len(listed)):  # Concorde's
        return _indices(listed, instance)
    if not (tour := read_document(path, form).nodes("TOUR_SECTION")):
        raise InputError(f"{path.name}: expected lines such as `Route #1: 3 1 2`, or a TOUR_SECTION.")
    by_number: dict[float, int] = {number: node for node, number in enumerate(_tour_numbers(instance))}
    return np.array([by_number.get(number, _UNKNOWN) for number in tour])


def stated_cost(instance: Instance, walk: Walk) -> int | float:
    return round(instance.cost(walk)) if metrics.is_whole(instance.metric) else instance.cost(walk)


def refuse_workbook(output: Path) -> None:
    if output.suffix.lower() in (*EXCEL_SUFFIXES, ".tsv"):
        raise InputError(f"--output {output}: expected a .tour or .sol file, or for a table .csv or .parquet.")


def solution_text(instance: Instance, walk: Walk) -> str:
    cost = stated_cost(instance, walk)
    if instance.problem == "cvrp":
        routes = enumerate(instance.routes(walk), 1)
        lines = [*(f"Route #{number}: {' '.join(map(str, route))}" for number, route in routes), f"Cost {cost}"]
    else:
        name, numbers = " ".join(instance.name.split()), _tour_numbers(instance)
        lines = [f"NAME : {name}.tour", f"COMMENT : Length = {cost}", "TYPE : TOUR", f"DIMENSION : {len(walk)}"]
        lines += ["TOUR_SECTION", *(str(numbers[node]) for node in walk), "-1", "EOF"]
    return "\n".join(lines) + "\n"


def solution_table(instance: Instance, walk: Walk) -> pl.DataFrame:
    """A row for each stop. `leg` is the way to it, and every route ends where it began."""
    starts = np.flatnonzero(walk == walk[0])
    route = np.searchsorted(starts, np.arange(len(walk)), "right")
    following = np.roll(walk, -1)
    stops = {"route": route, "stop": np.arange(len(walk)) - starts[route - 1] + 1, "node": instance.named(following)}
    return pl.DataFrame(stops | {"leg": instance.lengths(walk, following)})


def _indices(words: list[str], instance: Instance) -> Walk:
    digits = len(str(len(instance.coordinates)))
    return np.array([int(word) if word.isdecimal() and len(word) <= digits else _UNKNOWN for word in words], np.int64)


def _tour_numbers(instance: Instance) -> list[int]:
    """A tour file holds whole numbers, so nodes with names stand as their rows, from 1."""
    named = instance.named(range(len(instance.coordinates)))
    return named if isinstance(named[0], int) else list(range(1, len(named) + 1))
