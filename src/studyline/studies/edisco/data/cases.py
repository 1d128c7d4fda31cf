"""Sets of instances with their reference solutions, and the one Parquet file that holds them."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.sources.routing.instance import Instance, Walk
from studyline.sources.routing.settings import Problem

Origin = Literal["given", "PyVRP", "search"]
"""`search` marks our own solution, from which PyVRP started and which it did not shorten."""
_FILE = "instances.parquet"
_ARRAYS = {"coordinates": np.float64, "demands": np.float64, "walk": np.int32}
_VALUES = {"set": pl.String, "name": pl.String, "metric": pl.Int8, "capacity": pl.Float64, "vehicles": pl.Int32}
_VALUES |= {"reference": pl.Float64, "origin": pl.String}


class Case(NamedTuple):
    instance: Instance
    walk: Walk | None = None
    reference: float | None = None
    """The cost against which gaps are taken."""
    origin: Origin | None = None

    def gap(self, walk: Walk) -> float:
        """In percent."""
        assert self.reference
        return 100 * (self.instance.cost(walk) / self.reference - 1)


Sets = dict[str, list[Case]]


def save_sets(folder: Path, sets: Sets) -> None:
    import pyarrow as pa

    cases = [case for each in sets.values() for case in each]
    instances = [case.instance for case in cases]

    def lists(name: str, arrays: Sequence[NDArray[Any] | None]) -> pl.Series:
        flat = [np.empty(0) if each is None else each.ravel() for each in arrays]
        values = np.concatenate([[], *flat]).astype(_ARRAYS[name])
        return pl.Series(name, pa.LargeListArray.from_arrays(np.cumsum([0, *map(len, flat)]), values))

    names = (name for name, each in sets.items() for _ in each)
    rows = [
        (name, each.name, each.metric, float(each.capacity), each.vehicles, case.reference, case.origin)
        for name, each, case in zip(names, instances, cases, strict=True)
    ]
    pl.DataFrame(rows, _VALUES, orient="row").with_columns(
        lists("coordinates", [each.coordinates for each in instances]),
        lists("demands", [each.demands for each in instances]),
        lists("walk", [case.walk for case in cases]),
    ).write_parquet(folder / _FILE)


def load_sets(folder: Path | None) -> Sets:
    sets: Sets = {}
    if folder is None:
        return sets
    frame = pl.read_parquet(folder / _FILE)

    def arrays(name: str, kind: type) -> list[Any]:
        values = frame[name].to_arrow().flatten().to_numpy().astype(kind)
        return [
            each if len(each) else None for each in np.split(values, frame[name].list.len().cum_sum().to_list())[:-1]
        ]

    columns = arrays("coordinates", float), arrays("demands", float), arrays("walk", np.int64)
    for row, points, demands, walk in zip(frame.select(*_VALUES).iter_rows(), *columns, strict=True):
        name, called, metric, capacity, vehicles, reference, origin = row
        instance = Instance(called, points.reshape(-1, 2), metric, demands, capacity, vehicles)
        sets.setdefault(name, []).append(Case(instance, walk, reference, origin))
    return sets


def split(sets: Sets, problem: str, validation: int) -> tuple[list[Case], list[Case]]:
    """A problem's cases for training and for validation."""
    training, held = list[Case](), list[Case]()
    for cases in sets.values():
        own = [case for case in cases if case.instance.problem == problem]
        count = min(validation, len(own) // 5)
        training, held = training + own[count:], held + own[:count]
    return training, held


def shards(work: Sequence[int], each: int) -> list[slice]:
    """Runs of items with about so much work in each. Further items leave all but the last as they are."""
    starts = np.flatnonzero(np.diff(np.cumsum(work) // each, prepend=-1)).tolist()
    return [slice(start, end) for start, end in pairwise([*starts, len(work)])]


def problems_of(sets: Sets) -> list[Problem]:
    """In the order of the sets, each of which holds one."""
    return list(dict.fromkeys(cases[0].instance.problem for cases in sets.values()))
