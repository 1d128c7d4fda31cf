"""Finding the table in delimited text and Parquet, and writing one back."""

import gzip

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.errors import InputError
from studyline.exports import write_table
from studyline.sources import table_files
from studyline.sources.settings import TableFormat
from studyline.sources.table import ROW
from studyline.sources.table_files import read_table

CLEAN = "id,group,age\n007,Démence,71.5\n012,Control,68.25\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
RECORDS = [("007", "démence", 71.5), ("012", "control", 68.25)]
NAMES = ["id", "group", "age"]


@pytest.fixture
def save(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def read(path, expect=NAMES, **form):
    table = read_table(path, TableFormat(**form), expect)
    return table.select(identifiers=["id"], labels=["group"], numbers=["age"])


SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "bom": '\ufeff"id"' + CLEAN[2:],
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "capitals": CLEAN.upper(),
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Memory clinic, 2024\n\n" + CLEAN,
    "padded title": "Memory clinic,,\n" + CLEAN,
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after each record": CLEAN.replace("5\n", "5,\n"),
    "pandas index": ",id,group,age\n0,007,Démence,71.5\n1,012,Control,68.25\n",
    "quoted": 'age,id,group,note\n"71,5","007",Démence,"a ""b"",\nc"\n"68,25",012,Control,5" tall\n',
}


@pytest.mark.parametrize("expect", [NAMES, []], ids=["names known", "names unknown"])
@pytest.mark.parametrize("form", SAVED_FORMS)
def test_saved_forms_read_like_the_clean_file(save, form, expect):
    assert read(save(SAVED_FORMS[form]), expect).drop(ROW).rows() == RECORDS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize(("name", "pack"), [("t.txt", bytes), ("t.CSV.GZ", gzip.compress)])
def test_encoding_is_a_setting_also_under_gzip(save, encoding, name, pack):
    assert read(save(pack(CLEAN.encode(encoding)), name), encoding=encoding).drop(ROW).rows() == RECORDS


@pytest.mark.parametrize(
    ("text", "expect", "columns", "values"),
    [
        ("a;b\n1,5;2,5\n3,5;4,5\n", [], ["a", "b"], [2.5, 4.5]),
        (",a,b\n0,1,2\n", [], ["a", "b"], [2]),
        ("b\n1,5\n2,5\n", ["b"], ["b"], [1.5, 2.5]),
        ("b,all\na,b,c\n1,2,3\n", ["b"], ["a", "b", "c"], [2]),
        ("a,b\nx^2,1\n", [], ["a", "b"], [1]),  # x^ is how a zlib stream begins
        pytest.param(f"a,b\n{'long ' * 40_000},1\n", [], ["a", "b"], [1], id="long line"),
    ],
)
def test_header_and_separator_of_awkward_tables(save, text, expect, columns, values):
    table = read_table(save(text), expect=expect)
    assert table.columns == columns
    assert table.select(numbers=["b"])["b"].to_list() == values


def test_rows_are_numbered_as_a_spreadsheet_shows_them(save):
    assert read(save('Title\n\nid,group,age\na,"two\nlines",1\n\nb,c,2\n'))[ROW].to_list() == [4, 6]


@pytest.mark.parametrize(
    ("name", "content", "fault"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "id,group,age\n", "no rows under the header"),
        ("t.csv", CLEAN + "secret,a", "row 4: expected 3 cells"),
        ("t.csv", CLEAN + "secret,a,71,5\n", "row 4: expected 3 cells"),
        ("t.csv", "id,group,age,note\na,b,1,\nsecret,b,71,5,\n", "row 3: expected 4 cells"),
        ("t.csv", 'id,age,group\na,1,"secret\nb,2,c\n', "row 2: a cell opens with a quote"),
        ("t.csv", 'id,age,group\na,1,"secret\nb,2,"c\n', "row 2: a cell opens with a quote"),
        ("t.csv", CLEAN + "a,b,secret\n", "row 4, column 'age': expected a finite number"),
        ("t.csv", "id;group;age\nsecret;b;1.234\n", "row 2, column 'age': .* Set `decimal`"),
        ("t.csv", "id,group,age,age\nsecret,b,1,2\n", "2 columns are called 'age'"),
        ("t.csv", "secret,groupsecret,1\nb,c,2\n", "no column 'group'. Check the header row"),
        ("t.csv", CLEAN.encode("cp1252"), "not utf-8 text.* set `encoding`"),
        ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged, cut off"),
        ("t.parquet", "secret", "not a .parquet file"),
        ("t.xlsx", "secret", "not a .xlsx file"),
    ],
)
def test_refusals_name_the_file_and_quote_no_cell(save, name, content, fault):
    with pytest.raises(InputError, match=fault) as raised:
        read(save(content, name))
    assert all(line.startswith(name) and "secret" not in line for line in raised.value.faults)


def test_absent_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(("name", "pack"), [("t.csv", bytes), ("t.csv.gz", gzip.compress)])
def test_text_is_read_up_to_its_limit(save, monkeypatch, name, pack):
    monkeypatch.setattr(table_files, "MAX_TEXT_BYTES", 10**6)
    full = CLEAN.encode().ljust(10**6)
    assert read(save(pack(full), name)).drop(ROW).rows() == RECORDS
    with pytest.raises(InputError, match="more than 1 MB of text"):
        read(save(pack(full + b" "), name))


def test_parquet_is_read_up_to_its_limit(tmp_path, monkeypatch):
    path = tmp_path / "visit[1].parquet"
    pl.DataFrame(RECORDS, schema=["ID", "Group", "Age"], orient="row").write_parquet(path)
    monkeypatch.setattr(table_files, "MAX_PARQUET_CELLS", 6)
    assert read(path).rows() == [(1, *RECORDS[0]), (2, *RECORDS[1])]
    monkeypatch.setattr(table_files, "MAX_PARQUET_CELLS", 5)
    with pytest.raises(InputError, match="more than 5 cells"):
        read(path)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["=1+1", "@a", "-b", "-1.5", "c"])])
def test_written_csv_holds_no_formula(tmp_path, dtype):
    frame = pl.DataFrame({"=x": pl.Series(["=1+1", "@a", "-b", "-1.5", "c", None], dtype=dtype), "n": -1})
    write_table(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "'=x,n\n'=1+1,-1\n'@a,-1\n'-b,-1\n-1.5,-1\nc,-1\n,-1\n"


def test_written_parquet_is_unchanged(tmp_path):
    frame = pl.DataFrame({"=x": ["=1+1", None], "n": [[1], [2, 3]]})
    write_table(frame, tmp_path / "t.parquet")
    assert pl.read_parquet(tmp_path / "t.parquet").equals(frame)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    records=st.lists(
        st.tuples(
            st.text("07xµ,;|\t\n\"' .", max_size=8).map(str.strip).filter(bool),
            st.none() | st.floats(allow_nan=False, allow_infinity=False),
        ),
        min_size=1,
        max_size=8,
    )
)
def test_what_is_written_reads_back_exactly(tmp_path_factory, name, records):
    path = tmp_path_factory.mktemp("round_trip") / name
    write_table(pl.DataFrame(records, schema={"id": pl.String, "x": pl.Float64}, orient="row"), path)
    frame = read_table(path, expect=["id", "x"]).select(identifiers=["id"], numbers=["x"])
    assert frame.drop(ROW).rows() == records
