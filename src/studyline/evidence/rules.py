"""Rules about data, stated without any library. `orchestration.checks` runs them as Great Expectations."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from studyline.errors import InputError, listing, rows_phrase, suggestion

_ROW = "_row"
_FEWEST_UNITS = 5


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

    def __post_init__(self) -> None:
        for rule in self.rules:
            where = f"{self.source}: the rule that expects {rule.expected} is about the column '{rule.column}'"
            if rule.column not in self.frame:
                raise InputError(f"{where}, which was not read. {suggestion(rule.column, self.frame.columns)}")
            if (rule.low, rule.high) != (None, None) and self.frame.schema[rule.column] == pl.String:
                raise InputError(f"{where}, which was read as text. Read it as numbers, or give the rule no bounds.")

    @classmethod
    def of_labels(cls, source: str, labels: pl.Series, units: pl.Series) -> Self:
        """Enough of each label to learn from. A model stores its labels, so a rare one could also name a person."""
        rows = pl.DataFrame({"label": labels, "unit": units}).drop_nulls()
        counts = rows.group_by("label").agg(units=pl.col("unit").n_unique()).with_columns(labels=pl.len())
        enough = f"{_FEWEST_UNITS} units or more with each value of '{labels.name}'"
        rules = [
            Rule("labels", f"two values or more of '{labels.name}'", "Choose another column.", low=2),
            Rule("units", enough, "Merge the rare ones, or choose a column of classes.", low=_FEWEST_UNITS),
        ]
        return cls(source, counts, rules)

    def naming(self, names: pl.Expr) -> "Suite":
        """With the first few that break each rule in its remedy, for a table whose rows are no file's."""
        rules = []
        for rule in self.rules:
            wrong = self.frame.filter(rule.breaches()).select(names.unique(maintain_order=True)).to_series().to_list()
            rules.append(replace(rule, remedy=f"Not so in {listing(wrong)}. {rule.remedy}") if wrong else rule)
        return replace(self, rules=rules)

    def describe(self, broken: Rule) -> str:
        where = ""
        if _ROW in self.frame:
            rows = sorted(self.frame.filter(broken.breaches())[_ROW])
            where = f", {rows_phrase(rows)}, column '{broken.column}'"
        return f"{self.source}{where}: expected {broken.expected}. {broken.remedy}"

    def faults(self) -> list[tuple[Rule, str]]:
        """The broken rules by polars alone, for notebooks and for predictions."""
        return [(rule, self.describe(rule)) for rule in self.rules if self.frame.filter(rule.breaches()).height]
