"""Settings of the shared sources."""

import codecs
from typing import Literal

from pydantic import field_validator

from studyline.settings import InputPath, Names, Settings


class Notation(Settings):
    """How a file writes its text, numbers and dates."""

    encoding: str = "utf-8"
    """The encoding of a text file. Excel's plain CSV from Windows is cp1252, and its Unicode text utf-16."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, one for the whole table. Needed only when the numbers leave it open, as 1,234 does."""
    dates: Literal["month_first", "day_first"] | None = None
    """The order of day and month, one for the whole table. Needed only when the dates leave it open, as 01/02/2024
    does."""

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)  # unlike a lookup, refuses codecs that are not for text, such as zip
        except LookupError:
            raise ValueError("Unknown encoding. Common ones are utf-8, cp1252 and utf-16.") from None
        return codecs.lookup(encoding).name


class TableFormat(Notation):
    """What a table file cannot say about itself."""

    sheet: str | None = None
    """The Excel sheet; by default the one with the wanted columns. Needed only when several could be the table."""
    missing: Names = ()
    """Codes that mean "not measured", such as `[-999, "<LOD"]`, in every column but the identifier. Blanks, NA and the
    like always do."""


class TableFile(TableFormat):
    """A CSV, TSV, Parquet or Excel file."""

    kind: Literal["table"] = "table"
    """Selects this source, which is also the default."""
    path: InputPath
    """The file. A text file may be gzipped."""
