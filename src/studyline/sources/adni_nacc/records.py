"""What each cohort's reader hands over: rows in the harmonised vocabulary, not yet joined to visits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from studyline.sources.adni_nacc.layout import Layout
from studyline.sources.table import ROW

Tables = Mapping[Layout, pl.DataFrame]
"""Every table of a cohort as `reading` gives it. One that was not downloaded has no rows."""

BOOKKEEPING = pl.Schema(
    {
        "table": pl.String(),
        ROW: pl.Int64(),
        "subject": pl.String(),
        "date": pl.Date(),
        "month": pl.Int64(),  # ADNI's visit code, as months from baseline
        "screening": pl.Boolean(),
        "failed": pl.Boolean(),  # its QC
        "tier": pl.Int32(),  # a row only gets a visit that lower tiers left without a value
        "part": pl.Int32(),  # among repeats the lowest wins, then the lowest `doubt`, then the last `processed`
        "doubt": pl.Int32(),
        "processed": pl.Date(),
        "copied": pl.Boolean(),  # a scan or a sample that bears its visit's date instead of its own
    }
)
_DEFAULTS = {"screening": False, "failed": False, "tier": 0, "doubt": 0, "copied": False}


@dataclass(frozen=True)
class Records:
    people: pl.DataFrame
    """Every row of every table: `table`, its number, `subject`, `site`, `ptid` and `failed_screen`."""
    visits: pl.DataFrame
    """`subject`, `visit_date` and `month`. A date has several rows if it has several codes."""
    traits: pl.DataFrame
    """What does not change from visit to visit."""
    forms: pl.DataFrame
    """What is recorded at a visit."""
    measurements: Mapping[str, pl.DataFrame]
    """Scans and samples, by modality."""


def records(rows: pl.DataFrame, **columns: pl.Expr | str | float) -> pl.DataFrame:
    """A table's rows with their bookkeeping and these columns only. A string names one of the table's columns."""
    kept = [name for name in BOOKKEEPING if name in rows.columns and name not in columns]
    return rows.with_columns(**columns).select(*kept, *columns)


def united(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The records of several tables, the first being preferred."""
    numbered = (part.with_columns(part=index) for index, part in enumerate(parts))
    rows = pl.concat([pl.DataFrame(schema=BOOKKEEPING), *numbered], how="diagonal_relaxed")
    filled = (pl.col(name).fill_null(default) for name, default in _DEFAULTS.items())
    return rows.drop_nulls("subject").with_columns(filled)


def of_tracers(scans: pl.DataFrame, tracers: Iterable[str]) -> pl.DataFrame:
    """Without the scans that are known to be of another kind."""
    return scans.filter(pl.col("TRACER").is_in(list(tracers)).fill_null(True))


def total(*names: str) -> pl.Expr:
    """The sum of columns, null unless all are known."""
    return pl.sum_horizontal(pl.col(names).cast(pl.Float64), ignore_nulls=False)


def word_for(value: pl.Expr, word: str) -> pl.Expr:
    """A word that says where a value came from, null without the value."""
    return pl.when(value.is_not_null()).then(pl.lit(word))


def whole_number(text: pl.Expr) -> pl.Expr:
    """An identifier without the padding, decimals, exponent or thousands marks that a number picks up."""
    ungrouped = text.str.normalize("NFKC").str.replace(r"^([0-9]{1,3})[,. '’]([0-9]{3})$", "$1$2")
    number = ungrouped.str.replace(",", ".").cast(pl.Float64, strict=False)
    whole = pl.when(number == number.round()).then(number.cast(pl.Int64, strict=False))
    return pl.coalesce(whole.cast(pl.String), text)
