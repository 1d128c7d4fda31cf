"""Typing the cells of a table: columns found by name, numbers and dates as people write them, all faults at once."""

import copy
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Self

import polars as pl

from studyline.errors import InputError, rows_phrase, suggestion
from studyline.sources.dates import readings
from studyline.sources.names import fold_name
from studyline.sources.settings import Notation, TableFormat

ROW = "_row"
"""The column that keeps each record's row number in its file, for messages."""

TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
"""The words that count as numbers."""

SHEET_CELL = pl.Struct({"text": pl.String, "number": pl.Float64})
"""A spreadsheet's cell holds one or the other. Its number has no decimal mark to be read."""

_PADDING = r"^[\s\p{Cc}\p{Cf}]+|[\s\p{Cc}\p{Cf}]+$"  # also NULs and zero-width marks, which nobody sees
_FORMULA_ERROR = r"^#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)$"
_BLANKS = ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", ".", "-", "--", "–", "—", "?"]
_BLANK_NUMBERS = ["none", "missing"]  # as labels, these may mean something
_BLANK_DATES = ["nat", "0000-00-00"]  # pandas' and MySQL's
_DATE_ORDERS = ("month_first", "day_first")
_SUMMARY_LABELS = ["total", "totals", "grand total", "sum", "mean", "average"]
_STATISTICS = [*_SUMMARY_LABELS, "sd", "std", "median", "min", "max", "range", "n", "count"]
_SUMMARY_ROWS = 5  # a mean may be followed by its SD, range and count
_GROUPING_MARK = {".": ",", ",": "."}


def fold_label(label: pl.Expr) -> pl.Expr:
    """A category's label in one spelling, so that `Control.` is `control` and `1.0` is `1`."""
    text = label.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace_all(r"\s+", " ")
    text = text.str.replace(r"(\p{L})\.$", "$1")
    return text.str.replace(r"^(-?\d+)[.,]0+$", "$1").str.replace(r"^(-?\d+),(\d+)$", "$1.$2")


def fold_labels(labels: Sequence[str]) -> list[str]:
    return pl.select(fold_label(pl.lit(pl.Series(labels, dtype=pl.String)))).to_series().to_list()


def _number_pattern(decimal: str) -> str:
    point, group = re.escape(decimal), f"[{_GROUPING_MARK[decimal]} '’]"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"  # \d would admit digits that no cast reads
    return rf"^[+-]?({whole}({point}[0-9]*)?|{point}[0-9]+)(e[+-]?[0-9]+)?$"


class Table:
    """A header and the cells under it, still as the file had them."""

    def __init__(
        self,
        name: str,
        header: Sequence[str | None],
        cells: pl.DataFrame,
        rows: pl.Series,
        form: Notation,
        comma_locale: bool = False,
    ) -> None:
        self.name = name
        self._header = [(cell or "").strip() for cell in header]
        self._folded_header = [fold_name(name) for name in self._header]
        self._cells = cells.get_columns()
        self._rows = rows.alias(ROW)
        self._form = form
        self._comma_locale = comma_locale
        self._missing: tuple[str, ...] = ()
        self._remedy = "Correct or empty the cell."
        if isinstance(form, TableFormat):
            self._missing, self._remedy = form.missing, "Correct the cell, or list the code under `missing`."

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, name: str = "the table", form: Notation | None = None) -> Self:
        rows = frame[ROW] if ROW in frame else pl.int_range(1, frame.height + 1, eager=True)
        return cls(name, frame.columns, frame, rows, form or TableFormat())

    @property
    def columns(self) -> list[str]:
        return [name for name in self._header if name and name != ROW]

    def has(self, name: str) -> bool:
        return bool(self._positions(name))

    def first_of(self, names: Iterable[str]) -> str | None:
        """The first of a column's usual names that the table has."""
        return next(filter(self.has, names), None)

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column's values are numbers. The rest are then faults, not categories."""
        if not self.has(name) or not _is_plain(cells := self._cells[self._positions(name)[0]]):
            return False
        text = self._number_text(cells).drop_nulls()
        text = text.filter(~text.str.to_uppercase().str.contains(_FORMULA_ERROR))
        numbers = text.str.contains(_number_pattern(".")) | text.str.contains(_number_pattern(","))
        return 2 * numbers.sum() >= len(text)

    def without(self, pattern: str, names: Collection[str]) -> Self:
        """The table with a pattern erased from the text of some columns, such as the > of >1700."""
        table = copy.copy(self)
        table._cells = list(self._cells)
        for index in (index for name in names for index in self._positions(name)):
            cells = self._cells[index]
            if cells.dtype == SHEET_CELL:
                text = pl.field("text").str.replace(pattern, "")
                table._cells[index] = pl.select(pl.lit(cells).struct.with_fields(text)).to_series()
            elif cells.dtype in (pl.String, pl.Categorical, pl.Enum):
                table._cells[index] = cells.cast(pl.String).str.replace(pattern, "")
        return table

    def select(
        self,
        *,
        identifiers: Collection[str] = (),
        texts: Collection[str] = (),
        labels: Collection[str] = (),
        numbers: Collection[str] = (),
        dates: Collection[str] = (),
        restricted: bool = True,
        may_be_empty: bool = False,
    ) -> pl.DataFrame:
        """The named columns, typed and under the names asked for, with row numbers and without empty rows.

        Args:
            identifiers: Text kept as written, so that 007 stays 007. One such as `total` is taken for a summary.
            texts: Any other text, kept as written.
            labels: Categories, in the spelling of `fold_label`.
            numbers: Finite floats, or null where not measured.
            dates: Calendar days, without their time.
            restricted: Quote no cell in a message.
            may_be_empty: Accept a table without records.
        """
        faults: list[str] = []
        names = (*identifiers, *texts, *labels, *numbers, *dates)
        # Until one name is found, the supposed header may be someone's record.
        header_known = any(map(self.has, names))
        found = {name: self._find(name, restricted, header_known, faults) for name in names}
        cells = {name: column.alias(name) for name, column in found.items() if column is not None}
        sound = {
            name: self._sound_text(cells[name], faults) for name in (*identifiers, *texts, *labels) if name in cells
        }
        columns = {name: self._labels(text) if name in labels else text for name, text in sound.items()}
        columns |= self._numbers([cells[name] for name in numbers if name in cells], restricted, faults)
        columns |= self._dates([cells[name] for name in dates if name in cells], restricted, faults)
        if faults:
            raise InputError(*faults)

        frame = pl.DataFrame([self._rows, *columns.values()])
        frame = frame.filter(pl.any_horizontal(pl.nth(range(1, frame.width)).is_not_null()))
        if frame.is_empty() and not may_be_empty:
            raise InputError(f"{self.name}: no rows under the header. Expected one row for each record.")
        last = frame.tail(_SUMMARY_ROWS)
        for name in identifiers:
            self._refuse_summary(last[ROW].filter(_says(last[name])))
        if numbers:
            self.refuse_summary(frame, labels)
        return frame

    def refuse_summary(self, rows: pl.DataFrame, labels: Collection[str] = ()) -> None:
        """Of rows that `select` gave, closing ones that say `Total` in the first column, be that read or not."""
        last = self._rows.is_in(rows[ROW].slice(1).tail(_SUMMARY_ROWS).to_list())
        unnamed = next((place for place, name in enumerate(self._header) if name), 0)  # an index, or an empty margin
        categories = {place for name in labels for place in self._positions(name)}
        for place, first in enumerate(self._cells[: unnamed + 1]):
            if place not in categories and _is_plain(first) and _says(closing := _text(first.filter(last))).any():
                records_follow = (~_says(closing, _STATISTICS).fill_null(True)).cum_sum(reverse=True) > 0
                alone = _text(first).is_unique().filter(last)  # a category called `average` would repeat
                self._refuse_summary(self._rows.filter(last).filter(_says(closing) & alone & ~records_follow))

    def _refuse_summary(self, rows: pl.Series) -> None:
        if len(rows):
            where = f"{self.name}, {rows_phrase(rows.to_list())}"
            raise InputError(f"{where}: a summary, not a record. Delete it or, if it is a record, move it up.")

    def refuse_blanks(self, rows: pl.DataFrame, names: Collection[str]) -> None:
        """Among rows that `select` gave."""
        gaps = {name: rows[ROW].filter(rows[name].is_null()).to_list() for name in names}
        if faults := [
            f"{self.name}, {rows_phrase(where)}, column '{name}': expected a value. Fill it in, or delete the row."
            for name, where in gaps.items()
            if where
        ]:
            raise InputError(*faults)

    def _positions(self, name: str) -> list[int]:
        exact = [index for index, column in enumerate(self._header) if column == name]
        folded = fold_name(name)
        return exact or [index for index, column in enumerate(self._folded_header) if column == folded]

    def _find(self, name: str, restricted: bool, header_known: bool, faults: list[str]) -> pl.Series | None:
        positions = self._positions(name)
        if not positions:
            advice = suggestion(name, self.columns)
            if restricted and not (header_known and advice.startswith("Did you mean")):
                advice = "Check the header row and the pipeline file."
            faults.append(f"{self.name}: no column '{name}'. {advice}")
        elif len(positions) > 1:
            faults.append(f"{self.name}: {len(positions)} columns are called '{name}'. Rename all but one.")
        elif not _is_plain(cells := self._cells[positions[0]]):
            faults.append(
                f"{self.name}: column '{name}' holds {cells.dtype.base_type()} values. Save it as text or numbers."
            )
        else:
            return cells
        return None

    def _sound_text(self, cells: pl.Series, faults: list[str]) -> pl.Series:
        """Text without failed formulas, which would otherwise pass for one person or one category."""
        text = _text(cells)
        if rows := self._rows.filter(text.str.contains(_FORMULA_ERROR)).to_list():
            faults.append(
                f"{self.name}, {rows_phrase(rows)}, column '{cells.name}': expected text, found a formula's "
                "error. Correct or empty the cell."
            )
        return _blank(text, text == "#N/A")

    def _labels(self, text: pl.Series) -> pl.Series:
        labels = _by_distinct(text, fold_label(pl.first()))
        return _blank(labels, labels.is_in(fold_labels([*_BLANKS, *self._missing])))

    def _number_text(self, cells: pl.Series) -> pl.Series:
        text = cells if cells.dtype == pl.String else _text(cells)
        if text.str.contains("[^0-9.,e+-]").any():  # tidying is slow, and most columns need none
            text = _text(text).str.normalize("NFKC").str.to_lowercase().str.replace("−", "-", literal=True)
        codes = _BLANKS + _BLANK_NUMBERS + [code.lower() for code in self._missing]
        return _blank(text, text.is_in(codes)).replace(TRUTHS)

    def _numbers(self, columns: list[pl.Series], restricted: bool, faults: list[str]) -> dict[str, pl.Series]:
        columns = [_as_integers_if_plain(cells) for cells in columns]
        if self._form.decimal != "," and not self._comma_locale:
            columns = _as_floats_if_all_plain(columns)
        written = [_written(cells) for cells in columns]
        texts = {cells.name: self._number_text(cells) for cells in written if cells.count()}
        decimal = self._form.decimal or self._decimal_mark(list(texts.values()), faults)
        codes = pl.Series(self._missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
        numbers = {}
        for cells in columns:
            values = _stored_numbers(cells)
            # In single precision, the code -999.9 is another number.
            own_codes = codes.cast(pl.Float32).cast(pl.Float64) if cells.dtype == pl.Float32 else codes
            faulty = values.is_infinite() & ~values.is_in(own_codes.to_list())
            if (text := texts.get(cells.name)) is not None:
                plain = text.str.replace_all(f"[{_GROUPING_MARK[decimal]} '’]", "").str.replace(",", ".")
                parsed = plain.cast(pl.Float64, strict=False)
                faulty |= ~text.str.contains(_number_pattern(decimal)) | parsed.is_infinite()
                values = values.fill_null(parsed)
            if faulty.any():
                found = "" if restricted else f", found '{_text(cells).filter(faulty)[0][:40]}'"
                only_first = faulty.arg_true().to_list() == [0]
                remedy = f"If this row holds units, delete it. {self._remedy}" if only_first else self._remedy
                faults.append(
                    f"{self.name}, {rows_phrase(self._rows.filter(faulty).to_list())}, "
                    f"column '{cells.name}': expected a finite number with '{decimal}' as its decimal "
                    f"mark{found}. {remedy}"
                )
            numbers[cells.name] = _blank(values, values.is_in(own_codes.to_list()))
        return numbers

    def _decimal_mark(self, texts: list[pl.Series], faults: list[str]) -> str:
        """The mark that most cells prove. One such as 1,234 proves nothing."""
        proofs = {".": 0, ",": 0}
        doubtful = []
        for text in texts:
            point, comma = text.str.contains(_number_pattern(".")), text.str.contains(_number_pattern(","))
            proofs["."] += int((point & ~comma).sum())
            proofs[","] += int((comma & ~point).sum())
            open_reading = point & comma & text.str.contains("[.,]" if self._comma_locale else ",")
            if open_reading.any():
                doubtful.append(f"row {self._rows.filter(open_reading)[0]}, column '{text.name}'")
        if doubtful and not any(proofs.values()):
            faults.append(
                f"{self.name}, {doubtful[0]}: the mark in this number could separate decimals or thousands. "
                'Set `decimal` to "." or ",".'
            )
        return max(proofs, key=lambda mark: proofs[mark])

    def _dates(self, columns: list[pl.Series], restricted: bool, faults: list[str]) -> dict[str, pl.Series]:
        codes = _BLANKS + _BLANK_NUMBERS + _BLANK_DATES + [code.lower() for code in self._missing]
        texts = {text.name: _blank(text, text.str.to_lowercase().is_in(codes)) for text in map(_text, columns)}
        both_ways = {name: readings(text) for name, text in texts.items()}
        order = self._date_order(both_ways, faults)
        for name, text in texts.items():
            if (faulty := text.is_not_null() & both_ways[name][order].is_null()).any():
                found = "" if restricted else f", found '{text.filter(faulty)[0][:40]}'"
                faults.append(
                    f"{self.name}, {rows_phrase(self._rows.filter(faulty).to_list())}, column '{name}': expected a "
                    f"date such as 2024-02-28, with day and month in one order throughout{found}. {self._remedy}"
                )
        return {name: dates[order].alias(name) for name, dates in both_ways.items()}

    def _date_order(self, both_ways: dict[str, pl.DataFrame], faults: list[str]) -> str:
        """The order that most dates prove. One such as 01/02/2024 proves nothing."""
        read = {order: sum(dates[order].count() for dates in both_ways.values()) for order in _DATE_ORDERS}
        if len(set(read.values())) > 1:
            return max(read, key=lambda order: read[order])
        if self._form.dates:
            return self._form.dates
        for name, dates in both_ways.items():
            if (open_reading := dates["month_first"] != dates["day_first"]).any():
                faults.append(
                    f"{self.name}, row {self._rows.filter(open_reading)[0]}, column '{name}': this date could start "
                    "with its day or its month. Set `dates` to month_first or day_first."
                )
                break
        return _DATE_ORDERS[0]


def _says(text: pl.Series, words: Sequence[str] = _SUMMARY_LABELS) -> pl.Series:
    return text.str.to_lowercase().str.strip_suffix(":").is_in(words)


def _blank(cells: pl.Series, where: pl.Series) -> pl.Series:
    return pl.select(pl.when(~where).then(cells)).to_series().alias(cells.name)


def _by_distinct(text: pl.Series, tidied: pl.Expr) -> pl.Series:
    """Tidy each distinct text once. Most columns have few."""
    distinct = text.unique()
    return text.replace(distinct, distinct.to_frame().select(tidied).to_series())


def _as_integers_if_plain(cells: pl.Series) -> pl.Series:
    """Whole numbers have no mark to be read, and can skip the slow patterns."""
    if cells.dtype != pl.String:
        return cells
    integers = cells.cast(pl.Int64, strict=False)
    return integers if integers.count() == (cells != "").sum() else cells


def _as_floats_if_all_plain(columns: list[pl.Series]) -> list[pl.Series]:
    """Where no cell has a comma or any other oddity, as in a table of signals, the point is the decimal mark."""
    plain = []
    for cells in columns:
        floats = cells.cast(pl.Float64, strict=False) if cells.dtype == pl.String else cells
        if cells.dtype == SHEET_CELL or (floats is not cells and floats.is_finite().sum() != (cells != "").sum()):
            return columns
        plain.append(floats)
    return plain


def _is_plain(cells: pl.Series) -> bool:
    dtype = cells.dtype
    return dtype == SHEET_CELL or not (dtype.is_nested() or dtype in (pl.Binary, pl.Object, pl.Duration))


def _stored_numbers(cells: pl.Series) -> pl.Series:
    """The cells that the file holds as numbers, and null for the others."""
    if cells.dtype == SHEET_CELL:
        return cells.struct["number"].alias(cells.name)
    numbers = cells if cells.dtype.is_numeric() else cells.clear(len(cells)).cast(pl.String)
    return numbers.cast(pl.Float64).fill_nan(None)


def _written(cells: pl.Series) -> pl.Series:
    """The cells that the file does not hold as numbers, and null for the others."""
    if cells.dtype == SHEET_CELL:
        return cells.struct["text"].alias(cells.name)
    return cells.clear(len(cells)) if cells.dtype.is_numeric() else cells


def _text(cells: pl.Series) -> pl.Series:
    if cells.dtype == SHEET_CELL:
        return _text(_written(cells)).fill_null(_text(_stored_numbers(cells)))
    if cells.dtype.is_float():  # spreadsheets and pandas store the identifier 7 as 7.0
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    bare = pl.first().str.replace_all(_PADDING, "")
    bare = bare.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00(\.0+)?$", "$1")  # and a date as its midnight
    text = _by_distinct(cells.cast(pl.String), bare)
    return _blank(text, text == "")
