"""Typed columns from any table in one call, for a lab's own study."""

from collections import Counter
from collections.abc import Collection, Mapping

import polars as pl

from studyline.errors import InputError
from studyline.settings import parse
from studyline.sources.frames import TableLike, as_table
from studyline.sources.names import fold_name
from studyline.sources.settings import TableFormat


def read_columns(
    table: TableLike,
    form: TableFormat | Mapping[str, object] | None = None,
    *,
    identifiers: Collection[str] = (),
    labels: Collection[str] = (),
    numbers: Collection[str] = (),
    dates: Collection[str] = (),
    filled: bool = False,
    restricted: bool = True,
) -> pl.DataFrame:
    """The named columns of a CSV, TSV, Parquet or Excel file or a data frame, typed, and each row's number as `_row`.

    Args:
        form: What the file cannot say about itself: a `TableFile`, or the options of `--read`.
        identifiers: Text that is kept as written.
        labels: Categories, in lower case.
        filled: Refuse a row that lacks any of them.
        restricted: Quote no cell in a message.
    """
    form = parse(TableFormat, dict(form), "--read") if isinstance(form, Mapping) else form
    names = [*identifiers, *labels, *numbers, *dates]
    folded = Counter(map(fold_name, names))
    if twice := [name for name in names if folded[fold_name(name)] > 1]:
        raise InputError(f"The column '{twice[0]}' is asked for twice. Give each column one role.")
    found = as_table(table, form, names)
    rows = found.select(identifiers=identifiers, labels=labels, numbers=numbers, dates=dates, restricted=restricted)
    if filled:
        found.refuse_blanks(rows, names)
    return rows
