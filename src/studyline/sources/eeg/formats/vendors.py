"""Headset programs whose exports are no plain tables: they lack a header row, or their rows differ in length."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from studyline.errors import InputError
from studyline.sources.delimited import TextHeader, read_cells
from studyline.sources.eeg.settings import Reading
from studyline.sources.sizes import exceed
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import MAX_TEXT_BYTES
from studyline.sources.table_headers import HEADER_SEARCH_ROWS

_OPENING_CHARACTERS = 50_000


class Export(NamedTuple):
    device: str
    row: int
    """The last one above the samples."""
    header: list[str]
    """A column without a name is not read."""
    rate: float | None = None
    optional_last: bool = False
    """Rows leave the last cell out when it is empty."""


def recognise(file: Path, reading: Reading) -> Export | None:
    """Only as the program wrote it. Once a spreadsheet has saved it in another form, it is a plain table."""
    try:
        with _open(file, reading) as stream:
            lines = stream.read(_OPENING_CHARACTERS).removeprefix("\ufeff").split("\n")
        rows = list(islice(csv.reader(lines, skipinitialspace=True), HEADER_SEARCH_ROWS))
    except (InputError, csv.Error):  # reading it as a table will give the cause
        return None
    return (_openbci(rows) or _emotiv(rows) or _mind_monitor(rows)) if rows[0] else None


def read_export(file: Path, export: Export, reading: Reading) -> Table:
    kept = [index for index, name in enumerate(export.header) if name]
    required = [*export.header[:-1], ""] if export.optional_last else export.header
    with _open(file, reading) as stream:
        if exceed([file], MAX_TEXT_BYTES):
            raise InputError(f"more than {MAX_TEXT_BYTES // 10**6:,} MB of text. Split it, or save it as Parquet.")
        cells = read_cells(stream, TextHeader(",", export.row, required), kept, file.name)
    return Table(file.name, [export.header[index] for index in kept], cells.drop(ROW), cells[ROW], reading)


def _openbci(rows: list[list[str]]) -> Export | None:
    """The GUI's settings are comments. Before version 5, no header follows them."""
    first = next((index for index, row in enumerate(rows) if row and not row[0].startswith("%")), None)
    if not rows[0][0].startswith("%OpenBCI") or first is None or len(rows[first]) < 2:
        return None
    comments = "\n".join(row[0] for row in rows[:first] if row)
    rate = _number(r"Sample Rate = ", comments)
    if rows[first][0] == "Sample Index":
        names = [name.strip() for name in rows[first]]
        used = [name not in (*names[:index], "Other", "Not Used") for index, name in enumerate(names)]
        return Export("OpenBCI", first + 1, [name * keep for name, keep in zip(names, used, strict=True)], rate)
    count = int(_number(r"Number of channels = ", comments) or 0)
    if not 0 < count < len(rows[first]) or not re.fullmatch(r"[\d.]+", rows[first][0]):
        return None
    header = ["Sample Index", *(f"EXG Channel {number}" for number in range(count))]
    header += [""] * (len(rows[first]) - len(header))
    if re.fullmatch(r"\d{13}", rows[first][-1]):  # milliseconds since 1970
        header[-1] = "Timestamp"
    return Export("OpenBCI", first, header, rate)


def _emotiv(rows: list[list[str]]) -> Export | None:
    """The first row holds `key:value` cells. TestBench lists the columns in one of them; EmotivPRO has a header."""
    if not rows[0][0].startswith("title:") or len(rows) < 2:
        return None
    rate = _number(r"sampling(?: rate)?: ?(?:eeg_)?", ",".join(rows[0]))
    if labels := next((cell for cell in rows[0] if cell.startswith("labels:")), None):
        return Export("Emotiv", 1, labels.removeprefix("labels:").split(), rate)
    return Export("Emotiv", 2, rows[1], rate) if any(name.startswith("EEG.") for name in rows[1]) else None


def _mind_monitor(rows: list[list[str]]) -> Export | None:
    if rows[0][0] == "TimeStamp" and rows[0][-1] == "Elements":
        return Export("Muse", 1, rows[0], optional_last=True)
    return None


def _number(before: str, text: str) -> float | None:
    found = re.search(rf"{before}(\d+(\.\d+)?)", text)
    return float(found[1]) if found else None


@contextmanager
def _open(file: Path, reading: Reading) -> Iterator[IO[str]]:
    try:
        with (gzip.open if file.suffix.lower() == ".gz" else open)(file, "rt", encoding=reading.encoding) as stream:
            yield stream
    except UnicodeError:
        raise InputError(f"not {reading.encoding} text. Export it again, or set `encoding`.") from None
    except (OSError, EOFError, zlib.error):
        raise InputError("cannot be read: it is damaged or cut off. Copy it again.") from None
