"""The rows of delimited text, checked for their width and cut down to the columns that are kept.

polars pads a short row in silence, which would hide a cut-off file, so it only gets rows that have passed here.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import polars as pl

from studyline.errors import InputError, rows_phrase
from studyline.sources.table import ROW

BLOCK_LINES = 500


class TextHeader(NamedTuple):
    separator: str
    row: int
    header: Sequence[str]


def read_cells(lines: Iterator[str], found: TextHeader, kept: Sequence[int], file: str) -> pl.DataFrame:
    """The kept cells under the header as text, after a column of row numbers."""
    body = _Body(found, kept, file)
    while block := list(islice(lines, BLOCK_LINES)):
        if not body.add_plain(block):
            body.add_carefully(block, lines)
    return body.cells()


def stream_rows(
    opening: list[str], later_lines: Iterator[str], found: TextHeader, file: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row under the header with its number, and its cells exactly as written. The first fault ends it."""
    # A space after a separator belongs to the cell, unless the header has such spaces too.
    exact_header = next(islice(csv.reader(opening, delimiter=found.separator), found.row - 1, None), None)
    padded = exact_header != found.header
    records = csv.reader(chain(opening, later_lines), delimiter=found.separator, skipinitialspace=padded, strict=True)
    widths, row, first_width = _Widths(found, file), 0, None
    try:
        for row, record in enumerate(records, 1):
            if row <= found.row or not any(cell and not cell.isspace() for cell in record):
                continue
            width = widths.of(record)
            if width is None or width != (first_width := first_width or width):
                raise widths.fault([row])
            yield row, record
    except csv.Error as error:
        if "field limit" in str(error):
            raise InputError(
                f"{file}, row {row + 1}: a cell of more than {csv.field_size_limit():,} characters. Split it, or look "
                "for a quote that is never closed."
            ) from None
        raise _open_quote(file, row + 1) from None


def _open_quote(file: str, row: int) -> InputError:
    return InputError(
        f"{file}, row {row}: a cell opens with a quote but does not end with one. Remove the stray quote, or copy the "
        "file again if it was cut off."
    )


class _Widths:
    """The rule for a row's width: a cell under every name, nothing beyond the header, and the same in all rows.

    So spare separators may end every row. On only some, they are as likely the comma of an unquoted 71,5.
    """

    def __init__(self, found: TextHeader, file: str) -> None:
        self._file, self._whole = file, len(found.header)
        self._named = max(index + 1 for index, name in enumerate(found.header) if name.strip())

    def of(self, record: list[str]) -> int | None:
        """The width that the other rows must share, or None if this one is ragged in itself."""
        if len(record) < self._named or any(map(str.strip, record[self._whole :])):
            return None
        return max(len(record), self._whole)

    def fault(self, rows: Sequence[int]) -> InputError:
        return InputError(
            f"{self._file}, {rows_phrase(rows)}: expected {self._named} cells, as in the header. "
            "Look for a cut-off file, a note under the table or a separator inside an unquoted cell."
        )


class _Body:
    """Collects the rows as plain CSV, each led by its number in the file."""

    def __init__(self, found: TextHeader, kept: Sequence[int], file: str) -> None:
        self._found, self._kept, self._file = found, kept, file
        self._width = len(found.header)
        self._widths = _Widths(found, file)
        self._bytes = io.BytesIO()
        self._text = io.TextIOWrapper(self._bytes, encoding="utf-8", newline="", write_through=True)
        self._rows_read = 0
        self._ragged: list[int] = []
        self._rows_by_width: dict[int, list[int]] = {}

    def add_plain(self, block: list[str]) -> bool:
        """Add a block of a wide file if each line is one full row. Arrow skips cells many times faster than `csv`."""
        if self._rows_read < self._found.row or len(self._kept) in (0, self._width):
            return False
        text, separator = "".join(block), self._found.separator
        if '"' in text and (text.count('"') % 2 or f'{separator} "' in text):
            return False
        import pyarrow as pa
        from pyarrow import csv as arrow

        names = [str(index) for index in self._kept]
        try:
            table = arrow.read_csv(
                pa.py_buffer(text.encode(errors="surrogateescape")),
                arrow.ReadOptions(column_names=list(map(str, range(self._width))), use_threads=False),
                arrow.ParseOptions(delimiter=separator),
                arrow.ConvertOptions(include_columns=names, column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            return False
        if table.num_rows != len(block):  # an empty line, or a cell of several lines
            return False
        numbered = pl.DataFrame(table).with_row_index(ROW, self._rows_read + 1)
        self._text.write(numbered.write_csv(include_header=False, line_terminator="\r\n"))
        self._rows_by_width.setdefault(self._width, [])
        self._rows_read += len(block)
        return True

    def add_carefully(self, block: list[str], later_lines: Iterator[str]) -> None:
        """Add a block row by row. Its last row may end in the later lines."""
        records = csv.reader(
            chain(block, later_lines), delimiter=self._found.separator, skipinitialspace=True, strict=True
        )
        writer = csv.writer(self._text)
        while records.line_num < len(block):
            self._rows_read += 1
            try:
                record = next(records)
            except csv.Error:
                raise _open_quote(self._file, self._rows_read) from None
            if self._rows_read <= self._found.row or not any(map(str.strip, record)):
                continue
            if (width := self._widths.of(record)) is None:
                self._ragged.append(self._rows_read)
                continue
            record += [""] * (self._width - len(record))
            self._rows_by_width.setdefault(width, []).append(self._rows_read)
            writer.writerow([self._rows_read, *(record[index] for index in self._kept)])

    def cells(self) -> pl.DataFrame:
        wider = (self._rows_by_width[width] for width in sorted(self._rows_by_width)[1:])
        if ragged := sorted(chain(self._ragged, *wider)):
            raise self._widths.fault(ragged)
        schema = pl.Schema({ROW: pl.Int64} | dict.fromkeys(map(str, self._kept), pl.String))
        body = self._bytes.getvalue()
        return pl.read_csv(body, has_header=False, schema=schema) if body else pl.DataFrame(schema=schema)
