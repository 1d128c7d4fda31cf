"""Dates as people and programs write them."""

from datetime import date, datetime

import polars as pl
import pytest

from studyline.errors import InputError
from studyline.sources.settings import Notation, TableFormat
from studyline.sources.table import Table
from studyline.sources.table_files import read_table

FEBRUARY_28, FEBRUARY_1, JANUARY_2 = date(2026, 2, 28), date(2026, 2, 1), date(2026, 1, 2)


def dates(cells, **form):
    table = Table.from_frame(pl.DataFrame({"key": range(len(cells)), "x": cells}), form=TableFormat(**form))
    return table.select(identifiers=["key"], dates=["x"])["x"].to_list()


def test_every_spelling_of_one_day():
    cells = ["2026-02-28", "2026-02-28 23:59:59.0", "2026-02-28T23:10:00-05:00", "2026/2/28", "2026.02.28", "20260228"]
    cells += ["28Feb2026", "28-Feb-26", "Feb 28, 2026", "Saturday, February 28th 2026", "28FEB2026:00:00:00"]
    cells += ["2/28/2026", "02-28-26", " 2/28/26 1:05 PM"]
    assert dates(cells) == [FEBRUARY_28] * len(cells)


@pytest.mark.parametrize(
    ("cells", "form", "expected"),
    [
        (["01.02.2026", "28.02.2026"], {}, [FEBRUARY_1, FEBRUARY_28]),
        (["01/02/2026", "02/28/2026"], {"dates": "day_first"}, [JANUARY_2, FEBRUARY_28]),
        (["01/02/2026"], {"dates": "day_first"}, [FEBRUARY_1]),
        (["01/02/2026"], {"dates": "month_first"}, [JANUARY_2]),
        (["3/3/68", "3/3/69"], {}, [date(2068, 3, 3), date(1969, 3, 3)]),
        (["", "NA", "NaT", "-4", None], {"missing": -4}, [None] * 5),
        ([FEBRUARY_1, None], {}, [FEBRUARY_1, None]),
        ([datetime(2026, 2, 1, 23, 30)], {}, [FEBRUARY_1]),
        ([20260201.0], {}, [FEBRUARY_1]),
    ],
)
def test_dates_as_people_write_them(cells, form, expected):
    assert dates(cells, **form) == expected


def test_one_column_proves_the_order_of_another():
    table = Table.from_frame(pl.DataFrame({"a": ["01/02/2026"], "b": ["28/02/2026"]}))
    assert table.select(dates=["a", "b"])["a"].to_list() == [FEBRUARY_1]


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        (["2026-02-28", "01/02/2026"], "row 2, column 'x': .* Set `dates` to month_first or day_first"),
        (["2/28/2026", "28/2/2026", "2/27/2026"], "row 2, column 'x': expected a date"),
        (["2026-02-30", "02/2026", "46081", "secret"], "rows 1, 2, 3, 4, column 'x': expected a date"),
    ],
)
def test_refused_dates(cells, fault):
    with pytest.raises(InputError, match=fault) as raised:
        dates(cells)
    assert "2026" not in str(raised.value)
    assert "secret" not in str(raised.value)


def test_a_workbook_s_date_cells(tmp_path):
    pl.DataFrame({"x": [FEBRUARY_1], "y": [">5"]}).write_excel(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", expect=["x"]).without("^>", ["x", "y"])
    assert table.select(dates=["x"], numbers=["y"]).select("x", "y").rows() == [(FEBRUARY_1, 5)]


def test_a_source_without_missing_codes_does_not_advise_them():
    with pytest.raises(InputError, match=r"Correct or empty the cell\.$"):
        Table.from_frame(pl.DataFrame({"x": ["soon"]}), form=Notation()).select(dates=["x"])
