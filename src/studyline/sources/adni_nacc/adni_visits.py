"""ADNI's visit codes, and the visits that DXSUM and ADNIMERGE list between them."""

from collections.abc import Sequence

import polars as pl

from studyline.sources.adni_nacc.matching import BELIES_CODE, VISIT, nearest

_SCREENING = ["sc", "scmri", "v01", "v02", "4_sc"]
_BASELINE = ["bl", "v03", "4_bl"]


def visit_codes(months_in_viscode: bool) -> dict[str, pl.Expr]:
    """`month` since baseline, with screening as 0; `screening`; and `failed_screen`.

    Args:
        months_in_viscode: Whether VISCODE is written like VISCODE2. Elsewhere its follow-up codes belong to one
            phase, and are a last resort for a row without a date.
    """
    own = pl.col("VISCODE")
    comparable = own.is_in(_SCREENING + _BASELINE) | pl.col("date").is_null() | months_in_viscode
    code = pl.coalesce("VISCODE2", pl.when(comparable).then(own))
    months = code.str.extract(r"^m([0-9]{1,3})$").cast(pl.Int64)
    return {
        "month": pl.when(code.is_in(_SCREENING + _BASELINE)).then(0).otherwise(months),
        "screening": code.is_in(_SCREENING).fill_null(False),
        "failed_screen": own.eq_missing("f") | pl.col("VISCODE2").eq_missing("f"),
    }


def visits_of(tables: Sequence[pl.DataFrame], window_days: int) -> pl.DataFrame:
    """One visit for each code, dated by the first table that has it, and one for each row that no code places."""
    dated = [table.select("subject", "month", "screening", "date").drop_nulls(["subject", "date"]) for table in tables]
    coded = pl.concat(table.with_columns(order=order) for order, table in enumerate(dated)).drop_nulls("month")
    first = coded.sort("screening", "order", "date").unique(("subject", "month"), keep="first")
    visits = first.select("subject", "month", visit_date="date")
    for table in dated:
        table = table.join(visits, on=("subject", "month"), how="left")
        table = table.select("subject", "date", month=pl.when(~BELIES_CODE).then("month"))
        uncoded = table.filter(pl.col("month").is_null()).select("subject", "date").unique()
        # The two tables date the same visit some days apart.
        of_others = visits.join(table, on=("subject", "month"), how="anti").select(VISIT).unique()
        new = uncoded.join(nearest(of_others, uncoded, window_days), on=("subject", "date"), how="anti")
        visits = pl.concat([visits, new.rename({"date": "visit_date"})], how="diagonal")
    return visits
