"""Giving each visit its person's traits, its forms, and its scans and samples."""

from collections.abc import Sequence

import polars as pl

from studyline.sources.adni_nacc.ledger import Ledger
from studyline.sources.adni_nacc.matching import BELIES_CODE, GAP, VISIT, nearest
from studyline.sources.adni_nacc.records import BOOKKEEPING
from studyline.sources.table import ROW


class Joiner:
    """Finds the one row that gives a visit its value, and notes in the ledger what became of the others."""

    def __init__(self, visits: pl.DataFrame, window_days: int, ledger: Ledger) -> None:
        self.visits = visits.group_by(VISIT).agg(visit_month=pl.min("month"))
        self._by_code = visits.drop_nulls("month")
        self._window_days = window_days
        self._ledger = ledger

    def trait(self, rows: pl.DataFrame, name: str) -> pl.DataFrame:
        """Each person's most frequent value in the most preferred table; of equally frequent ones, the highest."""
        rows = rows.select("table", ROW, "subject", "part", name).drop_nulls(name)
        self._ledger.note(rows.join(self.visits, on="subject", how="anti"), "unmatched")
        rows = rows.join(self.visits, on="subject", how="semi")
        tally = rows.group_by("subject", "part", name).agg(pl.len(), pl.first("table"), pl.min(ROW))
        best = tally.sort("part", "len", name, descending=[False, True, True]).unique("subject", keep="first")
        self._ledger.note(best, "used")
        return best.select("subject", name)

    def placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with the `visit_date` of the visit that has their code or else their very date, if any."""
        same_day = self.visits.select("subject", date="visit_date", same_day="visit_date")
        rows = rows.join(self._by_code, on=("subject", "month"), how="left")
        rows = rows.with_columns(pl.when(~BELIES_CODE).then(name).alias(name) for name in ("month", "visit_date"))
        rows = rows.join(same_day, on=("subject", "date"), how="left")
        return rows.with_columns(visit_date=pl.coalesce("visit_date", "same_day")).drop("same_day")

    def form(self, placed: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        """One measure of the clinical forms: the first column, and those that go with it.

        Measures are joined one by one, since screening and baseline each fill in a part of the same form.
        """
        rows = placed.select(*BOOKKEEPING, "visit_date", *columns, late=pl.col("visit_date").is_null())
        rows = rows.drop_nulls(columns[0])
        codes_agree = pl.col("month").is_null() | pl.col("visit_month").is_null()
        return self._take_turns(rows, columns, codes_agree).select(*VISIT, *columns)

    def measurement(self, rows: pl.DataFrame, values: Sequence[str], details: Sequence[str], gap: str) -> pl.DataFrame:
        """One whole scan or sample for a visit. Only one without a date of its own goes by its visit code."""
        self._ledger.note(rows.filter("failed"), "failed_qc")
        rows = rows.filter(pl.col("failed") | pl.any_horizontal(pl.col(values).is_not_null()))
        undated = pl.col("copied") | pl.col("date").is_null()
        rows = self.placed(rows).with_columns(visit_date=pl.when(undated).then("visit_date"))
        rows = rows.with_columns(late=pl.col("visit_date").is_not_null())
        joined = self._take_turns(rows, [*values, *details], pl.lit(True))
        return joined.select(*VISIT, *values, *details, pl.when(~undated).then(GAP).alias(gap))

    def _take_turns(self, rows: pl.DataFrame, columns: Sequence[str], allowed: pl.Expr) -> pl.DataFrame:
        """Tier by tier, and within a tier the `late` rows last. In one turn all rows have a `visit_date`, or none."""
        rows = rows.with_columns(day=pl.coalesce("date", "visit_date"))
        self._ledger.note(rows.filter(pl.col("day").is_null()), "unmatched")
        rows = rows.drop_nulls("day")
        joined = seen = rows.clear()
        for _, turn in sorted(rows.partition_by("tier", "late", as_dict=True).items(), key=lambda item: item[0]):
            # What an earlier turn had, under the same date or code, must not serve a second visit,
            # nor come back from a table without QC after it failed in one with.
            fresh = turn.join(seen, on=("subject", "day"), how="anti").join(seen, on=("subject", "month"), how="anti")
            best = _best_of_repeats(self._without_copies(fresh.filter(~pl.col("failed")), seen), columns)
            free = self.visits.join(joined, on=VISIT, how="anti")
            if turn["visit_date"].has_nulls():
                found = nearest(free, best.drop("visit_date"), self._window_days, allowed).select(rows.columns)
                self._ledger.note(best, "unmatched")
            else:
                found = best.join(free, on=VISIT, how="semi")
            joined, seen = pl.concat([joined, found]), pl.concat([seen, turn])
        self._ledger.note(joined, "used")
        return joined

    def _without_copies(self, rows: pl.DataFrame, seen: pl.DataFrame) -> pl.DataFrame:
        """A row that bears its visit's date may be the copy of any nearby scan that has no visit code."""
        originals = seen.filter(pl.col("month").is_null()).select("subject", original="day")
        near = (pl.col("day") - pl.col("original")).dt.total_days().abs() <= self._window_days
        copies = rows.filter("copied").join(originals, on="subject").filter(near)
        return rows.join(copies, on=("table", ROW), how="anti")


def _best_of_repeats(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """One row for each occasion. The values themselves break the last tie, so that the order of rows never does."""
    blanks = pl.sum_horizontal(pl.col(columns).is_null())
    recency = -pl.col("processed").cast(pl.Int32)
    occasion = pl.struct("subject", pl.coalesce("visit_date", "date"))
    repeated = rows.select(occasion.is_duplicated()).to_series()
    order: tuple[str | pl.Expr, ...] = ("part", "doubt", recency, "screening", blanks, GAP.abs(), *columns, ROW)
    best = rows.filter(repeated).sort(order, nulls_last=True).filter(occasion.is_first_distinct())
    return pl.concat([rows.filter(~repeated), best])
