"""What harmonisation gives, and its folder on disk."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import polars as pl

from studyline.exports import write_table
from studyline.sources.adni_nacc.dictionary import dictionary

ATTRITION = pl.Schema({"cohort": pl.String, "step": pl.String, "removed": pl.Int64, "people": pl.Int64})
TABLES = pl.Schema(
    dict.fromkeys(("cohort", "table", "file", "status"), pl.String)
    | dict.fromkeys(("rows", "used", "failed_qc", "repeated_or_empty", "unmatched"), pl.Int64)
)


@dataclass(frozen=True)
class Harmonised:
    FILES: ClassVar = ("visits.parquet", "attrition.csv", "tables.csv", "dictionary.csv", "warnings.json")

    visits: pl.DataFrame
    """One row for each cohort, subject and visit date, in the columns of `dictionary`. All else is aggregate."""
    attrition: pl.DataFrame
    """How the people of all tables became the people with visits."""
    tables: pl.DataFrame
    """Each recognised file, and what became of its rows. A superseded file is not read, and has no counts."""
    warnings: list[str]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_table(self.visits.rechunk(), folder / "visits.parquet")
        write_table(self.attrition, folder / "attrition.csv")
        write_table(self.tables, folder / "tables.csv")
        write_table(dictionary(), folder / "dictionary.csv")
        (folder / "warnings.json").write_text(json.dumps(self.warnings, indent=2) + "\n")

    @classmethod
    def is_in(cls, folder: Path) -> bool:
        return all((folder / name).is_file() for name in cls.FILES)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(
            pl.read_parquet(folder / "visits.parquet", glob=False),
            pl.read_csv(folder / "attrition.csv", schema=ATTRITION, glob=False),
            pl.read_csv(folder / "tables.csv", schema=TABLES, glob=False),
            json.loads((folder / "warnings.json").read_text()),
        )
