"""A cohort table, typed by its design: who is who, who anchors the stages, and how much each visit weighs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.errors import InputError
from studyline.sources.table import ROW, Table, fold_labels
from studyline.studies.elpac.settings import Design

MAX_VISITS = 200_000
UNLABELLED, HEALTHY, FIRST_ENDPOINT = 0, 1, 2


@dataclass(frozen=True)
class Cohort:
    visits: pl.DataFrame
    design: Design
    true_loadings: pl.DataFrame | None = None
    """Only a simulated cohort has them. Its visits also have `_true.stage` and `_true.subtype`."""

    @property
    def simulated(self) -> bool:
        return self.true_loadings is not None

    def save(self, folder: Path) -> None:
        self.visits.write_parquet(folder / "visits.parquet", use_pyarrow=True)
        (folder / "design.json").write_text(self.design.model_dump_json(indent=1), encoding="utf-8")
        if self.true_loadings is not None:
            self.true_loadings.write_parquet(folder / "true_loadings.parquet", use_pyarrow=True)

    @classmethod
    def load(cls, folder: Path) -> Self:
        truth = folder / "true_loadings.parquet"
        return cls(
            pl.read_parquet(folder / "visits.parquet", glob=False),
            Design.model_validate_json((folder / "design.json").read_bytes()),
            pl.read_parquet(truth, glob=False) if truth.exists() else None,
        )


def columns_of(design: Design) -> list[str]:
    return [design.id, *filter(None, [design.group]), *design.covariates, *design.features]


def identifiers_of(design: Design) -> list[str]:
    return [] if design.id == ROW else [design.id]


def type_cohort(table: Table, design: Design, restricted: bool = True) -> pl.DataFrame:
    """The design's columns and the row numbers. A covariate that is mostly text is a category."""
    categories = [name for name in design.covariates if not table.is_numeric(name)]
    cohort = table.select(
        identifiers=identifiers_of(design),
        labels=[*filter(None, [design.group]), *categories],
        numbers=[*(name for name in design.covariates if name not in categories), *design.features],
        restricted=restricted,
    )
    refuse_oversize(cohort, table.name)
    return cohort


def refuse_oversize(frame: pl.DataFrame, source: str) -> None:
    if frame.height > MAX_VISITS:
        raise InputError(f"{source}: {frame.height:,} rows, and ELPAC takes {MAX_VISITS:,}. Split or sample it.")


def anchors(frame: pl.DataFrame, design: Design) -> NDArray[np.int64]:
    """For each row UNLABELLED, HEALTHY, or FIRST_ENDPOINT plus the position of its endpoint group."""
    if design.group is None:
        return np.full(frame.height, UNLABELLED)
    codes = dict.fromkeys(fold_labels(design.healthy), HEALTHY)
    codes |= {label: FIRST_ENDPOINT + index for index, label in enumerate(fold_labels(design.endpoints))}
    return np.array([codes.get(label, UNLABELLED) for label in frame[design.group]], dtype=np.int64)


def visit_weights(people: pl.Series) -> NDArray[np.float64]:
    """Weights under which every person counts once, however often they came."""
    return people.to_frame().select(1 / pl.len().over(people.name)).to_series().to_numpy().astype(float)
