"""Every data set's records, marks and ratings, in one table each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import BaseModel, TypeAdapter

from studyline.sources.ecg.ratings import DECISION
from studyline.sources.ecg.records import Record, open_record
from studyline.sources.ecg.settings import EcgFolder

KEY = ("dataset", "record")
TRAINING, VALIDATION, TEST = "training", "validation", "test"
_TABLES, _DESCRIPTION = ("records", "marks", "ratings"), "datasets.json"


class Described(BaseModel):
    layout: str
    reference: str | None
    """The rater whose marks are trained on and scored against."""


@dataclass(frozen=True)
class Records:
    table: pl.DataFrame
    """A row for each signal: its `path`, `patient`, `part`, and what the checks measured."""
    marks: pl.DataFrame
    ratings: pl.DataFrame
    """With each record's `patient`, since a rated record need have no signal."""
    datasets: dict[str, Described]
    sources: Mapping[str, EcgFolder]
    """They are not stored, so that a workspace can move."""
    restricted: bool = False

    def open(self, row: Mapping[str, Any]) -> Record:
        source = self.sources[row["dataset"]]
        name = shown_name(row["dataset"], row["record"], row["number"], self.restricted)
        return open_record(source.path / row["path"], source, name)

    def marked(self, rows: pl.DataFrame) -> Iterator[tuple[dict[str, Any], Record, pl.DataFrame]]:
        """Each of these rows that has reference marks, with its record and those marks."""
        references = {name: each.reference for name, each in self.datasets.items()}
        is_reference = pl.col("rater") == pl.col("dataset").replace_strict(references, return_dtype=pl.String)
        marks = self.marks.filter(is_reference).partition_by(*KEY, as_dict=True)
        for row in rows.iter_rows(named=True):
            if (key := (row["dataset"], row["record"])) in marks:
                yield row, self.open(row), marks[key]

    @property
    def readings(self) -> pl.DataFrame:
        """The ratings without the adjudicated decisions."""
        return self.ratings.filter(pl.col("rater") != DECISION)

    def save(self, folder: Path) -> None:
        for name, table in zip(_TABLES, (self.table, self.marks, self.ratings), strict=True):
            table.write_parquet(folder / f"{name}.parquet")
        (folder / _DESCRIPTION).write_bytes(TypeAdapter(dict[str, Described]).dump_json(self.datasets, indent=1))

    @classmethod
    def load(cls, folder: Path, sources: Mapping[str, EcgFolder] | None = None, restricted: bool = False) -> Self:
        table, marks, ratings = (pl.read_parquet(folder / f"{name}.parquet", glob=False) for name in _TABLES)
        datasets = TypeAdapter(dict[str, Described]).validate_json((folder / _DESCRIPTION).read_bytes())
        return cls(table, marks, ratings, datasets, sources or {}, restricted)


def shown_name(dataset: str, record: str, number: int, restricted: bool) -> str:
    """A record's name may identify a patient. Its number is its place in the table of records."""
    return f"{dataset}: record number {number}" if restricted else f"{dataset}: {record}"
