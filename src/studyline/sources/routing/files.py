"""One door for an instance's file, a folder of them, or a set with an instance on each line."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from studyline.errors import InputError
from studyline.hashing import files_under
from studyline.sources.routing.instance import Instance, Walk, checked
from studyline.sources.routing.points import read_points
from studyline.sources.routing.settings import PointsFormat
from studyline.sources.routing.solutions import read_solution
from studyline.sources.routing.text import numbered_lines
from studyline.sources.routing.tsplib import read_tsplib
from studyline.sources.table_files import TABLE_SUFFIXES

_LIBRARY = (".tsp", ".vrp", ".atsp", ".hcp", ".sop")
_SOLUTIONS = (".tour", ".sol")
_LIBRARY_LINE = re.compile(r"(DIMENSION|EDGE_WEIGHT_TYPE)\s*:|\w+_SECTION", re.IGNORECASE)
_OUTPUT = re.compile(r"\soutput\s")
_LOOKED_AT = 50


def read_instance(path: Path, form: PointsFormat) -> Instance:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Give a TSPLIB or CVRPLIB file, or a table of coordinates.")
    if is_line_set(path, form):
        if len(found := list(islice(read_lines(path, form), 2))) > 1:
            raise InputError(f"{path.name}: it holds many instances. Give one, or make it a pipeline's test set.")
        return found[0][0]
    is_library = _suffix(path) in _LIBRARY or any(map(_LIBRARY_LINE.match, _opening(path, form)))
    return (read_tsplib if is_library else read_points)(path, form, name_of(path))


def is_line_set(path: Path, form: PointsFormat) -> bool:
    return path.is_file() and any(_OUTPUT.search(line) and not line[0].isalpha() for line in _opening(path, form, 1))


def read_lines(path: Path, form: PointsFormat) -> Iterator[tuple[Instance, Walk]]:
    """`x1 y1 x2 y2 ... output 1 5 ... 1`, as Vinyals, Joshi and others publish their sets."""
    for number, line in numbered_lines(path, form, of_many=True):
        source = f"{path.name}, line {number}"
        try:
            points, tour = _OUTPUT.split(line)
            coordinates, walk = np.array(points.split(), float).reshape(-1, 2), np.array(tour.split(), np.int64) - 1
        except (ValueError, OverflowError):
            raise InputError(f"{source}: expected pairs of coordinates, `output`, and a tour.") from None
        yield checked(Instance(str(number), coordinates), source), walk[:-1] if walk[0] == walk[-1] else walk


class Folder:
    """The instances' files at any depth under a path, and the solutions that share their names."""

    def __init__(self, path: Path) -> None:
        files = sorted(files_under(path).values())
        self.instances = [each for each in files if _suffix(each) in _LIBRARY]
        self.instances = (
            [path] if path.is_file() else self.instances or [f for f in files if _suffix(f) in TABLE_SUFFIXES]
        )
        if not self.instances:
            raise InputError(f"{path}: expected a file, or a folder with .tsp, .vrp or .csv files.")
        self._solutions: dict[str, list[Path]] = {}
        for each in (each for each in files if _suffix(each) in _SOLUTIONS):
            self._solutions.setdefault(name_of(each).casefold(), []).append(each)

    def solution(self, file: Path, instance: Instance, form: PointsFormat) -> Walk | None:
        """One beside the file or, failing that, the only one of its name."""
        named = self._solutions.get(name_of(file).casefold(), [])
        beside = [each for each in named if each.parent == file.parent]
        return read_solution((beside or named)[0], instance, form) if beside or len(named) == 1 else None


def name_of(path: Path) -> str:
    """From the file's name, since linhp318 calls itself lin318."""
    return re.sub(r"(?i)(\.opt)?\.[a-z]\w*(\.gz)?$", "", path.name)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _opening(path: Path, form: PointsFormat, lines: int = _LOOKED_AT) -> list[str]:
    return [] if _suffix(path) in TABLE_SUFFIXES else [text for _, text in islice(numbered_lines(path, form), lines)]
