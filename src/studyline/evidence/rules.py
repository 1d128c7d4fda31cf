"""Rules about data, stated without any library. `orchestration.checks` runs them as Great Expectations."""

from dataclasses import dataclass

import polars as pl

from studyline.errors import rows_phrase

_ROW = "_row"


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


@dataclass(frozen=True)
class Suite:
    """Rules about one table. If it has a `_row` column, faults name the rows, though never their values."""

    source: str
    frame: pl.DataFrame
    rules: list[Rule]

    def describe(self, broken: Rule) -> str:
        where = ""
        if _ROW in self.frame:
            rows = sorted(self.frame.filter(broken.breaches())[_ROW])
            where = f", {rows_phrase(rows)}, column '{broken.column}'"
        return f"{self.source}{where}: expected {broken.expected}. {broken.remedy}"

    def faults(self) -> list[tuple[Rule, str]]:
        """The broken rules by polars alone, for notebooks and for predictions."""
        return [(rule, self.describe(rule)) for rule in self.rules if self.frame.filter(rule.breaches()).height]
