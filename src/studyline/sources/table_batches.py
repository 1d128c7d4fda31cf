"""A table of any size, read some rows at a time."""

import csv
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import polars as pl

from studyline.sources.delimited import stream_rows
from studyline.sources.names import fold_name
from studyline.sources.settings import Notation
from studyline.sources.table_files import (
    EXCEL_SUFFIXES,
    MAX_LINE_CHARACTERS,
    PARQUET_SUFFIXES,
    bounded_lines,
    open_text,
    opening_lines,
    reading,
)
from studyline.sources.table_headers import (
    Row,
    find_text_header,
    places_of,
)
from studyline.sources.workbooks import whole_sheet

BATCH_ROWS = 20_000
BATCH_CHARACTERS = 20_000_000
_Part = TypeVar("_Part")


class Batch(NamedTuple):
    """Some rows of a table, still as the file had them."""

    header: Row
    cells: pl.DataFrame
    rows: pl.Series
    comma_locale: bool = False


def read_batches(path: Path, form: Notation, expect: Collection[str], keep: Collection[str]) -> Iterator[Batch]:
    """The columns to `keep` from a file of any size, with the spaces and line breaks in their cells untouched."""
    wanted, kept = {fold_name(name) for name in expect}, {fold_name(name) for name in keep}
    with reading(path):
        if path.suffix.lower() in PARQUET_SUFFIXES:
            yield from _parquet_batches(path, kept)
        elif path.suffix.lower() in EXCEL_SUFFIXES:
            header, cells, rows = whole_sheet(path, form, wanted)
            filled = cells.select(pl.any_horizontal(_is_filled(name) for name in cells.columns)).to_series()
            places = places_of(header, kept)
            yield Batch([header[index] for index in places], cells[:, places].filter(filled), rows.filter(filled))
        else:
            yield from _text_batches(path, form, wanted, kept)


def _is_filled(column: str) -> pl.Expr:
    cell = pl.col(column).struct
    return cell["number"].is_not_null() | (cell["text"].str.strip_chars().fill_null("") != "")


def _parquet_batches(path: Path, kept: set[str]) -> Iterator[Batch]:
    import pyarrow as pa
    from pyarrow import parquet

    first = 1
    try:
        # Without these options, a whole row group is held at once, and one may be the whole file.
        with parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            names = [name for name in file.schema_arrow.names if fold_name(name) in kept]
            # A size in the file's footer says nothing of repeated texts, so small pieces are gathered instead.
            pieces = (pl.DataFrame(piece) for piece in file.iter_batches(64, columns=names, use_threads=False))
            for gathered in _gather(pieces, lambda piece: (piece.height, int(piece.estimated_size()))):
                cells = pl.concat(gathered, rechunk=True)
                yield Batch(cells.columns, cells, pl.int_range(first, first + cells.height, eager=True))
                first += cells.height
    except (pa.ArrowException, OSError):
        raise EOFError from None  # Arrow's own message may quote a cell


def _text_batches(path: Path, form: Notation, wanted: set[str], kept: set[str]) -> Iterator[Batch]:
    with open_text(path, form, lenient=True, newline="") as file:
        opening = opening_lines(file, path)
        found = find_text_header(opening, path, wanted)
        places = places_of(found.header, kept)
        csv.field_size_limit(MAX_LINE_CHARACTERS)
        whole_rows = stream_rows(opening, bounded_lines(file, path), found, path.name)
        records = ((row, [cells[at] for at in places]) for row, cells in whole_rows)
        for gathered in _gather(records, lambda record: (1, sum(map(len, record[1])))):
            rows, cells = zip(*gathered, strict=True)
            columns = (pl.Series(str(at), each, pl.String) for at, each in enumerate(zip(*cells, strict=True)))
            yield Batch(
                [found.header[at] for at in places], pl.DataFrame(columns), pl.Series(rows), found.separator == ";"
            )


def _gather(parts: Iterator[_Part], measure: Callable[[_Part], tuple[int, int]]) -> Iterator[list[_Part]]:
    """Lists of parts, each ending where its rows or its characters fill a batch."""
    gathered, rows, characters = [], 0, 0
    for part in parts:
        gathered.append(part)
        height, size = measure(part)
        rows, characters = rows + height, characters + size
        if rows >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield gathered
            gathered, rows, characters = [], 0, 0
    if gathered:
        yield gathered
