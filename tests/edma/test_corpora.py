"""The readers of HybridQA, MultiModalQA and a user's folder."""

import gzip
import json
from collections import Counter
from io import BytesIO

import numpy as np
import polars as pl
import pytest
from PIL import Image

from studyline.errors import InputError
from studyline.sources.settings import TableFormat
from studyline.studies.edma.data import folders
from studyline.studies.edma.data.pictures import as_jpeg
from studyline.studies.edma.data.quality import suite
from studyline.studies.edma.data.simulation import write_multimodalqa
from studyline.studies.edma.data.sources import ingest, kind_of, read_source
from studyline.studies.edma.settings import Files, Selection


def read(path, **selection):
    return read_source(Files(kind=kind_of(path), path=path), Selection(**selection), restricted=False)


def items_in(folder):
    return folders.read_items(folder, TableFormat(), restricted=False)[0]


def test_the_open_hybridqa(open_data):
    corpus = read(open_data / "language/hybridqa")
    assert Counter(each.kind for each in corpus.questions) == {"passage": 87, "table": 64, "other": 2}
    assert (len(corpus.contexts), sum(not each.evidence for each in corpus.questions)) == (130, 2)
    assert not suite(corpus).faults()
    assert read(open_data / "language/hybridqa", skip=50).questions == corpus.questions[50:]


def test_hybridqa_as_it_was_released(tmp_path):
    asked = {"question_id": "q", "question": "Who ?", "table_id": "T_0", "answer-text": "Ada"}
    rows = [[["1", []]], [["Ash", ["/wiki/Ash_Vale"]]]]
    for name, content in {
        "released_data/dev.traced.json": [asked | {"answer-node": [["Ash", [1, 0], "/wiki/Ash_Vale", "passage"]]}],
        "WikiTables-WithLinks/tables_tok/T_0.json": {"title": "T", "header": [["Club", []]], "data": rows},
        "WikiTables-WithLinks/request_tok/T_0.json": {"/wiki/Ash_Vale": "Ada rows ."},
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content, indent=1))
    corpus = read(tmp_path)
    first, second, passage = corpus.items(corpus.questions[0])
    assert (corpus.questions[0].evidence, passage.title) == ((second.id, passage.id), "Ash Vale")
    assert (first.is_linked(passage), second.is_linked(passage)) == (False, True)
    (tmp_path / name).unlink()
    with pytest.raises(InputError, match="request_tok holds: T_0"):
        read(tmp_path)


def test_multimodalqa_links_three_modalities_and_reads_numbers_as_answers(clubs):
    question = clubs.questions[2]
    items = clubs.items(question)
    assert Counter(item.modality for item in items) == {"table": 8, "text": 8, "image": 8}
    assert {sum(map(item.is_linked, items)) for item in items} == {2}
    row, picture = (item for item in items if item.id in question.evidence)
    assert row.is_linked(picture)
    assert question.answers == (dict(row.cells)["Founded"],)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("dev", '"question"', '"query"', "record 1, key 'question'"),
        ("dev", '"text0_3"', '"gone"', "lacks gone"),
        ("images", "0_1.png", "../../secret.png", "lacks the pictures"),
        ("tables", "}\n", "", "line 1"),
    ],
)
def test_faults_in_multimodalqa(tmp_path, file, old, new, message):
    write_multimodalqa(tmp_path, 2)
    path = tmp_path / f"MMQA_{file}.jsonl.gz"
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()).decode().replace(old, new).encode()))
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_a_folder_is_linked_by_names_and_never_by_a_common_cell(folder):
    (folder / "river.txt").write_text("The Eden is long. Cold Quay rows elsewhere.")
    items = {item.id: item for item in items_in(folder)}
    linked = {name for name, item in items.items() if items["boats.csv:2"].is_linked(item)}
    assert linked == {"Ash_Vale.txt:1", "ash_vale.png"}
    assert items["river.txt:1"].about == ("cold quay", "river")


@pytest.mark.parametrize("save", ["semicolons", "xlsx", "title"])
def test_a_table_as_people_save_it(folder, save):
    before, text = [item.text for item in items_in(folder)], (file := folder / "boats.csv").read_text()
    if save == "xlsx":
        pl.read_csv(file).write_excel(folder / "boats.xlsx")
        file.unlink()
    else:
        file.write_text(text.replace(",", ";") if save == "semicolons" else f"Our clubs,,,\n,,,\n{text}\n,,,\n")
    assert [item.text for item in items_in(folder)] == before


def test_long_texts_are_cut_without_loss_and_headings_become_titles(tmp_path):
    words = [f"w{number}{'.' * (number % 11 == 0)}" for number in range(1000)]
    (tmp_path / "notes.md").write_text(f"# Ash Vale\n{' '.join(words)}\n\n## Dun Weir\nShort.")
    *long, short = items_in(tmp_path)
    assert " ".join(item.text for item in long).split() == words
    assert max(len(item.text.split()) for item in long) < 170
    assert (long[0].title, short.title) == ("notes, Ash Vale", "notes, Dun Weir")


def test_questions_are_read_and_are_no_evidence(folder):
    (folder / "Questions.csv").write_text(
        "Question,Answer,Evidence\nWho?,bakers; zebras,ash_vale.txt; boats.csv:2\nWhy?,,\n"
    )
    (folder / "paper.pdf").write_text("")
    corpus = read(folder)
    assert [(each.answers, each.evidence) for each in corpus.questions] == [
        (("bakers", "zebras"), ("Ash_Vale.txt:1", "boats.csv:2")),
        ((), ()),
    ]
    assert not any("zebras" in item.text for item in [*items_in(folder), *corpus.contexts["folder"]])
    assert "(.pdf)" in corpus.notes[0]
    (folder / "Questions.csv").write_text("question,evidence\nWho?,boats.csv:99\n")
    with pytest.raises(InputError, match="row 2, column 'evidence'"):
        read(folder)


def test_faults_in_a_folder(folder, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="found no questions"):
        read(folder)
    (folder / "questions.csv").write_text("question\nWho?\n")
    with pytest.raises(InputError, match=r"Lower selection\.skip"):
        read(folder, skip=1)
    (folder / "Smith.png").write_text("no picture")
    with pytest.raises(InputError, match=r"^Picture \d by name: not a readable"):
        ingest(tmp_path, Files(path=folder), Selection(), restricted=True)
    (folder / "Smith.xlsx").write_text("no table")
    with pytest.raises(InputError, match=r"^File \d by name") as caught:
        read_source(Files(path=folder), Selection(), restricted=True)
    assert "Smith" not in str(caught.value)
    (folder / "Smith.xlsx").unlink()
    monkeypatch.setattr(folders, "MOST_PAIRS", 5)
    with pytest.raises(InputError, match="more than 5 pairs"):
        read(folder)
    monkeypatch.setattr(folders, "MOST_ITEMS", 5)
    with pytest.raises(InputError, match="more than 5 passages"):
        read(folder)


@pytest.mark.parametrize(
    ("image", "level"),
    [(Image.new("RGBA", (3000, 30)), 255), (Image.fromarray(np.full((9, 9), 2**15, np.uint16)), 128)],
)
def test_transparent_and_deep_pictures(tmp_path, image, level):
    image.save(file := tmp_path / "a.png")
    found = Image.open(BytesIO(as_jpeg(file)))
    assert max(found.size) <= 1024
    assert found.getpixel((2, 2)) == pytest.approx((level,) * 3, abs=2)
