"""Texts as people keep them."""

import gzip
import json

import polars as pl
import pytest

from studyline.errors import InputError
from studyline.sources.texts import reading, records
from studyline.sources.texts.reading import load_texts, read_texts
from studyline.sources.texts.settings import SimulatedTexts, TextFormat

ROWS = [("One, and\ntwo.", "Hardy"), ("“Three.”", "Doyle")]
LINES = "\n\n".join(json.dumps({"text": text, "author": author}) for text, author in ROWS)


def read(folder, files, target="", **options):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_texts(folder / target, TextFormat(**options))


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": 'text,author\n"One, and\ntwo.",Hardy\n“Three.”,Doyle\n,Nobody\n'},
        {"a.CSV": '\ufeffOur corpus\r\n\r\nWriter;Body\r\nHardy;"One, and\ntwo."\r\n\r\nDoyle;“Three.”\r\n'},
        {"a.jsonl": "\ufeff" + LINES},
        {"a.jsonl.gz": gzip.compress(LINES.encode())},
        {"a.json": json.dumps([{"Text": text, "author": author, "tags": [1]} for text, author in ROWS], indent=1)},
        {"Hardy/a.txt": "\ufeffOne, and\r\ntwo.", "Doyle/a.TXT": "“Three.”", "README.md": "Ours", ".hidden.txt": "x"},
        {"Hardy_Tess.txt": ROWS[0][0], "Doyle_Hound.md": ROWS[1][0], "Doyle_Empty.txt": " \n", "cover.png": "x"},
        {"list.csv": "File,Author\nbooks\\A,Hardy\nb.txt,Doyle\n", "books/a.txt": ROWS[0][0], "b.txt": ROWS[1][0]},
    ],
)
def test_layouts_give_the_same_texts(tmp_path, files):
    found = read(tmp_path, files, next(iter(files)) if len(files) == 1 else "")
    assert sorted(found["text", "author"].rows()) == ROWS
    assert found["work"].is_unique().all()


def test_folders_and_file_names_give_parts_and_works(tmp_path):
    files = dict.fromkeys(["C50train/Ann/Emma/1.txt", "C50train/Ann/Emma/2.txt", "test/Ann/3.txt"], "x")
    assert read(tmp_path / "a", files)["author", "work", "split"].rows() == [
        ("Ann", "Emma", "training"),
        ("Ann", "Emma", "training"),
        ("Ann", "test/Ann/3.txt", "test"),
    ]
    people = read(tmp_path / "c", dict.fromkeys(["Kapil Dev/1.txt", "Val/my_post.txt"], "x") | {"about.json": "{\n}"})
    assert people["author", "split"].rows() == [("Kapil Dev", None), ("Val", None)]
    assert read(tmp_path / "d", {"wiki.train.txt": "x", "test.txt": "y"})["split"].to_list() == ["test", "training"]
    found = read(tmp_path / "b", dict.fromkeys(["train.jsonl", "eval.jsonl", "test.jsonl"], LINES))
    assert found["split"].unique().sort().to_list() == ["test", "training", "validation"]
    assert found["work"].is_unique().all()


def test_columns_can_be_named_and_a_number_is_an_author_too(tmp_path):
    files = {"a.jsonl": '{"post": "Hi \\ud83d", "user": 7}\n{"post": "Ho", "user": "007"}'}
    found = read(tmp_path, files, "a.jsonl", columns={"text": "post", "author": "user"})
    assert found["text", "author"].rows() == [("Hi ?", "7"), ("Ho", "007")]
    pl.DataFrame({"text": ["Hi"], "tags": [[1, 2]]}).write_parquet(tmp_path / "a.parquet")
    assert read(tmp_path, {}, "a.parquet")["text"].to_list() == ["Hi"]


def test_project_gutenbergs_notices_are_dropped(tmp_path):
    text = "By Hardy\n*** START OF THE PROJECT GUTENBERG EBOOK TESS\nII ***\nStory.\n*** END OF THE PROJECT GUTENBERG"
    assert read(tmp_path, {"a.txt": text}, "a.txt")["text"][0].strip() == "Story."


@pytest.mark.parametrize(
    ("files", "target", "cause"),
    [
        ({}, "absent", "no such file or folder"),
        ({"a.txt": " "}, "", "found no text"),
        ({"a.jsonl": ""}, "a.jsonl", "a.jsonl: empty"),
        ({"a.txt": "é".encode("cp1252")}, "a.txt", "not utf-8 text.*set `encoding`"),
        ({"a.txt": "ab".encode("utf-16-le")}, "a.txt", "or utf-16"),
        ({"a.txt": "x", "b.csv": "content\nA novel\n"}, "", "both text files and a table of texts, b.csv"),
        ({"a.txt.gz": gzip.compress(b"words")[:-9]}, "", "a.txt.gz: cannot be read"),
        ({"a.jsonl": LINES[:-5]}, "a.jsonl", "line 3: expected one JSON object"),
        ({"a.csv": "texts,author\na,b\n"}, "a.csv", "no column 'text'.*Did you mean 'texts'"),
        ({"a.csv": "file,author\na.txt,b\n"}, "a.csv", "give the folder"),
        ({"a.csv": "file,author\n../a.txt,b\n"}, "", r"row 2: no such text file in the folder \(../a.txt\)"),
        ({"a.csv": "text,split\na,train\nb,maybe\n"}, "a.csv", "row 3, column 'split': expected train"),
    ],
)
def test_faults_are_named(tmp_path, files, target, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, files, target)


def test_a_restricted_files_name_is_not_shown(tmp_path):
    (tmp_path / "Jane_Doe.txt").write_bytes("é".encode("cp1252"))
    with pytest.raises(InputError, match=r"^Text file 1 by name: not utf-8"):
        read_texts(tmp_path, TextFormat(), restricted=True)


@pytest.mark.parametrize("target", ["", "a.txt"])
def test_too_much_text_is_refused(tmp_path, monkeypatch, target):
    for module in (reading, records):
        monkeypatch.setattr(module, "MAX_TEXT_BYTES", 10)
    with pytest.raises(InputError, match="Give a sample"):
        read(tmp_path, {"a.txt": "word " * 3}, target)


def test_simulated_texts_come_through_the_reader_and_do_not_change():
    first, more = (load_texts(SimulatedTexts(simulated=count, works=2, words=50), False) for count in (2, 3))
    assert first["author"].to_list() == ["Amber", "Amber", "Cobalt", "Cobalt"]
    assert first.equals(more.head(4))
