"""Energy for architectures that nobody measured."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from studyline.errors import InputError
from studyline.settings import parse
from studyline.sources.frames import TableLike, as_table
from studyline.sources.table import ROW
from studyline.studies.eenas.data.architectures import Architecture, Cell, Size
from studyline.studies.eenas.data.energy import Measurements
from studyline.studies.eenas.data.gpus import Gpu, find_gpu, known_gpus
from studyline.studies.eenas.data.layouts import NAME_COLUMNS, WORKLOAD, described, workloads
from studyline.studies.eenas.method.model import Model
from studyline.studies.eenas.method.predictor import Calibration
from studyline.studies.eenas.settings import EnergyFiles, Kind, Query, Split


def estimate(architectures: "TableLike | list[str]", weights: Path | str | None = None, **options: Any) -> pl.DataFrame:
    """Energy in mJ for each name, or each row of a file or data frame, as `predict` gives it.

    Args:
        weights: A pipeline's `model` folder. By default, the one that ships.
        options: `gpu`, `calibration`, `specs` and `table`, as for `--read`.
    """
    if isinstance(architectures, list):
        architectures = pl.DataFrame({"architecture": architectures})
    return estimates(architectures, Path(weights) if weights else None, parse(Query, options, "options"))


def estimates(architectures: TableLike, model: Path | None, query: Query) -> pl.DataFrame:
    estimator, read = Estimator(Model.load(model), query), as_table(architectures, query, [*NAME_COLUMNS, *WORKLOAD])
    is_training = read.has("power_limit") and read.has("optimizer")
    rows = workloads(read) if is_training else described(read)
    kinds = ["training" if is_training else "cells" if Cell.parse(name) else "networks" for name in rows["name"]]
    rows = rows.with_columns(kind=pl.Series(kinds))
    if read.has("gpu") and not query.gpu:
        rows = rows.join(read.select(texts=["gpu"], restricted=False), ROW, "left")
        read.refuse_blanks(rows, ["gpu"])
    else:
        rows = rows.join(
            pl.DataFrame(
                [(kind, gpu) for kind in sorted(set(kinds)) for gpu in estimator.default_gpus(kind)],
                ["kind", "gpu"],
                orient="row",
            ),
            "kind",
        )
    found = [
        part.select(ROW, architecture="name", gpu=pl.lit(gpu.name)).hstack(estimator(part, part["kind"][0], gpu))
        for part in rows.partition_by("kind", "gpu")
        for gpu in [estimator.gpu(part["gpu"][0])]
    ]
    return pl.concat(found).sort(ROW, "gpu").rename({ROW: "row"})


def rows_of(architectures: Sequence[Architecture]) -> pl.DataFrame:
    sizes = pl.DataFrame([each.size for each in architectures], dict.fromkeys(Size._fields, pl.Float64), orient="row")
    return sizes.with_columns(name=pl.Series(map(str, architectures), dtype=pl.String))


class Estimator:
    """A model, with the GPUs that may be named and any measurements to calibrate by."""

    def __init__(self, model: Model, query: Query) -> None:
        self.model, self.query, self.known = model, query, known_gpus(query.specs, model.gpus)
        self.calibrating: Measurements | None = None
        self._calibrations: dict[tuple[str, str], Calibration] = {}
        if query.calibration:
            source = EnergyFiles(path=query.calibration, specs=query.specs)
            self.calibrating, _ = Measurements.read(source, Split(), model.gpus)
            if faults := [text for suite in self.calibrating.row_suites() for _, text in suite.faults()]:
                raise InputError(*faults)

    def gpu(self, name: str) -> Gpu:
        """A short name means the GPU that was calibrated on, or else one that was measured."""
        if self.calibrating:
            try:
                return find_gpu(name, self.calibrating.gpus)
            except InputError:
                raise InputError(f"calibration: it is of {self.calibrating.gpus[0].name}, and not of {name}.") from None
        return find_gpu(name, self.known, [gpu.name for gpu in self.model.gpus])

    def default_gpus(self, kind: str) -> list[str]:
        if self.query.gpu:
            return [self.query.gpu]
        if self.calibrating:
            return [gpu.name for gpu in self.calibrating.gpus]
        alike = [
            each.fitted
            for name, each in self.model.predictors.items()
            if self.query.table in (None, name) and each.fitted.kind == kind
        ]
        return sorted({gpu.name for fitted in alike for gpu in fitted.gpus} or {gpu.name for gpu in self.model.gpus})

    def __call__(self, rows: pl.DataFrame, kind: Kind, gpu: Gpu) -> pl.DataFrame:
        name = self.model.table_for(kind, gpu.name, self.query.table)
        predictor, gpus = self.model.predictors[name], {gpu.name: gpu}
        if self.calibrating and (name, gpu.name) not in self._calibrations:
            if predictor.fitted.kind not in (
                self.calibrating.kind,
                "networks" if self.calibrating.kind == "cells" else None,
            ):
                raise InputError(
                    f"calibration: it holds {self.calibrating.kind}, but {name} holds {predictor.fitted.kind}."
                )
            self._calibrations[name, gpu.name] = predictor.calibration(self.calibrating.rows.filter(gpu=gpu.name), gpus)
        fitted = predictor.fitted
        if not (self.calibrating or fitted.roofline.costs or len(fitted.gpus) > 1 or gpu.name == fitted.gpus[0].name):
            raise InputError(
                f"The table {name} knows only {fitted.gpus[0].name}, and nothing in it carries over to {gpu.name}. "
                "Give a `calibration` from that GPU, or add a table of networks."
            )
        own = [self._calibrations[name, gpu.name]] if self.calibrating else []
        return predictor.estimate(rows.with_columns(gpu=pl.lit(gpu.name)), gpus, own)

    def measured(self, kind: Kind, gpu: Gpu) -> pl.DataFrame:
        """`name` and `measured_mj`, of whatever was measured on it."""
        rows = self.model.measured.filter(gpu=gpu.name, table=self.model.table_for(kind, gpu.name, self.query.table))
        more = (
            [self.calibrating.rows.filter(gpu=gpu.name).select("name", measured_mj="energy_mj")]
            if self.calibrating
            else []
        )
        return pl.concat([rows.select("name", "measured_mj"), *more]).group_by("name").mean()
