"""Questions as people save them, and the parts and items."""

import json

import polars as pl
import pytest

from studyline.errors import InputError
from studyline.learning.language.decoder import Tokens
from studyline.sources.texts.reading import given_texts, load_texts
from studyline.sources.texts.settings import SimulatedTexts, TextFormat
from studyline.studies.eat.data.items import make_items
from studyline.studies.eat.data.parts import split_texts
from studyline.studies.eat.data.questions import Question, read_questions
from studyline.studies.eat.settings import Task, Windows
from studyline.studies.eat.settings import Tests as Scored

EXPECTED = [
    Question("Question: Wet?\nAnswer:", ["pond", "stove", "sand"], 0),
    Question("Question: Hot?\nAnswer:", ["ice", "stove"], 1),
]
WET, HOT = ({"question": text, "choices": each.choices} for text, each in zip(("Wet?", "Hot?"), EXPECTED, strict=True))


def read(tmp_path, content, **options):
    file = tmp_path / ("task.csv" if isinstance(content, str) else "task.jsonl")
    file.write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, content)))
    return read_questions(file, Task(**options), restricted=False)


@pytest.mark.parametrize(
    "content",
    [
        "question,A,B,C,answer\nWet?,pond,stove,sand,A\nHot?,ice,stove,,B\n",
        "Exam\n\nQuestion;Option b;Option a;Option c;Answer\nWet?;stove;pond;sand;(a)\n\nHot?;stove;ice;;b.\n",
        "goal,choice1,choice2,choice3,label\nWet?,pond,stove,sand,1\nHot?,ice,,stove,3\n",
        "question,A,B,C,answer\nWet?,pond,stove,sand,Pond\nHot?,ice,stove,,stove\n",
        [
            WET | {"choices": {"C": "sand", "A": "pond", "B": "stove"}, "answer": "A"},
            HOT | {"choices": [{"text": "ice"}, {"text": "stove"}], "answer": "B"},
        ],
        [WET | {"answer": 0}, HOT | {"answer": 1}],
        [each | {"choices": {"text": each["choices"]}, "answerKey": key} for each, key in ((WET, "A"), (HOT, "2"))],
    ],
)
def test_layouts_give_the_same_questions(tmp_path, content):
    assert read(tmp_path, content) == EXPECTED


def test_nested_parquet_and_a_context_that_the_choices_continue(tmp_path):
    pl.DataFrame({"ctx": ["He ran"], "endings": [["home", "amok"]], "label": [0]}).write_parquet(tmp_path / "a.parquet")
    assert read_questions(tmp_path / "a.parquet", Task(), False) == [Question("He ran", ["home", "amok"], 0)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("question,A,B,C,answer\nWet?,x,y,z,1\nHot?,x,y,z,2\n", "could start at 0 or at 1. Set `first_answer`"),
        ("question,A,B,answer\nWet?,x,y,A\nHot?,x,y,E\n", "row 3: expected as the answer one of the choices"),
        ("question,A,B,C,answer\n1+1,2,3,4,2\n2+1,3.0,1,2,3\n0+1,4,1,2,1\n", "row 3: expected as the answer"),
        ("question,choices,answer\nWet?,\"['x', 'y']\",A\n", "as a JSON list"),
        ("question,A,B,answer\nWet?,x,,A\n", "row 2: expected two choices"),
        ("question,A,B,answer\nWet?,x,y,\n", "row 2, column 'answer': expected a value"),
        ("question,reply\nWet?,x\n", "no choices.*\n.*no column 'answer'"),
        ([{"question": "Wet?", "choices": "x or y", "answer": "A"}], "row 1: expected two choices"),
    ],
)
def test_faults_are_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(("first", "answer"), [(0, 1), (1, 0)])
def test_first_answer_settles_numbers_even_where_the_choices_are_numbers(tmp_path, first, answer):
    assert read(tmp_path, "question,A,B,C,answer\nSum?,3,2,1,1\n", first_answer=first)[0].answer == answer


def table(texts, **columns):
    return given_texts(pl.DataFrame({"text": texts, **columns}), TextFormat(), False)


@pytest.mark.parametrize("count", [1, 3, 25])
def test_the_parts_share_no_text(count):
    texts = [" ".join(f"{text}x{word}" for word in range(100)) for text in range(count)]
    parts = split_texts(table([*texts, texts[0]]), with_test=True)
    assert sum(len(text) for own in parts.values() for text in own) == sum(map(len, texts))
    assert all(parts.values())
    assert all(text in texts for text in parts["test"]) == (count >= 10)
    assert not any(split_texts(table(texts), with_test=False)["test"])


def test_given_parts_stand_and_a_work_stays_whole():
    given = split_texts(table(["a" * 10, "b", "c"], split=["train", "test", None]), with_test=True)
    assert (sorted(given["training"]), given["test"]) == (["a" * 9, "c"], ["b"])
    chapters = split_texts(
        table([f"{work}.{each}" for work in range(10) for each in "ab"], work=[n // 2 for n in range(20)]), True
    )
    assert [len(text.split()) for text in chapters["test"]] == [2, 2]


def test_keys_are_hidden_at_every_depth_and_endings_hold_the_true_one(small_model):
    tokens, texts = Tokens.of(small_model()), load_texts(SimulatedTexts(simulated=2), False)["text"].to_list()
    windows = Windows(prefix=100, continuation=8)
    items = make_items(texts, {"endings": Task(questions=20)}, tokens, windows, Scored(windows=3, hidden_keys=5), False)
    assert set(items.filter(pl.col("set") != "endings")["prompt"].list.len()) == {101}
    keys = items.filter(set="recall").select("prompt", "endings").rows()
    depths = [tokens.decode(prompt).index(tokens.decode(key)) for prompt, (key,) in keys]
    assert depths[0] < depths[2] < depths[4]
    whole = " ".join(" ".join(texts).split())
    for row in items.filter(set="endings").to_dicts():
        assert tokens.decode(row["prompt"] + row["endings"][row["answer"]]) in whole
    assert items.filter(set="endings")["answer"].n_unique() > 2
