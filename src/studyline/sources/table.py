"""Typing the cells of a table: columns found by name, numbers as people write them, and every fault at once."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Self

import polars as pl

from studyline.errors import InputError, rows_phrase, suggestion
from studyline.sources.settings import TableFormat

ROW = "_row"
"""The column that keeps each record's row number in its file, for messages."""

_BLANKS = ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", ".", "-", "--", "–", "—", "?"]
_BLANK_NUMBERS = ["none", "missing"]  # as labels, these may mean something
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_SUMMARY_LABELS = ["total", "totals", "grand total", "sum", "mean", "average"]
_GROUPING_MARK = {".": ",", ",": "."}


def fold_name(name: str) -> str:
    """A column name without its letter case and word separators."""
    return re.sub(r"[\s_.\-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def fold_label(label: pl.Expr) -> pl.Expr:
    """A category's label in one spelling, so that `Control` is `control` and `1.0` is `1`."""
    text = label.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace_all(r"\s+", " ")
    return text.str.replace(r"^(-?\d+)[.,]0+$", "$1").str.replace(r"^(-?\d+),(\d+)$", "$1.$2")


def fold_labels(labels: Sequence[str]) -> list[str]:
    return pl.select(fold_label(pl.lit(pl.Series(labels, dtype=pl.String)))).to_series().to_list()


def _number_pattern(decimal: str) -> str:
    point, group = re.escape(decimal), f"[{_GROUPING_MARK[decimal]} '’]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    return rf"^[+-]?({whole}({point}\d*)?|{point}\d+)(e[+-]?\d+)?$"


class Table:
    """A header and the cells under it, still as the file had them."""

    def __init__(
        self,
        name: str,
        header: Sequence[str | None],
        cells: pl.DataFrame,
        rows: pl.Series,
        form: TableFormat,
        comma_locale: bool = False,
    ) -> None:
        self.name = name
        self._header = [(cell or "").strip() for cell in header]
        self._cells = cells.get_columns()
        self._rows = rows.alias(ROW)
        self._form = form
        self._comma_locale = comma_locale

    @classmethod
    def from_frame(
        cls, frame: pl.DataFrame, name: str = "the table", form: TableFormat | None = None
    ) -> Self:
        rows = frame[ROW] if ROW in frame else pl.int_range(1, frame.height + 1, eager=True)
        return cls(name, frame.columns, frame, rows, form or TableFormat())

    @property
    def columns(self) -> list[str]:
        return [name for name in self._header if name and name != ROW]

    def has(self, name: str) -> bool:
        return bool(self._positions(name))

    def is_numeric(self, name: str) -> bool:
        """Whether most of a column's values are numbers. The rest are then faults, not categories."""
        if not self.has(name):
            return False
        text = self._number_text(self._cells[self._positions(name)[0]]).drop_nulls()
        numbers = text.str.contains(_number_pattern(".")) | text.str.contains(_number_pattern(","))
        return 2 * numbers.sum() >= len(text)

    def select(
        self,
        *,
        identifiers: Collection[str] = (),
        labels: Collection[str] = (),
        numbers: Collection[str] = (),
        restricted: bool = True,
    ) -> pl.DataFrame:
        """The named columns, typed and under the names asked for, with row numbers and without empty rows.

        Args:
            identifiers: Text kept as written, so that 007 stays 007.
            labels: Categories, in the spelling of `fold_label`.
            numbers: Finite floats, or null where not measured.
            restricted: Quote no cell in a message.
        """
        faults: list[str] = []
        found = {name: self._find(name, restricted, faults) for name in (*identifiers, *labels, *numbers)}
        cells = {name: column.alias(name) for name, column in found.items() if column is not None}
        columns = {name: _text(cells[name]) for name in identifiers if name in cells}
        columns |= {name: self._labels(cells[name]) for name in labels if name in cells}
        columns |= self._numbers([cells[name] for name in numbers if name in cells], restricted, faults)
        if faults:
            raise InputError(*faults)

        frame = pl.DataFrame([self._rows, *columns.values()])
        frame = frame.filter(pl.any_horizontal(pl.nth(range(1, frame.width)).is_not_null()))
        if frame.is_empty():
            raise InputError(f"{self.name}: no rows under the header. Expected one row for each record.")
        for name in identifiers:
            if (frame[name][-1] or "").lower().rstrip(":") in _SUMMARY_LABELS:
                raise InputError(
                    f"{self.name}, row {frame[ROW][-1]}: a summary row, not a record. Delete it."
                )
        return frame

    def _positions(self, name: str) -> list[int]:
        exact = [index for index, column in enumerate(self._header) if column == name]
        return exact or [
            index for index, column in enumerate(self._header) if fold_name(column) == fold_name(name)
        ]

    def _find(self, name: str, restricted: bool, faults: list[str]) -> pl.Series | None:
        positions = self._positions(name)
        if not positions:
            advice = suggestion(name, self.columns)
            if restricted and advice.startswith(
                "Choose"
            ):  # without a header, these names are someone's values
                advice = "Check the header row and the pipeline file."
            faults.append(f"{self.name}: no column '{name}'. {advice}")
        elif len(positions) > 1:
            faults.append(f"{self.name}: {len(positions)} columns are called '{name}'. Rename all but one.")
        elif (dtype := self._cells[positions[0]].dtype).is_nested() or dtype in (
            pl.Binary,
            pl.Object,
            pl.Duration,
        ):
            faults.append(f"{self.name}: column '{name}' holds {dtype}. Expected text or numbers.")
        else:
            return self._cells[positions[0]]
        return None

    def _labels(self, cells: pl.Series) -> pl.Series:
        labels = _text(cells).to_frame().select(fold_label(pl.first())).to_series()
        return _blank(labels, labels.is_in(_BLANKS + fold_labels(self._form.missing)))

    def _number_text(self, cells: pl.Series) -> pl.Series:
        text = _text(cells).str.normalize("NFKC").str.to_lowercase().str.replace("−", "-", literal=True)
        codes = _BLANKS + _BLANK_NUMBERS + [code.lower() for code in self._form.missing]
        return _blank(text, text.is_in(codes)).replace(_TRUTH)

    def _numbers(self, columns: list[pl.Series], restricted: bool, faults: list[str]) -> dict[str, pl.Series]:
        texts = {cells.name: self._number_text(cells) for cells in columns if not cells.dtype.is_numeric()}
        decimal = self._form.decimal or self._decimal_mark(list(texts.values()), faults)
        codes = pl.Series(self._form.missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
        numbers = {}
        for cells in columns:
            if (text := texts.get(cells.name)) is None:
                values = cells.cast(pl.Float64).fill_nan(None)
                faulty = values.is_infinite()
            else:
                plain = text.str.replace_all(f"[{_GROUPING_MARK[decimal]} '’]", "").str.replace(",", ".")
                values = plain.cast(pl.Float64, strict=False)
                faulty = ~text.str.contains(_number_pattern(decimal)) | values.is_infinite()
            if faulty.any():
                found = "" if restricted else f", found '{str(cells.filter(faulty)[0])[:40]}'"
                faults.append(
                    f"{self.name}, {rows_phrase(self._rows.filter(faulty).to_list())}, column '{cells.name}': "
                    f"expected a finite number with '{decimal}' as its decimal mark{found}. Correct the cell, "
                    "or list the code under `missing`."
                )
            numbers[cells.name] = _blank(values, values.is_in(codes.to_list()))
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


def _blank(cells: pl.Series, where: pl.Series) -> pl.Series:
    return pl.select(pl.when(~where).then(cells)).to_series().alias(cells.name)


def _text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():  # spreadsheets and pandas store the identifier 7 as 7.0
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    text = cells.cast(pl.String).str.strip_chars()
    return _blank(text, text == "")
