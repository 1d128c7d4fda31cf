"""One door for the tables that the Python API accepts: a path, or a polars or pandas data frame."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Union

import polars as pl

from studyline.sources.settings import TableFormat
from studyline.sources.table import Table
from studyline.sources.table_files import read_table

if TYPE_CHECKING:
    import pandas as pd

TableLike = Union[Path, str, pl.DataFrame, "pd.DataFrame"]


def as_table(table: TableLike, form: TableFormat | None = None, expect: Collection[str] = ()) -> Table:
    if isinstance(table, Path | str):
        return read_table(Path(table), form, expect)
    return Table.from_frame(table if isinstance(table, pl.DataFrame) else pl.from_pandas(table), form=form)
