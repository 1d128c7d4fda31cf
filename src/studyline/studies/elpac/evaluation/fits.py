"""All that the evaluation and the report read, and the tables that users take away."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from studyline.exports import write_table
from studyline.sources.table import ROW
from studyline.studies.elpac.data.cohort import COHORT, VISIT, Cohort
from studyline.studies.elpac.evaluation.stability import Refits
from studyline.studies.elpac.method.estimator import Elpac


@dataclass(frozen=True)
class Fits:
    """A cohort, and what the assets before the evaluation made of it."""

    cohort: Cohort
    model: Elpac
    selection: pl.DataFrame
    held_out: pl.DataFrame
    transferred: pl.DataFrame
    refits: Refits

    @classmethod
    def load(cls, cohort: Path, model: Path, folds: Path, transfer: Path, resamples: Path) -> Self:
        files = model / "selection.parquet", folds / "held_out.parquet", transfer / "transferred.parquet"
        selection, held_out, transferred = (pl.read_parquet(file, glob=False) for file in files)
        return cls(Cohort.load(cohort), Elpac.load(model), selection, held_out, transferred, Refits.load(resamples))

    @property
    def directions(self) -> dict[str, tuple[str, str]]:
        """By the prefix of its metrics, the cohort that each transfer was fitted to, and those it was tested on."""
        found = {}
        for name in self.transferred["trained_on"].unique().sort():
            others = " and ".join(sorted(set(self.cohort.visits[COHORT].drop_nulls()) - {name}))
            found[re.sub(r"\W+", "_", f"{name} to {others} ").lower()] = name, others
        return found


def write_tables(folder: Path, fits: Fits) -> None:
    visits, model = fits.cohort.visits, fits.model
    context = {name.removeprefix("_"): name for name in (ROW, COHORT, VISIT) if name in visits}
    stages = fits.held_out.select("fold", pl.col("^(stage|subtype)(_.*)?$"))
    write_table(
        visits.select(id=pl.col(fits.cohort.design.id), **context).hstack(stages).sort("row"), folder / "stages.csv"
    )
    write_table(model.loadings(), folder / "loadings.csv")
    write_table(fits.refits.trajectories, folder / "trajectories.csv")
    write_table(fits.refits.activations, folder / "activations.csv")
