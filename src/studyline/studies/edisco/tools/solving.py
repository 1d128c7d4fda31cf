"""`solve`, for the command and for notebooks, and a pipeline's `predict`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from studyline.errors import InputError
from studyline.exports import replacing, write_table
from studyline.progress import Say, counter, say, silent
from studyline.settings import parse
from studyline.sources.routing import metrics
from studyline.sources.routing.files import Folder, read_instance
from studyline.sources.routing.instance import Instance, Walk
from studyline.sources.routing.points import read_points
from studyline.sources.routing.settings import PointsFormat, points_format
from studyline.sources.routing.solutions import refuse_workbook, solution_table, solution_text, stated_cost
from studyline.sources.routing.tsplib import UnsupportedError
from studyline.studies.edisco.method.solver import Solver, verified
from studyline.studies.edisco.settings import Solving

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Solution:
    """A solution that was verified feasible."""

    cost: float
    """In the instance's own metric."""
    routes: list[list[Any]]
    """The instance's node numbers: one list for a TSP, and for a CVRP one for each vehicle, without the depot."""
    _instance: Instance = field(repr=False)
    _walk: Walk = field(repr=False, compare=False)

    def write(self, file: str | Path) -> None:
        """A table of stops if it ends in .csv or .parquet. Otherwise a TSPLIB tour, or a CVRPLIB solution."""
        refuse_workbook(Path(file))
        with replacing(Path(file)) as unfinished:
            if unfinished.suffix.lower() in (".csv", ".parquet"):
                write_table(solution_table(self._instance, self._walk), unfinished)
            else:
                unfinished.write_text(solution_text(self._instance, self._walk), encoding="utf-8")

    def plot(self) -> "Figure":
        from studyline.studies.edisco.report.drawing import route_figure

        return route_figure(self._instance, self._walk)


def solve(
    instance: Any,
    *,
    weights: str | Path | None = None,
    capacity: float | None = None,
    depot: str | int | None = None,
    read: dict[str, Any] | None = None,
    **options: Any,
) -> Solution:
    """Routes for a TSP or a CVRP.

    Args:
        instance: A TSPLIB or CVRPLIB file; a table or data frame of `x, y` or `latitude, longitude`, with any `id` and
            `demand`; or an array with the rows `x, y` or `x, y, demand`.
        weights: A pipeline's model folder, in place of the shipped weights.
        capacity: Of a vehicle.
        depot: Its `id` in a table. By default, the first row.
        read: What a file does not say, such as its `encoding`.
        options: `method`, `sampler`, `steps`, `samples`, `search`, `kicks` and `seed`, as in the command.
    """
    chosen, form = parse(Solving, options, "solve"), points_format(read or {}, capacity, depot)
    return solved(as_instance(instance, form), Solver(None if weights is None else Path(weights)), chosen)


def solved(instance: Instance, solver: Solver, options: Solving, progress: Say = silent) -> Solution:
    walk = verified(instance, solver.solve(instance, options, progress))
    if metrics.is_whole(instance.metric) and instance.cost(walk) < len(np.unique(instance.coordinates, axis=0)) / 2:
        say("Warning: its metric rounds most edges to 0. Scale the coordinates up, or write EXACT_2D.")
    return Solution(stated_cost(instance, walk), list(map(instance.named, instance.routes(walk))), instance, walk)


def as_instance(source: Any, form: PointsFormat) -> Instance:
    if isinstance(source, str | Path):
        return read_instance(Path(source), form)
    if isinstance(source, np.ndarray | list | tuple):
        try:
            rows = np.asarray(source, float)
        except (TypeError, ValueError):
            rows = np.empty(0)
        if rows.shape[1:] not in ((2,), (3,)):
            raise InputError("Expected an array of numbers with the rows `x, y` or `x, y, demand`.")
        source = pl.DataFrame(rows, ["x", "y", "demand"][: rows.shape[1]], orient="row")
    return read_points(pl.DataFrame(source) if isinstance(source, dict) else source, form, "instance")


def predict(model: Path, data: Any, form: PointsFormat) -> pl.DataFrame:
    """Every stop of an instance, or of each in a folder, by the defaults of `solve`."""
    sources = Folder(data).instances if isinstance(data, Path) and data.is_dir() else [data]
    instances, solver, tables = list[Instance](), Solver(model), []
    for source in sources:
        try:
            instances.append(as_instance(source, form))
        except UnsupportedError as error:
            if source is sources[-1] and not instances:
                raise
            say(f"Left out. {error}")
    for instance in counter("solving", "instance", instances):
        stops = solution_table(instance, verified(instance, solver.solve(instance, Solving())))
        tables.append(stops.select(pl.lit(instance.name).alias("instance"), pl.all()))
    return pl.concat(tables, how="vertical_relaxed")
