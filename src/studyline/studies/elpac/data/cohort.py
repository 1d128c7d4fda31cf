"""A cohort table, typed by its design: who is who, who anchors the stages, and how much each visit weighs."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.errors import InputError
from studyline.exports import write_table
from studyline.sources.table import ROW, Table, fold_labels
from studyline.studies.elpac.settings import Design

Marked = NDArray[np.bool_]
"""Which of a cohort's visits are meant."""

MAX_VISITS = 200_000
FEW_PEOPLE = 5
"""A value shared by fewer people is too rare to fit an effect for, to call a ceiling, or to name."""
UNLABELLED, HEALTHY, FIRST_ENDPOINT = 0, 1, 2
COHORT, VISIT = "_cohort", "_visit"
"""The protocol's `cohort` and `time` columns, where it names them."""
ATTRITION = pl.Schema(
    dict.fromkeys(["cohort", "step"], pl.String()) | dict.fromkeys(["removed", "people", "visits"], pl.Int64())
)


@dataclass(frozen=True)
class Cohort:
    visits: pl.DataFrame
    """The design's columns. Those that the model never sees start with an underscore."""
    design: Design
    source: str = ""
    """The file whose rows `_row` numbers."""
    attrition: pl.DataFrame | None = None
    true_loadings: pl.DataFrame | None = None
    """Only a simulated cohort has them. Its visits also have `_true.stage` and `_true.subtype`."""

    @property
    def simulated(self) -> bool:
        return self.true_loadings is not None

    def known_predictors(self, outcome: str) -> pl.DataFrame:
        """An outcome's `beyond` columns, less any that is blank or constant among those at risk."""
        prefix, at_risk = f"_beyond.{outcome}.", self.visits.drop_nulls([f"_time.{outcome}", f"_event.{outcome}"])
        names = [each.name for each in at_risk if each.name.startswith(prefix) and each.drop_nulls().n_unique() > 1]
        return pl.DataFrame({name.removeprefix(prefix): self.visits[name] for name in names})

    def for_training(self) -> "Cohort":
        """All that any fit may see."""
        return Cohort(self.visits.select(*columns_of(self.design), pl.col(f"^{COHORT}$")), self.design)

    def save(self, folder: Path) -> None:
        self.visits.write_parquet(folder / "visits.parquet", use_pyarrow=True)
        described = {"design": self.design.model_dump(), "source": self.source}
        (folder / "cohort.json").write_text(json.dumps(described, indent=1), encoding="utf-8")
        if self.attrition is not None:
            write_table(self.attrition, folder / "attrition.csv")
        if self.true_loadings is not None:
            self.true_loadings.write_parquet(folder / "true_loadings.parquet", use_pyarrow=True)

    @classmethod
    def load(cls, folder: Path) -> Self:
        truth, attrition = folder / "true_loadings.parquet", folder / "attrition.csv"
        described = json.loads((folder / "cohort.json").read_bytes())
        return cls(
            pl.read_parquet(folder / "visits.parquet", glob=False),
            Design.model_validate(described["design"]),
            described["source"],
            pl.read_csv(attrition, schema=ATTRITION, glob=False) if attrition.exists() else None,
            pl.read_parquet(truth, glob=False) if truth.exists() else None,
        )


def columns_of(design: Design) -> list[str]:
    adjusters = (*design.covariates, *design.batches, *design.head_sizes)
    return [design.id, *filter(None, [design.group]), *adjusters, *design.features]


def identifiers_of(design: Design) -> list[str]:
    return [] if design.id == ROW else [design.id]


def type_cohort(table: Table, design: Design, restricted: bool = True) -> pl.DataFrame:
    """The design's columns and the row numbers. A covariate that is mostly text is a category."""
    categories = [name for name in design.covariates if not table.is_numeric(name)]
    return table.select(
        identifiers=identifiers_of(design),
        labels=[*filter(None, [design.group]), *categories, *design.batches],
        numbers=[*(name for name in design.covariates if name not in categories), *design.head_sizes, *design.features],
        restricted=restricted,
    )


def refuse_oversize(frame: pl.DataFrame, source: str) -> None:
    if frame.height > MAX_VISITS:
        raise InputError(
            f"{source}: {frame.height:,} rows, and ELPAC takes {MAX_VISITS:,}. Split it, or narrow it with `include`."
        )


def anchors(frame: pl.DataFrame, design: Design) -> NDArray[np.int64]:
    """For each row UNLABELLED, HEALTHY, or FIRST_ENDPOINT plus the position of its endpoint group."""
    if design.group is None:
        return np.full(frame.height, UNLABELLED)
    codes = dict.fromkeys(fold_labels(design.healthy), HEALTHY)
    codes |= {label: FIRST_ENDPOINT + index for index, label in enumerate(fold_labels(design.endpoints))}
    return np.array([codes.get(label, UNLABELLED) for label in frame[design.group]], dtype=np.int64)


def years(time: pl.Series) -> pl.Series:
    """Dates as years since 1970. Numbers stay in their own unit."""
    return time.cast(pl.Int32) / 365.25 if time.dtype == pl.Date else time.cast(pl.Float64)


def visit_weights(people: pl.Series) -> NDArray[np.float64]:
    """Weights under which every person counts once, however often they came."""
    return people.to_frame().select(1 / pl.len().over(people.name)).to_series().to_numpy().astype(float)
