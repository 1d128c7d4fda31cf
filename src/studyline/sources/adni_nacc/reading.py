"""One recognised file as typed columns under their documented names, without missing codes or impossible values."""

from collections.abc import Iterator, Mapping
from datetime import date

import polars as pl

from studyline.errors import rows_phrase
from studyline.sources.adni_nacc.cells import Cell, Concentration, Day, Label, Number, Text, Volume
from studyline.sources.adni_nacc.layout import Layout
from studyline.sources.adni_nacc.recognition import Candidate
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.sources.dates import date_from
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import read_table

_BOUND = r"^\s*[<>≤≥]=?"
_NO_DATE = r"^\s*-[14]([.,]0+)?\s*$"
_CODE_IN_WORDS = r"(?i)^\s*(unknown|missing|not |insufficient|verbal refusal|(physical|cognitive\S*|other) problem).*"
_ROUNDING = 0.02  # a spreadsheet may save the code 8888.888 as 8888.89
_EARLIEST, _LATEST = date(1980, 1, 1), date(2100, 1, 1)
_MID_MONTH = 15
_LEAST_CM3_SHARE = 0.1  # of a column. Rarer small values are failed segmentations


def side_of(name: str) -> str:
    """The column that says on which side of a concentration's bound the true value lies."""
    return f"{name} side"


def read(file: Candidate, rules: ReadingRules) -> tuple[pl.DataFrame, list[str]]:
    """The rows in all of the layout's columns, with `table` and `date`; and a warning if values were blanked."""
    layout = file.layout
    table = read_table(file.path, rules, file.columns.values(), only_expected=True)
    written = _typed(table, file)
    decoded = written.with_columns(_decoded(written[name], layout.columns[name]) for name in file.columns)

    values = decoded.with_columns(pl.col(name).struct["value"].alias(name) for name in file.columns)
    rows = _completed(values, layout)
    blanked = {f"column '{own}'": decoded[name].struct["faulty"] for name, own in file.columns.items()}
    if layout.date_parts:
        complete = pl.all_horizontal(pl.col(layout.date_parts).is_not_null())
        blanked["the date"] = rows.select(complete & pl.col("date").is_null()).to_series()
    return rows, list(_warning(table.name, rows[ROW], blanked))


def no_rows(layout: Layout) -> pl.DataFrame:
    """What `read` would give for a table that is not there."""
    return _completed(pl.DataFrame(schema={ROW: pl.Int64}), layout)


def _typed(table: Table, file: Candidate) -> pl.DataFrame:
    def names(kind: type[Cell]) -> list[str]:
        return [own for name, own in file.columns.items() if isinstance(file.layout.columns[name], kind)]

    plain = table.without(_BOUND, names(Concentration)).without(_CODE_IN_WORDS, names(Number))
    typed = plain.without(_NO_DATE, names(Day)).select(
        identifiers=names(Text), labels=names(Label), numbers=names(Number), dates=names(Day), may_be_empty=True
    )
    rows = typed.rename({own: name for name, own in file.columns.items()}).cast({ROW: pl.Int64})
    if not (censorable := names(Concentration)):
        return rows
    marks = {"<": "below", "≤": "below", ">": "above", "≥": "above"}
    sides = table.select(labels=censorable, may_be_empty=True).select(
        pl.col(ROW).cast(pl.Int64),
        *(
            pl.col(own).str.head(1).replace_strict(marks, default=None, return_dtype=pl.String).alias(side_of(name))
            for name, own in file.columns.items()
            if own in censorable
        ),
    )
    return rows.join(sides, on=ROW, how="left", maintain_order="left")


def _decoded(cells: pl.Series, kind: Cell) -> pl.Expr:
    """A column's `value`, and whether a cell is `faulty`: neither a value nor a missing code."""
    written = pl.col(cells.name)
    match kind:
        case Number():
            missing = _is_code(written, kind)
            value = pl.when(~missing).then(_in_range(written, kind))
        case Label():
            labels = cells.drop_nulls().unique().to_list()
            meanings = {label: kind.meaning(label) for label in labels}
            missing = written.is_in([label for label in labels if kind.is_missing(label)])
            value = pl.when(~missing).then(written.replace_strict(meanings, default=None, return_dtype=pl.String))
        case Day():
            missing, value = pl.lit(False), pl.when(written.is_between(_EARLIEST, _LATEST)).then(written)
        case Text():
            missing = written.str.contains(r"(?i)^(-[14]([.,]0+)?|n/?a|nan|null|\.)$")
            value = pl.when(~missing).then(written)
    return pl.struct(value=value, faulty=written.is_not_null() & ~missing & value.is_null()).alias(cells.name)


def _is_code(number: pl.Expr, kind: Number) -> pl.Expr:
    if isinstance(kind, Volume):
        return pl.any_horizontal(number <= 0, *((number - code).abs() < _ROUNDING for code in kind.codes))
    return number.is_in([float(code) for code in kind.codes])


def _in_range(number: pl.Expr, kind: Number) -> pl.Expr:
    if isinstance(kind, Volume):
        small = pl.when(~_is_code(number, kind)).then(number < kind.low)
        number = pl.when(small & (small.mean() >= _LEAST_CM3_SHARE)).then((number * 1000).round(6)).otherwise(number)
    possible = number.is_between(kind.low, kind.high) & ~number.is_in([float(gap) for gap in kind.impossible])
    return pl.when(possible).then(number)


def _completed(rows: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    schema: dict[str, type[pl.DataType]] = {}
    for name, kind in layout.columns.items():
        schema[name] = pl.Float64 if isinstance(kind, Number) else pl.Date if isinstance(kind, Day) else pl.String
        if isinstance(kind, Concentration):
            schema[side_of(name)] = pl.String
    rows = pl.concat([rows, pl.DataFrame(schema=schema)], how="diagonal")
    dates = [pl.col(name) for name in layout.dated_by]
    if layout.date_parts:
        year, month, day = map(pl.col, layout.date_parts)
        dates.append(date_from(year, month, day.fill_null(_MID_MONTH)))
    return rows.with_columns(table=pl.lit(layout.name), date=pl.coalesce(*dates, pl.lit(None, pl.Date)))


def _warning(file: str, rows: pl.Series, blanked: Mapping[str, pl.Series]) -> Iterator[str]:
    places = [f"{what}, {rows_phrase(rows.filter(where).to_list())}" for what, where in blanked.items() if where.any()]
    if places:
        yield f"{file}: values outside the documented range and codes were left blank in {'; '.join(places)}."
