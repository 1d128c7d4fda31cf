"""Reading only a file's header, or only some of its columns."""

import polars as pl
import pytest

from studyline.errors import InputError
from studyline.sources import delimited, table_files
from studyline.sources.table_files import read_header, read_table

ROWS = [f'{number},"a, b",{number}.5,note\n'.encode() for number in range(2, 12)]


@pytest.fixture(autouse=True)
def _short_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_LINES", 3)


def read(tmp_path, rows):
    (tmp_path / "t.csv").write_bytes(b"".join([b"id,skipped,x,last\n", *rows]))
    table = read_table(tmp_path / "t.csv", expect=["ID", "x"], only_expected=True)
    assert table.columns == ["id", "x"]
    return table.select(identifiers=["id"], numbers=["x"]).rows()


@pytest.mark.parametrize("place", [3, 4], ids=["inside a block", "ending a block"])
@pytest.mark.parametrize(
    "row",
    [
        b'{},"two\nlines",{}.5,note\n',
        b"{},caf\xe9,{}.5,note\n",
        b'{}, "a, b", "{}.5",note\n',
        b'{},5" tall,{}.5,\r\n',
        b"\n",
    ],
)
def test_an_unusual_row_moves_no_value_and_no_row_number(tmp_path, place, row):
    rows = [*ROWS[:place], row.replace(b"{}", str(place + 2).encode()), *ROWS[place + 1 :]]
    numbers = [number for number in range(2, 12) if row.strip() or number != place + 2]
    assert read(tmp_path, rows) == [(number, str(number), number + 0.5) for number in numbers]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        (b"6,a,6.5\n", "row 6: expected 4 cells"),
        (b"6,a,6,5,note\n", "row 6: expected 4 cells"),
        (b"6,a,6,5,\n", "row 6: expected 4 cells"),
        (b'6,a,6.5,"note\n', "row 6: a cell opens with a quote"),
        (b"\xe9,a,6.5,note\n", "not utf-8 text"),
    ],
)
def test_faults_are_still_found(tmp_path, row, fault):
    with pytest.raises(InputError, match=fault):
        read(tmp_path, [*ROWS[:4], row, *ROWS[5:]])


def test_the_limit_is_higher(tmp_path, monkeypatch):
    monkeypatch.setattr(table_files, "MAX_TEXT_BYTES", 100)
    assert len(read(tmp_path, ROWS)) == len(ROWS)
    monkeypatch.setattr(table_files, "MAX_WIDE_TEXT_BYTES", 100)
    with pytest.raises(InputError, match="MB of text"):
        read(tmp_path, ROWS)


def test_only_the_kept_cells_of_parquet_count(tmp_path, monkeypatch):
    pl.DataFrame({"skipped": [1], "X": [2]}).write_parquet(tmp_path / "t.parquet")
    monkeypatch.setattr(table_files, "MAX_PARQUET_CELLS", 1)
    assert read_table(tmp_path / "t.parquet", expect=["x"], only_expected=True).columns == ["X"]


def test_headers_of_each_format(tmp_path):
    frame = pl.DataFrame({"id": [1], "x": [2]})
    frame.write_parquet(tmp_path / "t.parquet")
    frame.write_excel(tmp_path / "t.xlsx")
    (tmp_path / "t.csv").write_bytes(b"Title\nid; x\n\xe9;2\nragged\n")
    assert [read_header(path, expect=["id"]) for path in tmp_path.iterdir()] == [["id", "x"]] * 3
