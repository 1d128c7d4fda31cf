"""A table of notes as typed batches, however large the file."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from studyline.errors import InputError, rows_phrase
from studyline.sources.dates import readings
from studyline.sources.notes.columns import expected_names, find_columns
from studyline.sources.notes.settings import NoteFormat
from studyline.sources.table import ROW, SHEET_CELL, Table
from studyline.sources.table_batches import Batch, read_batches

MAX_NOTE_CHARACTERS = 5_000_000
_FULL_EXCEL_CELL = 32_767
_IDENTIFIERS, _COUNTS, _TIMES = (
    ("note_id", "subject_id", "hadm_id"),
    ("note_seq", "note_num"),
    ("charttime", "storetime"),
)
SCHEMA = pl.Schema(
    {ROW: pl.Int64()}
    | dict.fromkeys(_IDENTIFIERS, pl.String())
    | dict.fromkeys(_COUNTS, pl.Int64())
    | dict.fromkeys(_TIMES, pl.Datetime("us"))
    | {"text": pl.String()}
)
_NO_IDENTIFIER = ["NA", "N/A", "NaN", "nan", "NULL", "null", "<NA>"]  # these would pass for one patient
_CLOCK = r"(?i)[t ,:](\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?(?:,\d+)? ?([ap]m)?"


def read_notes(path: Path, form: NoteFormat | None = None, restricted: bool = True) -> Iterator[pl.DataFrame]:
    """The notes in the file's order, in batches with the columns of `SCHEMA`.

    Args:
        restricted: Quote no cell in a message.
    """
    form = form or NoteFormat()
    columns = find_columns(path, form, restricted)
    typing, count, written = _Typing(path.name, columns, form, restricted), 0, 0
    for batch in read_batches(path, form, expected_names(form), columns.values()):
        notes = typing.notes(batch)
        if "note_id" in columns:  # Parquet's empty rows
            notes = notes.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
        else:
            notes = notes.with_columns(note_id=pl.int_range(pl.len()) + count + 1)
        if "subject_id" not in columns:
            notes = notes.with_columns(subject_id="note_id")
        count, written = count + notes.height, written + notes["text"].count()
        if notes.height:
            yield notes.select((pl.col(n) if n in notes else pl.lit(None)).cast(t).alias(n) for n, t in SCHEMA.items())
    if not count:
        raise InputError(f"{path.name}: no rows under the header. Expected one row for each note.")
    if not written:
        raise InputError(f"{path.name}: column '{columns['text']}' is empty. Name the notes' under `columns.text`.")


class _Typing:
    """Types one file's batches, and holds its dates to one order of day and month."""

    def __init__(self, file: str, columns: dict[str, str], form: NoteFormat, restricted: bool) -> None:
        self._file, self._columns, self._form, self._restricted = file, columns, form, restricted
        self._date_orders = {"month_first", "day_first"}

    def notes(self, batch: Batch) -> pl.DataFrame:
        table = Table(self._file, batch.header, batch.cells, batch.rows, self._form, batch.comma_locale)
        rows = batch.rows.cast(pl.Int64).to_frame(ROW)
        faults: list[str] = []
        typed = {}
        for role, name in self._columns.items():
            try:
                if role == "text":
                    typed[role] = self._text(batch, name)
                elif role in _IDENTIFIERS:
                    typed[role] = self._select(table, rows, "identifiers", name).replace(_NO_IDENTIFIER, None)
                else:
                    typed[role] = (self._count if role in _COUNTS else self._time)(table, rows, name)
            except InputError as error:
                faults += error.faults
        if faults:
            raise InputError(*faults)
        return rows.with_columns(**typed)

    def _select(self, table: Table, rows: pl.DataFrame, kind: str, name: str) -> pl.Series:
        cells = table.select(**{kind: [name]}, restricted=self._restricted, may_be_empty=True)
        return rows.join(cells.cast({ROW: pl.Int64}), on=ROW, how="left", maintain_order="left")[name]

    def _refuse(self, rows: pl.Series, faulty: pl.Series, name: str, fault: str) -> None:
        if faulty.any():
            raise InputError(f"{self._file}, {rows_phrase(rows.filter(faulty).to_list())}, column '{name}': {fault}")

    def _text(self, batch: Batch, name: str) -> pl.Series:
        cells = batch.cells.to_series([(each or "").strip() for each in batch.header].index(name))
        if cells.dtype == SHEET_CELL:
            cells = cells.struct["text"].fill_null(cells.struct["number"].cast(pl.String).str.strip_suffix(".0"))
            cut = "the note fills an Excel cell, so its end was cut off. Export the notes again, as CSV or Parquet."
            self._refuse(batch.rows, cells.str.len_chars() == _FULL_EXCEL_CELL, name, cut)
        if cells.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
            raise InputError(
                f"{self._file}: column '{name}' holds {cells.dtype.base_type()} values. Expected text: save it as "
                "such, or name another column under `columns.text`."
            )
        text = cells.cast(pl.String)
        long = f"expected a note of at most {MAX_NOTE_CHARACTERS:,} characters. Give each note a row of its own."
        self._refuse(batch.rows, text.str.len_chars() > MAX_NOTE_CHARACTERS, name, long)
        return pl.select(pl.when(text != "").then(text)).to_series()

    def _count(self, table: Table, rows: pl.DataFrame, name: str) -> pl.Series:
        numbers = self._select(table, rows, "numbers", name)
        faulty = (numbers != numbers.floor()) | (numbers.abs() > 2**53)
        self._refuse(rows[ROW], faulty, name, "expected a whole number. Correct or empty the cell.")
        return numbers

    def _time(self, table: Table, rows: pl.DataFrame, name: str) -> pl.Series:
        days, text = self._select(table, rows, "dates", name), self._select(table, rows, "texts", name)
        if not text.str.contains(r"^\d{4}").all():
            self._hold_order(rows[ROW], days, readings(text), name)
        hour, minute, second, half = text.str.extract_groups(_CLOCK).struct.unnest()
        hour, minute, second = (part.cast(pl.Float64, strict=False).fill_null(0) for part in (hour, minute, second))
        faulty = days.is_not_null() & ((hour > 23) | (minute > 59) | (second >= 61))
        self._refuse(rows[ROW], faulty, name, "expected a time of day such as 14:30. Correct the cell.")
        afternoon = (half.str.to_lowercase() == "pm").cast(pl.Int64)
        hours = (hour % 12 + 12 * afternoon).fill_null(hour)
        clock = ((hours * 3600 + minute * 60 + second) * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
        return days.cast(SCHEMA["charttime"]) + clock

    def _hold_order(self, rows: pl.Series, days: pl.Series, both_ways: pl.DataFrame, name: str) -> None:
        against = {order: days.is_not_null() & days.ne_missing(both_ways[order]) for order in self._date_orders}
        self._date_orders = {order for order, differs in against.items() if not differs.any()}
        if not self._date_orders:
            fault = "expected day and month in the same order as in the other dates. Write all as 2024-02-28."
            self._refuse(rows, next(iter(against.values())), name, fault)
        if len(self._date_orders) == 1:  # later batches may prove nothing themselves
            self._form = self._form.model_copy(update={"dates": next(iter(self._date_orders))})
