"""TSPLIB's format (Reinelt, 1991), which CVRPLIB's files share.

vrplib does not round lengths and refuses GEO and ATT, and tsplib95 pins old versions of its dependencies.
"""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from studyline.errors import InputError, listing
from studyline.sources.routing import metrics
from studyline.sources.routing.instance import MOST_NODES, Instance, checked, depot_first, refuse_size
from studyline.sources.routing.settings import PointsFormat
from studyline.sources.routing.text import numbered_lines

_KEYWORD = re.compile(r"([A-Za-z][A-Za-z_0-9]*)[\s:=]*(.*)")
_SECTIONS = ("NODE_COORD_SECTION", "DEMAND_SECTION", "DEPOT_SECTION", "TOUR_SECTION")
_HARMLESS = ("DISPLAY_DATA_SECTION",)
_METRICS = {name: metric for metric, name in enumerate(metrics.NAMES) if metric != metrics.KILOMETRES}
_LIMITS = re.compile(r"DISTANCE|SALESMEN|VEHICLES_\w+|MAX_\w+")


class UnsupportedError(InputError):
    """A sound file, of a problem that has no geometry or has further constraints."""


@dataclass
class Document:
    """A file's keys, and the rows of words in each section with their line numbers."""

    source: str
    keys: dict[str, str] = field(default_factory=dict)
    sections: dict[str, list[tuple[int, list[str]]]] = field(default_factory=dict)

    def word(self, key: str) -> str | None:
        """si175 has its author's name after its TYPE."""
        return next(iter(self.keys.get(key, "").upper().split()), None)

    def number(self, key: str, *, whole: bool = False) -> float | None:
        if (word := self.word(key)) is None:
            return None
        if not 0 < (value := _number(word)) < math.inf or (whole and value % 1):
            raise InputError(f"{self.source}: {key}: expected a {'whole ' * whole}number above 0, found '{word[:20]}'.")
        return value

    def table(self, section: str, columns: str) -> NDArray[np.float64]:
        """Each row holds a node's number and then its values."""
        width, rows = len(columns.split()), self.sections.get(section, [])
        values = np.array([[*map(_number, words)] if len(words) == width else [math.nan] * width for _, words in rows])
        values = values.reshape(-1, width)
        wrong = ~np.isfinite(values).all(1) | (values[:, 0] != np.floor(values[:, 0])) | (np.abs(values[:, 0]) > 2**53)
        if wrong.any():
            lines = listing([line for (line, _), fault in zip(rows, wrong, strict=True) if fault])
            raise InputError(f"{self.source}, line {lines}: expected `{columns}` in {section}, with decimal points.")
        numbers, counts = np.unique(values[:, 0].astype(int), return_counts=True)
        if counts.max(initial=0) > 1:
            raise InputError(f"{self.source}: {section} lists node {listing(numbers[counts > 1].tolist())} twice.")
        return values

    def nodes(self, section: str) -> list[float]:
        """Those before the -1 that ends a list."""
        found = [_number(word) for _, words in self.sections.get(section, []) for word in words]
        return found[: found.index(-1)] if -1 in found else found


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan


def read_document(path: Path, form: PointsFormat) -> Document:
    """It stops at a section that cannot be honoured, such as a matrix, which may be huge."""
    document, rows = Document(path.name), None
    for line, text in numbered_lines(path, form):
        if keyword := _KEYWORD.match(text):
            key, value = keyword[1].upper(), keyword[2]
            if key == "EOF":
                break
            if not key.endswith("_SECTION"):
                document.keys.setdefault(key, value.strip('"'))
                continue
            rows = document.sections.setdefault(key, [])
            if key not in _SECTIONS + _HARMLESS:
                break
            text = value
        if rows is not None and text and not text.startswith("#"):
            rows.append((line, text.split()))
            if len(rows) > MOST_NODES + 1:
                raise InputError(f"{path.name}: expected 2 to {MOST_NODES:,} nodes, found more.")
    return document


def read_tsplib(path: Path, form: PointsFormat, name: str) -> Instance:
    document, source = read_document(path, form), path.name
    metric = _metric(document)
    table = document.table("NODE_COORD_SECTION", "node x y")
    if (stated := document.number("DIMENSION", whole=True)) not in (None, len(table)):
        raise InputError(
            f"{source}: DIMENSION is {stated:,.0f}, but {len(table):,} nodes have coordinates. It may be cut off."
        )
    refuse_size(len(table), source)
    table = table[table[:, 0].argsort()]
    numbers, coordinates = table[:, 0].astype(int), table[:, 1:]
    has_demands = "DEMAND_SECTION" in document.sections
    if has_demands and document.word("TYPE") == "TSP":
        raise InputError(f"{source}: its TYPE is TSP, but it has demands. Write CVRP, or remove DEMAND_SECTION.")
    if not has_demands and document.word("TYPE") in (None, "TSP"):
        if form.capacity or form.depot:
            raise InputError(f"{source}: a capacity or depot was given, but this is a TSP. Leave it out.")
        return checked(Instance(name, coordinates, metric, numbers=numbers.tolist()), source)

    demands = document.table("DEMAND_SECTION", "node demand")
    if odd := np.setxor1d(numbers, demands[:, 0].astype(int)).tolist():
        raise InputError(f"{source}, node {listing(odd)}: expected both coordinates and a demand. It may be cut off.")
    if not (capacity := form.capacity or document.number("CAPACITY")):
        raise InputError(f"{source}: there is no CAPACITY. Add one.")
    depots = [_number(form.depot)] if form.depot else document.nodes("DEPOT_SECTION") or [numbers[0]]
    if len(depots) > 1 or depots[0] not in numbers:
        raise InputError(f"{source}: expected the number of one node as the depot. Several depots are not supported.")
    order = depot_first(len(numbers), int(np.searchsorted(numbers, depots[0])))
    vehicles = int(document.number("VEHICLES", whole=True) or 0) or None
    loads = demands[demands[:, 0].argsort(), 1][order]
    instance = Instance(name, coordinates[order], metric, loads, capacity, vehicles, numbers[order].tolist())
    return checked(instance, source)


def _metric(document: Document) -> int:
    """Refuses what would be solved as another problem than the file's."""
    source, kind, weights = document.source, document.word("TYPE"), document.word("EDGE_WEIGHT_TYPE")
    if weights == "EXPLICIT" or "EDGE_WEIGHT_SECTION" in document.sections:
        raise UnsupportedError(
            f"{source}: its distances are an EXPLICIT matrix, so it has no geometry. EDISCO needs coordinates from "
            "which they follow. For a matrix, use a solver such as PyVRP or LKH."
        )
    if kind not in (None, "TSP", "CVRP", "VRP"):
        raise UnsupportedError(f"{source}: expected the TYPE TSP or CVRP, found {kind:.20}.")
    extras = [name for name in document.sections if name not in _SECTIONS + _HARMLESS]
    extras += [key for key in document.keys if _LIMITS.fullmatch(key) and _number(document.word(key) or "0")]
    if extras:
        raise UnsupportedError(
            f"{source}: its {extras[0]:.60} cannot be honoured. Remove it to solve the plain problem."
        )
    if "NODE_COORD_SECTION" not in document.sections:
        raise InputError(
            f"{source}: there is no NODE_COORD_SECTION, so it has no geometry. Expected a TSPLIB or CVRPLIB file with "
            "coordinates, or a table with the columns x and y."
        )
    if weights not in _METRICS:
        found = f"{weights:.20}" if weights else "none"
        raise UnsupportedError(f"{source}: expected an EDGE_WEIGHT_TYPE of {', '.join(_METRICS)}, found {found}.")
    return _METRICS[weights]
