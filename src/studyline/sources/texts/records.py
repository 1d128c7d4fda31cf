"""A table in the forms that language data comes in as well: JSON lines, and Parquet with lists in its cells."""

import gzip
import json
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from studyline.errors import InputError
from studyline.sources.settings import TableFormat
from studyline.sources.sizes import exceed
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import (
    MAX_TEXT_BYTES,
    PARQUET_SUFFIXES,
    TABLE_SUFFIXES,
    read_table,
    reading,
)

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_MOST_KEYS, _MOST_VALUES = 200, 25_000_000


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table(path: Path) -> bool:
    return suffix_of(path) in (*TABLE_SUFFIXES, *_JSON_SUFFIXES)


def read_records(path: Path, form: TableFormat, expect: Collection[str]) -> Table:
    """As `read_table`. A cell that holds a list or a mapping becomes JSON text."""
    with reading(path):
        if suffix_of(path) in _JSON_SUFFIXES:
            return _as_table(list(json_objects(path, form)), path, form)
        if suffix_of(path) in PARQUET_SUFFIXES and any(
            kind.is_nested() for kind in pl.scan_parquet(path, glob=False).collect_schema().dtypes()
        ):
            _refuse_large_lists(path)
            return _as_table(list(enumerate(pl.read_parquet(path, glob=False).to_dicts(), 1)), path, form)
    return read_table(path, form, expect)


def _refuse_large_lists(path: Path) -> None:
    """Each value becomes a Python object, however well the file packed it."""
    from pyarrow import ArrowException, parquet

    try:
        footer = parquet.read_metadata(path)
    except ArrowException:
        raise EOFError from None  # which `reading` explains
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    values = sum(group.column(place).num_values for group in groups for place in range(group.num_columns))
    if values > _MOST_VALUES or sum(group.total_byte_size for group in groups) > MAX_TEXT_BYTES:
        raise InputError(
            f"{path.name}: more than {_MOST_VALUES:,} values or {MAX_TEXT_BYTES // 10**6:,} MB once unpacked. "
            "Give a sample, or save it without its columns of lists."
        )


def whole_text(path: Path, form: TableFormat, label: str) -> str:
    """With plain line ends, and without a byte-order mark. Messages call the file by its label."""
    wrong_encoding = f"{label}: not {form.encoding} text. Save it as UTF-8, or set `encoding`, as to cp1252 or utf-16."
    if exceed([path], MAX_TEXT_BYTES):
        raise InputError(f"{label}: more than {MAX_TEXT_BYTES // 10**6:,} MB of text. Give a sample.")
    try:
        if path.suffix.lower() == ".gz" and not path.stat().st_size:  # gzip would give an empty text
            raise EOFError
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding=form.encoding) as file:
            text: str = file.read()
    except UnicodeError:
        raise InputError(wrong_encoding) from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "it is damaged or cut off"
        raise InputError(f"{label}: cannot be read: {cause}. Copy it again.") from None
    if "\0" in text:
        raise InputError(wrong_encoding)
    return text.removeprefix("\ufeff")


def json_objects(path: Path, form: TableFormat) -> Iterator[tuple[int, dict[str, Any]]]:
    """Those of JSON lines or of a list, each with its number. A blank line gives an empty one."""
    text = whole_text(path, form, path.name)
    if not text or text.isspace():
        raise InputError(f"{path.name}: empty. Expected JSON objects. Copy it again, or remove it.")
    is_list = text.lstrip().startswith("[")
    for row, line in enumerate([text] if is_list else text.split("\n"), 1):
        try:
            found = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError):
            found = None
        records = found if is_list and found is not None else [found]
        if not all(isinstance(record, dict) for record in records):
            raise InputError(
                f"{path.name}, line {row}: expected one JSON object on each line, or a list of objects. "
                "If the file is cut off, copy it again."
            )
        yield from enumerate(records, row)


def _as_table(records: list[tuple[int, dict[str, Any]]], path: Path, form: TableFormat) -> Table:
    keys = dict.fromkeys(key for _, record in records for key in record)
    if len(keys) > _MOST_KEYS:
        raise InputError(f"{path.name}: more than {_MOST_KEYS} different keys. Expected the same few in each record.")
    cells = {key: pl.Series([_cell(record.get(key)) for _, record in records], dtype=pl.String) for key in keys}
    return Table.from_frame(
        pl.DataFrame(cells | {ROW: pl.Series([row for row, _ in records], dtype=pl.Int64)}), path.name, form
    )


def _cell(value: Any) -> str | None:
    if value is None:
        return None
    text = json.dumps(value, default=str) if isinstance(value, list | dict) else str(value)
    return text.encode(errors="replace").decode()  # a post that was cut within an emoji ends in half a pair
