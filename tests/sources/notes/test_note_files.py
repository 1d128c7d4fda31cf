"""Reading tables of notes, and storing them with their sections."""

import gzip
from datetime import datetime

import polars as pl
import pytest

from studyline.errors import InputError
from studyline.sources import table_batches, table_files
from studyline.sources.notes import reading
from studyline.sources.notes.columns import find_columns
from studyline.sources.notes.reading import SCHEMA, read_notes
from studyline.sources.notes.settings import NoteFormat
from studyline.sources.notes.storing import store_notes, write_sections

TEXT = ' \nDIET: "soft", é\r\nPatient|Date|MRN|Note|Text\n\nPLAN: home \n'
NOTES = pl.DataFrame(
    {
        "note_id": ["007-DS-1", "007-DS-2"],
        "subject_id": ["007", "007"],
        "hadm_id": ["21", None],
        "note_type": "DS",
        "note_seq": [1, 2],
        "charttime": [datetime(2180, 5, 7), datetime(2181, 1, 2)],
        "storetime": [datetime(2180, 5, 9, 15, 26), None],
        "text": [TEXT, None],
    }
)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="notes.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(table_batches, "BATCH_ROWS", 1)


def read(path, **form):
    return pl.concat(read_notes(path, NoteFormat(**form)))


@pytest.mark.parametrize("name", ["discharge.csv.gz", "n.tsv", "n.parquet", "n.xlsx"])
def test_every_format_gives_the_same_notes(tmp_path, name):
    path = tmp_path / name
    if name.endswith("gz"):
        path.write_bytes(gzip.compress(NOTES.write_csv(datetime_format="%Y-%m-%d %H:%M:%S").encode()))
    elif name.endswith("tsv"):
        table = NOTES.rename(str.upper).write_csv(separator="\t", line_terminator="\r\n")
        path.write_bytes(f"\ufeffExported notes\r\n\r\n{table}\t\t\r\n".encode())
    else:
        (NOTES.write_parquet if name.endswith("parquet") else NOTES.write_excel)(path)
    notes = read(path)
    assert notes.schema == SCHEMA
    assert notes.drop("_row", "note_num").rows() == NOTES.drop("note_type").rows()


def test_only_text_is_required(saved, small_batches):
    notes = read(saved(f'kind,Transcription\na, padded \n\nb,\nc,"{TEXT.replace(chr(34), "")}"\n'))
    assert notes.select("_row", "note_id", "subject_id").rows() == [(2, "1", "1"), (4, "2", "2"), (5, "3", "3")]
    assert notes["text"].to_list()[:2] == [" padded ", None]


def test_the_map_comes_before_usual_names(saved):
    path = saved("id,chartdate,Bericht,note\n1,2020-01-01,a,b\n")
    form = NoteFormat(columns={"subject_id": "id", "text": "bericht"})
    assert find_columns(path, form) == {"subject_id": "id", "charttime": "chartdate", "text": "Bericht"}


def test_one_order_of_day_and_month_serves_all_batches(saved, small_batches):
    notes = read(saved("charttime;text\n13.01.2020 2:05 PM;a\n02.03.2020 00:30;b\nNA;c\n"))
    assert notes["charttime"].to_list() == [datetime(2020, 1, 13, 14, 5), datetime(2020, 3, 2, 0, 30), None]
    with pytest.raises(InputError, match=r"row 3.*same order"):
        read(saved("charttime,text\n13/01/2020,a\n01/14/2020,b\n"))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('id,text\n1,a\n2,"SECRET\nand', "n.csv", "row 3: a cell opens with a quote"),
        ("id,text,kind\n1,a,b\n2,SECRET", "n.csv", "row 3: expected 3 cells"),
        ("id,text\n1,SECRET, more\n", "n.csv", "row 2: expected 2 cells"),
        (gzip.compress(b"id,text\n" + b"1,SECRET\n" * 500, mtime=0)[:-9], "n.csv.gz", "cut off"),
        (b"PAR1 SECRET", "n.parquet", "damaged"),
        ("id,text\n1,SECRET é\n".encode("cp1252"), "n.csv", "set `encoding`"),
        ("7,SECRET\n8,b\n", "n.csv", "no column 'text'"),
        ("transcription,note_text\na,b\n", "n.csv", "could each be the text"),
        ("note_seq,text\nSECRET,a\n", "n.csv", "row 2, column 'note_seq'"),
        ("note_num,text\n1.5,a\n", "n.csv", "whole number"),
        ("charttime,text\nSECRET,a\n", "n.csv", "expected a date"),
        ("charttime,text\n01/02/2020,a\n", "n.csv", "Set `dates`"),
        ("charttime,text\n2020-01-02 25:00,a\n", "n.csv", "time of day"),
        ("id,text\n", "n.csv", "no rows"),
        ("id,text\n1,\n", "n.csv", "'text' is empty"),
        ("", "n.csv", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_without_quoting_it(saved, content, name, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(saved(content, name))
    assert "SECRET" not in str(refusal.value)


def test_limits(saved, tmp_path, monkeypatch):
    pl.DataFrame({"text": ["a" * 32_767]}).write_excel(tmp_path / "n.xlsx")
    with pytest.raises(InputError, match="fills an Excel cell"):
        read(tmp_path / "n.xlsx")
    monkeypatch.setattr(reading, "MAX_NOTE_CHARACTERS", 10)
    for module in (table_files, table_batches):
        monkeypatch.setattr(module, "MAX_LINE_CHARACTERS", 20)
    for cell, message in {"a" * 11: "at most 10", "a" * 50: "a line of", '"' + "a\n" * 50: "a cell of"}.items():
        with pytest.raises(InputError, match=message):
            read(saved(f"id,text\n1,{cell}\n"))


def test_stored_files_repeat_exactly(saved, tmp_path, small_batches):
    path, said = saved(NOTES.write_csv()), []
    for folder in "ab":
        store_notes(read_notes(path), tmp_path / folder, said.append)
    for name in ("notes.parquet", "sections.parquet"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert pl.read_parquet(tmp_path / "a/notes.parquet")["characters"].to_list() == [len(TEXT), 0]
    assert pl.read_parquet(tmp_path / "a/sections.parquet")["section"][1:].to_list() == ["Diet", "Assessment and Plan"]
    assert said[-1] == "2 notes sectioned"


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_sections_are_written_whole_or_not_at_all(saved, tmp_path, small_batches, suffix):
    output = tmp_path / "out" / f"sections{suffix}"
    assert write_sections(read_notes(saved("id,text\n=a,DIET: x\nb,y\n")), output, print) == 2
    with pytest.raises(InputError, match="rows 2, 4: a note_id is repeated"):
        write_sections(read_notes(saved("id,text\na,x\nb,y\na,z\n")), output, print)
    assert list(output.parent.iterdir()) == [output]
    rows = (pl.read_csv if suffix == ".csv" else pl.read_parquet)(output).rows()
    assert rows == [("'=a" if suffix == ".csv" else "=a", "Diet", 0, 7), ("b", "Preamble", 0, 1)]
