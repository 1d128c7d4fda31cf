"""Finding the table in a CSV, TSV, Parquet or Excel file, and writing one back. Cells are typed in `table`."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

import fastexcel
import polars as pl

from studyline.errors import InputError, listing, rows_phrase, suggestion
from studyline.sources.settings import TableFormat
from studyline.sources.table import Table, fold_name

MAX_TEXT_BYTES = 500_000_000
MAX_EXCEL_BYTES = 50_000_000
MAX_PARQUET_CELLS = 250_000_000
HEADER_SEARCH_ROWS = 50

Row = Sequence[str | None]


def read_table(path: Path, form: TableFormat | None = None, expect: Collection[str] = ()) -> Table:
    """Read the table in a file.

    Args:
        path: A Parquet or Excel file, by its suffix; anything else is delimited text, optionally gzipped.
        form: What the file cannot say about itself.
        expect: Names of columns that the caller will ask for. They help to find the header and the sheet.
    """
    form = form or TableFormat()
    if not path.is_file():
        raise InputError(f"{path}: no such file. Give the path of a CSV, TSV, Parquet or Excel file.")
    wanted = {fold_name(name) for name in expect}
    try:
        match path.suffix.lower():
            case ".parquet" | ".pq":
                return _read_parquet(path, form)
            case ".xlsx" | ".xlsm" | ".xlsb" | ".xls" | ".ods":
                return _read_excel(path, form, wanted)
            case _:
                return _read_text(path, form, wanted)
    except (
        OSError,
        EOFError,
        zlib.error,
        csv.Error,
        pl.exceptions.PolarsError,
        fastexcel.FastExcelError,
    ) as error:
        # The libraries' own messages may quote cells, so only the system's are passed on.
        cause = getattr(error, "strerror", None) or f"it is damaged, cut off or not a {path.suffix} file"
        raise InputError(f"{path.name}: cannot be read: {cause}. Save or copy it again.") from None


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write a .parquet file, or a .csv file in which a spreadsheet will take no text for a formula."""
    if path.suffix.lower() == ".parquet":
        frame.write_parquet(path, use_pyarrow=True)
        return
    texts = [pl.nth(index) for index, dtype in enumerate(frame.dtypes) if dtype == pl.String]
    frame.with_columns(
        pl.when(text.str.contains(r"^[=+\-@\t\r]") & text.cast(pl.Float64, strict=False).is_null())
        .then(text.str.replace("^", "'"))
        .otherwise(text)
        for text in texts
    ).rename(lambda name: f"'{name}" if name.startswith(tuple("=+-@")) else name).write_csv(path)


def _read_parquet(path: Path, form: TableFormat) -> Table:
    scan = pl.scan_parquet(path, glob=False)
    if scan.select(pl.len()).collect().item() * scan.collect_schema().len() > MAX_PARQUET_CELLS:
        raise InputError(f"{path.name}: more than {MAX_PARQUET_CELLS:,} cells. Save only the columns needed.")
    return Table.from_frame(scan.collect(), name=path.name, form=form)


def _read_text(path: Path, form: TableFormat, wanted: set[str]) -> Table:
    too_large = InputError(
        f"{path.name}: more than {MAX_TEXT_BYTES // 10**6} MB of text. Save it as Parquet."
    )
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise too_large
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=form.encoding) as file:
            text = file.read(MAX_TEXT_BYTES + 1).removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{path.name}: not {form.encoding} text. Save it as 'CSV UTF-8', or set `encoding` to cp1252 "
            "(Excel's CSV on Windows) or utf-16 (its 'Unicode text')."
        ) from None
    if len(text) > MAX_TEXT_BYTES:
        raise too_large

    lines = io.StringIO(text)
    opening = list(islice(lines, 2 * HEADER_SEARCH_ROWS))
    previews = {mark: list(csv.reader(opening, delimiter=mark, skipinitialspace=True)) for mark in "\t;|,"}
    separator = max(previews, key=lambda mark: _table_likeness(previews[mark], wanted))
    header_index = _find_header(previews[separator], wanted, path)
    header = previews[separator][header_index]

    lines.seek(0)
    body, rows = _regular_body(lines, separator, header_index, header, path)
    schema = {str(index): pl.String for index in range(len(header))}
    cells = pl.read_csv(body, has_header=False, schema=schema) if rows else pl.DataFrame(schema=schema)
    return Table(
        path.name, header, cells, pl.Series(rows, dtype=pl.Int64), form, comma_locale=separator == ";"
    )


def _regular_body(
    lines: io.StringIO, separator: str, header_index: int, header: Row, path: Path
) -> tuple[bytes, list[int]]:
    """The rows under the header as plain CSV, and their numbers in the file.

    polars pads a short row in silence, which would hide a cut-off file, so widths are checked here.
    """
    named_width = max(index + 1 for index, name in enumerate(header) if name and name.strip())
    body = io.StringIO()
    writer = csv.writer(body)
    kept: list[int] = []
    ragged: list[int] = []
    records = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for number, record in islice(enumerate(records, start=1), header_index + 1, None):
        if not any(map(str.strip, record)):
            continue
        if len(record) < named_width or any(map(str.strip, record[len(header) :])):
            ragged.append(number)
        writer.writerow(record[: len(header)] + [""] * (len(header) - len(record)))
        kept.append(number)
    if ragged:
        raise InputError(
            f"{path.name}, {rows_phrase(ragged)}: expected {named_width} cells, as in the header. Look for a "
            "cut-off file, a note under the table, a stray quote or a separator inside an unquoted cell."
        )
    return body.getvalue().encode(), kept


def _read_excel(path: Path, form: TableFormat, wanted: set[str]) -> Table:
    if path.stat().st_size > MAX_EXCEL_BYTES:
        raise InputError(
            f"{path.name}: larger than {MAX_EXCEL_BYTES // 10**6} MB. Save it as CSV or Parquet."
        )
    book = fastexcel.read_excel(path)
    if form.sheet is not None and form.sheet not in book.sheet_names:
        raise InputError(f"{path.name}: no sheet '{form.sheet}'. {suggestion(form.sheet, book.sheet_names)}")
    previews = {
        sheet: book.load_sheet(
            sheet, header_row=None, skip_rows=0, n_rows=HEADER_SEARCH_ROWS, dtypes="string"
        )
        .to_polars()
        .rows()
        for sheet in ([form.sheet] if form.sheet is not None else book.sheet_names)
    }
    likeness = {sheet: _table_likeness(rows, wanted) for sheet, rows in previews.items()}
    # A sheet of notes has one column; between real tables only the wanted names can choose.
    rank = {sheet: (matches, min(width, 2)) for sheet, (matches, width) in likeness.items()}
    candidates = [sheet for sheet in rank if rank[sheet] == max(rank.values())]
    header_index = _find_header(previews[candidates[0]], wanted, path)
    if len(candidates) > 1:
        raise InputError(f"{path.name}: sheets {listing(candidates)} could each be the table. Set `sheet`.")

    sheet = book.load_sheet(candidates[0], header_row=header_index, schema_sample_rows=None)
    cells = sheet.to_polars()
    header = [*previews[candidates[0]][header_index]]
    names = [
        header[column.index] if column.index < len(header) else None for column in sheet.selected_columns
    ]
    rows = pl.int_range(cells.height, eager=True) + header_index + 2
    return Table(path.name, names, cells, rows, form)


def _filled(row: Row) -> list[str]:
    return [cell for cell in row if cell and cell.strip()]


def _matches(row: Row, wanted: set[str]) -> int:
    return len(wanted & {fold_name(cell) for cell in _filled(row)})


def _table_likeness(rows: Sequence[Row], wanted: set[str]) -> tuple[int, int]:
    """How many wanted names one row holds, then the width that most rows share."""
    widths = Counter(len(row) for row in rows if _filled(row))
    if not widths:
        return 0, 0
    width = max(widths, key=lambda width: (widths[width], width))
    return max(_matches(row, wanted) for row in rows), width


def _find_header(rows: Sequence[Row], wanted: set[str], path: Path) -> int:
    """The row with the most wanted names or, failing that, the first that is nearly as full as any."""
    rows = rows[:HEADER_SEARCH_ROWS]
    fullness = [len(_filled(row)) for row in rows]
    if not any(fullness):
        raise InputError(f"{path.name}: the file is empty. Expected a header and one row for each record.")
    matches = [_matches(row, wanted) for row in rows]
    if any(matches):
        return matches.index(max(matches))
    return next(index for index, count in enumerate(fullness) if count >= 0.75 * max(fullness))
