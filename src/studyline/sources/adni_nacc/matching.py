"""Pairing dated rows with visits, one to one."""

import polars as pl

VISIT = ("subject", "visit_date")
GAP = (pl.col("date") - pl.col("visit_date")).dt.total_days()
BELIES_CODE = (GAP.abs() > 365).fill_null(False)
"""A row dated this far from the visit with its code is from another occasion, such as a later phase's screening."""


def nearest(visits: pl.DataFrame, rows: pl.DataFrame, window_days: int, allowed: pl.Expr | None = None) -> pl.DataFrame:
    """The rows that find a visit, each joined to it. The smallest gaps are served first.

    Of equal gaps the earlier visit wins, then the earlier row, so that the order of the input never matters.

    Args:
        visits: One row for each `subject` and `visit_date`.
        rows: One row for each `subject` and `date`.
        allowed: A further condition on a pair.
    """
    distance = GAP.abs()
    pairs = rows.join(visits, on="subject").filter(distance <= window_days, True if allowed is None else allowed)
    pairs = pairs.sort(distance, "visit_date", "date")
    row = ("subject", "date")
    rounds = [pairs.clear()]
    # A pair that is the first choice of both its visit and its row is one that the greedy walk would take.
    while not pairs.is_empty():
        agreed = pairs.filter(pl.struct(VISIT).is_first_distinct(), pl.struct(row).is_first_distinct())
        rounds.append(agreed)
        for key in (VISIT, row):
            pairs = pairs.join(agreed, on=key, how="anti", maintain_order="left")
    return pl.concat(rounds)
