"""Rules about data, stated without any library. `orchestration.checks` runs them as Great Expectations."""

from dataclasses import dataclass

import polars as pl

from studyline.errors import rows_phrase


@dataclass(frozen=True)
class Rule:
    """Every value of a column lies within bounds or, with none given, is present."""

    column: str
    expected: str
    """What should be so, to follow the word "expected"."""
    remedy: str
    low: float | None = None
    high: float | None = None
    above: bool = False
    """Whether `low` itself breaks the rule."""
    blocking: bool = True

    def breaches(self) -> pl.Expr:
        value = pl.col(self.column)
        if self.low is None and self.high is None:
            return value.is_null()
        below = pl.lit(False) if self.low is None else (value <= self.low if self.above else value < self.low)
        return below if self.high is None else below | (value > self.high)

    def fault(self, source: str, rows: list[int]) -> str:
        """It names rows and never values, so it is safe for restricted data."""
        where = f", {rows_phrase(rows)}, column '{self.column}'" if rows else ""
        return f"{source}{where}: expected {self.expected}. {self.remedy}"


@dataclass(frozen=True)
class Suite:
    """Rules about one table. If it has a `_row` column, faults name the rows."""

    source: str
    frame: pl.DataFrame
    rules: list[Rule]
