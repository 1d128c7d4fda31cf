"""Finding the table in a CSV, TSV, Parquet or Excel file. `table` types the cells."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import fastexcel
import polars as pl

from studyline.errors import InputError
from studyline.sources.delimited import read_cells
from studyline.sources.names import fold_name
from studyline.sources.settings import Notation, TableFormat
from studyline.sources.sizes import exceed
from studyline.sources.table import ROW, Table
from studyline.sources.table_headers import (
    HEADER_SEARCH_ROWS,
    filled_cells,
    find_text_header,
    places_of,
)
from studyline.sources.workbooks import find_sheet, open_workbook, whole_sheet

MAX_TEXT_BYTES = 500_000_000
MAX_WIDE_TEXT_BYTES = 10_000_000_000  # when only some columns are kept
MAX_PARQUET_CELLS = 250_000_000
MAX_LINE_CHARACTERS = 20_000_000

PARQUET_SUFFIXES = (".parquet", ".pq")
EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *PARQUET_SUFFIXES, *EXCEL_SUFFIXES)


def read_table(
    path: Path, form: Notation | None = None, expect: Collection[str] = (), *, only_expected: bool = False
) -> Table:
    """Read the table in a file.

    Args:
        path: A Parquet or Excel file, by its suffix; anything else is delimited text, optionally gzipped.
        form: What the file cannot say about itself.
        expect: Names of columns that the caller will ask for. They help to find the header and the sheet.
        only_expected: Leave the other columns of a text or Parquet file out, which lets it be far larger.
    """
    form = form or TableFormat()
    wanted = {fold_name(name) for name in expect}
    with reading(path):
        if path.suffix.lower() in PARQUET_SUFFIXES:
            return _read_parquet(path, form, wanted if only_expected else None)
        if path.suffix.lower() in EXCEL_SUFFIXES:
            return Table(path.name, *whole_sheet(path, form, wanted), form)
        return _read_text(path, form, wanted, only_expected)


def read_header(path: Path, form: Notation | None = None, expect: Collection[str] = ()) -> list[str]:
    """The columns that `read_table` would find, from the file's first rows alone."""
    form = form or TableFormat()
    wanted = {fold_name(name) for name in expect}
    with reading(path):
        if path.suffix.lower() in PARQUET_SUFFIXES:
            return pl.scan_parquet(path, glob=False).collect_schema().names()
        if path.suffix.lower() in EXCEL_SUFFIXES:
            header = find_sheet(open_workbook(path), path, form, wanted).header
        else:
            with open_text(path, form, lenient=True) as file:
                header = find_text_header(opening_lines(file, path), path, wanted).header
    return [name.strip() for name in filled_cells(header)]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Give the path of a CSV, TSV, Parquet or Excel file.")
    try:
        yield
    except (
        OSError,
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
        NotImplementedError,  # zipfile's answer to a damaged directory
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,  # and polars' to some damaged Parquet pages
        fastexcel.FastExcelError,
    ) as error:
        # The libraries' own messages may quote cells, so only the system's are passed on.
        likely = f"it is damaged, cut off, locked by a password or not a {path.suffix} file"
        cause = getattr(error, "strerror", None) or likely
        raise InputError(f"{path.name}: cannot be read: {cause}. Save or copy it again.") from None


def _read_parquet(path: Path, form: Notation, only: set[str] | None) -> Table:
    scan = pl.scan_parquet(path, glob=False)
    if only is not None:
        scan = scan.select(pl.nth(places_of(scan.collect_schema().names(), only)))
    refuse_many_cells(scan, path)
    return Table.from_frame(scan.collect(), name=path.name, form=form)


def refuse_many_cells(scan: pl.LazyFrame, path: Path) -> None:
    if scan.select(pl.len()).collect().item() * scan.collect_schema().len() > MAX_PARQUET_CELLS:
        raise InputError(f"{path.name}: more than {MAX_PARQUET_CELLS:,} cells. Save only the columns needed.")


def _read_text(path: Path, form: Notation, wanted: set[str], only_wanted: bool) -> Table:
    limit = MAX_WIDE_TEXT_BYTES if only_wanted else MAX_TEXT_BYTES
    if exceed([path], limit):
        raise InputError(f"{path.name}: more than {limit // 10**6:,} MB of text. Save it as Parquet.")
    with open_text(path, form, lenient=only_wanted) as file:
        opening = opening_lines(file, path)
        found = find_text_header(opening, path, wanted)
        kept = places_of(found.header, wanted) if only_wanted else range(len(found.header))
        cells = read_cells(chain(opening, bounded_lines(file, path)), found, kept, path.name)
    header = [found.header[index] for index in kept]
    return Table(path.name, header, cells.drop(ROW), cells[ROW], form, comma_locale=found.separator == ";")


def _opener(path: Path) -> Callable[..., IO[Any]]:
    return gzip.open if path.suffix.lower() == ".gz" else open


@contextmanager
def open_text(path: Path, form: Notation, lenient: bool, newline: str | None = None) -> Iterator[IO[str]]:
    """If lenient, a byte outside the encoding is a fault only in a cell that is kept."""
    csv.field_size_limit(MAX_TEXT_BYTES)  # under a wrong separator, a wide table's line is a single cell
    errors = "surrogateescape" if lenient else None
    try:
        with _opener(path)(path, "rt", encoding=form.encoding, errors=errors, newline=newline) as file:
            yield file
    except UnicodeError:
        raise InputError(
            f"{path.name}: not {form.encoding} text. Save it as 'CSV UTF-8', or set `encoding` to cp1252 "
            "(Excel's CSV on Windows) or utf-16 (its 'Unicode text')."
        ) from None


def opening_lines(file: IO[str], path: Path) -> list[str]:
    lines = list(islice(bounded_lines(file, path), 2 * HEADER_SEARCH_ROWS + 1))
    first = "".join(lines[:1]).removeprefix("\ufeff")
    first[:1].encode()  # however lenient the reading, this refuses the mark that opens UTF-16
    return [first, *lines[1:]]


def bounded_lines(file: IO[str], path: Path) -> Iterator[str]:
    """A line past the limit is refused before it can fill the memory."""
    while line := file.readline(MAX_LINE_CHARACTERS + 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{path.name}: a line of more than {MAX_LINE_CHARACTERS:,} characters. Expected rows of text. If a "
                "download broke off, copy the file again."
            )
        yield line
