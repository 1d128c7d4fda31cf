"""Typing the cells of a table, whatever file they came from."""

from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from studyline.errors import InputError
from studyline.sources.settings import TableFormat
from studyline.sources.table import ROW, Table, fold_labels, fold_name


def column(cells, kind, restricted=True, **form):
    frame = pl.DataFrame({"key": range(len(cells)), "x": cells})
    table = Table.from_frame(frame, form=TableFormat(**form))
    wanted = {"identifiers": ["key"]}
    wanted[kind] = [*wanted.get(kind, []), "x"]
    return table.select(**wanted, restricted=restricted)["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "form", "expected"),
    [
        ([" 1.5 ", "+2", "−3", ".5", "5.", "1E-3", "１２"], {}, [1.5, 2, -3, 0.5, 5, 0.001, 12]),
        (["1,5", "1.234", "1.234,5", "1\u202f234,5"], {}, [1.5, 1234, 1234.5, 1234.5]),
        (["1.5", "1,234", "1'234.5"], {}, [1.5, 1234, 1234.5]),
        (["0,123", "1,234"], {}, [0.123, 1.234]),
        (["1.234"], {}, [1.234]),
        (["1,234"], {"decimal": ","}, [1.234]),
        (["1,234"], {"decimal": "."}, [1234]),
        (["", "NA", "n/a", "#N/A", "NaN", "None", ".", "-", None], {}, [None] * 9),
        (["TRUE", "no"], {}, [1, 0]),
        (["-999.0", "Refused", "1"], {"missing": [-999, "refused"]}, [None, None, 1]),
        ([-999, 1], {"missing": -999}, [None, 1]),
        (pl.Series([-999.9, 0.5], dtype=pl.Float32), {"missing": -999.9}, [None, 0.5]),
        ([float("nan"), float("inf"), 1.5], {"missing": "inf"}, [None, None, 1.5]),
        ([True, False, None], {}, [1, 0, None]),
        ([Decimal("1.25")], {"decimal": ","}, [1.25]),
        (pl.Series(["2.5", "NA"], dtype=pl.Categorical), {}, [2.5, None]),
        ([None, None], {}, [None, None]),
    ],
)
def test_numbers_as_people_write_them(cells, form, expected):
    assert column(cells, "numbers", **form) == expected


@pytest.mark.parametrize("cell", [">1700", "71 kg", "5%", "(3)", "inf", "1e999", "#DIV/0!", "2,5", "1.2.3", "٣"])
def test_other_text_is_no_number_and_is_quoted_only_when_unrestricted(cell):
    fault = (
        "the table, row 2, column 'x': expected a finite number with '.' as its decimal mark{}. "
        "Correct the cell, or list the code under `missing`."
    )
    for restricted, found in [(True, ""), (False, f", found '{cell}'")]:
        with pytest.raises(InputError) as raised:
            column(["1.5", cell, "2.5"], "numbers", restricted)
        assert raised.value.faults == [fault.format(found)]


@pytest.mark.parametrize(
    ("cells", "kind", "fault"),
    [
        (["7", "1,234"], "numbers", "row 2, column 'x': the mark .* Set `decimal`"),
        ([1.0, float("inf")], "numbers", "row 2, column 'x': expected a finite number"),
        ([date(2020, 1, 2)], "numbers", "row 1, column 'x': expected a finite number"),
        ([[1], [2]], "numbers", "column 'x' holds List values"),
        (["a", "#REF!"], "identifiers", "row 2, column 'x': expected text, found a formula's error"),
        (["#VALUE!", "a"], "labels", "row 1, column 'x': expected text, found a formula's error"),
        (["a", "Total:"], "identifiers", "row 2: a summary"),
        (["a", "Mean", "SD"], "identifiers", "row 2: a summary"),
    ],
)
def test_refused_cells(cells, kind, fault):
    with pytest.raises(InputError, match=fault):
        column(cells, kind)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_any_grouping_and_decimal_mark_gives_the_same_numbers(hundredths, marks):
    values = [count / 100 for count in hundredths]
    cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    assert column(cells, "numbers") == values


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", " Ab ", "1e3", "NA", "", "#N/A"], ["007", "Ab", "1e3", "NA", None, None]),
        (["a\x00", "\u200bb\xa0"], ["a", "b"]),
        ([7.0, 7.5, float("nan")], ["7", "7.5", None]),
        ([2**60 + 1], ["1152921504606846977"]),
        ([datetime(2020, 1, 2)], ["2020-01-02"]),
    ],
)
def test_identifiers_stay_as_written(cells, expected):
    assert column(cells, "identifiers") == expected


def test_labels_have_one_spelling():
    cells = [" Mild  AD.", "1.0", "0,5", "None", "N.A.", "Unknown"]
    assert column(cells, "labels", missing="unknown") == ["mild ad", "1", "0.5", "none", None, None]
    assert fold_labels(["De\u0301mence", "2,00"]) == ["démence", "2"]


def test_names_are_found_in_any_spelling_but_an_exact_one_wins():
    table = Table.from_frame(pl.DataFrame({"Subject ID": ["a"], "AGE": [1], "age": [2]}))
    assert fold_name("\u200bSubject-I.D_") == "subjectid"
    assert table.select(identifiers=["subject_id"], numbers=["age"]).to_dicts() == [
        {ROW: 1, "subject_id": "a", "age": 2}
    ]


def test_every_fault_is_given_at_once():
    table = Table.from_frame(pl.DataFrame({"Age": [1], "AGE": [2], "volume": [3], "x": ["a"], ROW: [9]}))
    with pytest.raises(InputError) as raised:
        table.select(numbers=["age", "volme", "x"])
    assert [fault.split(": expected")[0] for fault in raised.value.faults] == [
        "the table: 2 columns are called 'age'. Rename all but one.",
        "the table: no column 'volme'. Did you mean 'volume'?",
        "the table, row 9, column 'x'",
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [(["1,5", "2", "oops"], True), (["a", "b", "1"], False), (["#NUM!", "#NUM!", "1"], True), ([[1]], False)],
)
def test_is_numeric_goes_by_most_cells(cells, expected):
    assert Table.from_frame(pl.DataFrame({"x": cells})).is_numeric("X") is expected


@pytest.mark.parametrize("encoding", ["klingon", "zip"])
def test_unknown_encoding_is_refused(encoding):
    with pytest.raises(ValidationError, match="Unknown encoding"):
        TableFormat(encoding=encoding)
