"""A pipeline's predictors, its chosen proxies and the tables behind them. The one that ships has no tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from shutil import copy
from typing import Self

import polars as pl

from studyline.errors import InputError, suggestion
from studyline.stored import load_json, save_json
from studyline.studies.eenas.data.cells import CELLS, load_cells
from studyline.studies.eenas.data.energy import Measurements
from studyline.studies.eenas.data.gpus import Gpu
from studyline.studies.eenas.method.predictor import EnergyPredictor
from studyline.studies.eenas.settings import Kind, Proxy, Score

SHIPPED = Path(__file__).with_name("shipped")
PREDICTOR = "predictor.safetensors"
_CHOSEN, _MEASURED = "proxies.json", "measured.parquet"
Chosen = dict[Score, tuple[Proxy, ...]]


@dataclass(frozen=True)
class Model:
    predictors: dict[str, EnergyPredictor]
    chosen: Chosen
    """Each score's proxies for cells, if there were accuracies to choose them on."""
    cells: pl.DataFrame | None
    """Their `name` and proxies, but not their accuracy."""
    measured: pl.DataFrame
    """`table`, `name`, `gpu` and `measured_mj`."""

    @classmethod
    def load(cls, folder: Path | None = None) -> Self:
        folder = folder or SHIPPED
        if not (folder / _CHOSEN).is_file():
            raise InputError(f"{folder}: expected an EENAS pipeline's model, data/<pipeline>/model.")
        measured = pl.DataFrame(schema=dict.fromkeys(("table", "name", "gpu"), pl.String) | {"measured_mj": pl.Float64})
        return cls(
            {file.stem: EnergyPredictor.load(file) for file in sorted(folder.glob("*.safetensors"))},
            load_chosen(folder),
            load_cells(folder) if (folder / CELLS).exists() else None,
            pl.read_parquet(folder / _MEASURED, glob=False) if (folder / _MEASURED).exists() else measured,
        )

    @property
    def gpus(self) -> list[Gpu]:
        return [gpu for predictor in self.predictors.values() for gpu in predictor.fitted.gpus]

    def table_for(self, kind: Kind, gpu: str, named: str | None = None) -> str:
        """A cell is a network too, and is taken for one on a GPU that has measured no cells."""
        if named and named not in self.predictors:
            raise InputError(f"table: the model has no '{named}'. {suggestion(named, self.predictors)}")
        kinds: Sequence[Kind] = (kind, "networks") if kind == "cells" else (kind,)
        offered = {
            name: each.fitted
            for name, each in self.predictors.items()
            if each.fitted.kind in kinds and named in (None, name)
        }
        if not offered:
            raise InputError(
                f"{f'The table {named}' if named else 'The model'} has measured no {kind}. Use one that has."
            )

        def preference(name: str) -> tuple[bool, bool]:
            has_gpu = gpu in [each.name for each in offered[name].gpus]
            return has_gpu, offered[name].kind == (kind if has_gpu else kinds[-1])

        best = [name for name in offered if preference(name) == max(map(preference, offered))]
        if len(best) > 1:
            raise InputError(f"The tables {' and '.join(best)} could both answer for {gpu}. Name one as `table`.")
        return best[0]


def load_chosen(folder: Path) -> Chosen:
    return load_json(folder / _CHOSEN, Chosen)


def gather(folder: Path, tables: Mapping[str, Measurements], predictors: Mapping[str, Path], chosen: Chosen) -> None:
    for name, own in predictors.items():
        copy(own / PREDICTOR, folder / f"{name}.safetensors")
    save_json(folder / _CHOSEN, chosen, Chosen)
    measured = [
        each.rows.select("name", "gpu", table=pl.lit(name), measured_mj="energy_mj") for name, each in tables.items()
    ]
    pl.concat(measured).write_parquet(folder / _MEASURED, use_pyarrow=True)
