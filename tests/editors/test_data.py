"""Splits, passages, their rules, statements and the baseline."""

import runpy

import polars as pl
import pytest

from studyline.errors import InputError
from studyline.learning.language.client import Client
from studyline.learning.language.settings import LanguageModel
from studyline.settings import parse
from studyline.sources.texts.reading import given_texts, read_texts
from studyline.sources.texts.settings import TextFormat
from studyline.studies.editors.data.passages import choose_passages, cut
from studyline.studies.editors.data.quality import suites
from studyline.studies.editors.data.splitting import assign_parts
from studyline.studies.editors.data.statements import common_words, restate, stand_in
from studyline.studies.editors.evaluation.baseline import fit_svm
from studyline.studies.editors.settings import EditorsSettings, Passages, Split

PLAN = Passages(words=5, training=9, test=4, same_work=4)


def corpus(works, words=60, **columns):
    rows = [
        {"author": author, "work": f"w{work}", "text": " ".join(f"{author}{work}x{word}" for word in range(words))}
        for author, count in works.items()
        for work in range(count)
    ]
    frame = pl.DataFrame(rows).with_columns(**{name: pl.Series(each) for name, each in columns.items()})
    return given_texts(frame, TextFormat(), False)


def parts_of(texts, **split):
    found = assign_parts(texts, Split(**split), False).group_by("author", "part").len()
    return {(author, part): count for author, part, count in found.rows()}


def faults(texts, blocking=True, restricted=False, **split):
    passages = choose_passages(assign_parts(texts, Split(**split), restricted), PLAN)
    found = [each for suite in suites(passages, Split(**split), restricted) for each in suite.faults()]
    return "\n".join(message for rule, message in found if rule.blocking == blocking)


def test_each_author_keeps_a_work_to_train_on_and_rows_order_does_not_matter():
    texts = corpus({"a": 1, "b": 2, "c": 10, "d": 3})
    assert parts_of(texts, outsiders="D") == {
        ("a", "training"): 1,
        ("b", "training"): 1,
        ("b", "test"): 1,
        ("c", "training"): 8,
        ("c", "test"): 2,
        ("d", "outsider"): 3,
    }
    forward, backward = (
        dict(assign_parts(each, Split(), False)["work", "part"].rows()) for each in (texts, texts.reverse())
    )
    assert forward == backward


def test_validation_works_are_withheld_only_if_most_authors_can_spare_one():
    found = parts_of(corpus({"a": 20, "b": 4, "c": 3}))
    assert [found.get((author, "validation")) for author in "abc"] == [3, 1, None]
    assert "validation" not in {part for _, part in parts_of(corpus({"a": 20, "b": 4}), validation=0)}


def test_a_given_split_stands_and_spellings_of_one_author_are_joined():
    texts = corpus(
        {"a": 5}, author=["Ann Lee", "ann_lee.", "Bo", "Cy", None], split=["train", "TEST", None, "test", None]
    )
    assert parts_of(texts) == {
        ("Ann Lee", "training"): 1,
        ("Ann Lee", "test"): 1,
        ("Bo", "training"): 1,
        ("Cy", "outsider"): 1,
        (None, "questioned"): 1,
    }


def test_a_topic_is_in_one_part_for_all_authors():
    texts = corpus({"a": 5, "b": 5}, topic=[*"pqrst", *"PQRST"])
    found = assign_parts(texts, Split(by="topic"), False)
    assert found.unique(["group", "part"]).height == 5
    assert found.filter(part="test")["author"].sort().to_list() == ["a", "b"]


@pytest.mark.parametrize(
    ("texts", "split", "cause"),
    [
        (corpus({"a": 2}, author=[None, None]), {}, "no text has an author"),
        (corpus({"a": 2}), {"by": "topic"}, "2 texts have no topic"),
        (corpus({"Hardy": 2}), {"outsiders": "Hardie"}, "Did you mean 'Hardy'"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(texts, split, cause):
    with pytest.raises(InputError, match=cause):
        parts_of(texts, **split)


def test_passages_are_shared_among_works_and_never_used_twice():
    passages = choose_passages(assign_parts(corpus({"a": 3, "b": 3}), Split(), False), PLAN).filter(author="a")
    counts = passages.group_by("part", "work").len().group_by("part").agg(pl.col("len").sort())
    assert dict(counts.rows()) == {"training": [4, 5], "same_work": [2, 2], "test": [4]}
    assert passages["text"].is_unique().all()
    assert passages.filter(part="same_work")["text"][-1].endswith("x59")
    assert passages.filter(part="test")["text"][0].split()[0].endswith("x0")


def test_editions_give_the_same_passage():
    editions = [
        '"It\'s so--very so," said\r\nshe.',
        "‘It’s so—_very_ so,’ said she.",
        "“It’s so – very so,”  said she.",
    ]
    assert {each for text in editions for each in cut(text, Passages())} == {'"It\'s so very so," said she.'}
    assert cut(editions[1], Passages(typography="keep")) == [editions[1]]
    assert (cut("a b c d e f g h i j k l", Passages(words=5, skip_words=1)), cut(" ", PLAN)) == (
        ["b c d e f", "g h i j k"],
        [],
    )
    assert [cut(text, Passages(skip_words=2)) for text in ("a short letter", "---")] == [["a short letter"], ["---"]]


def test_the_rules():
    sound = corpus({"Hardy": 3, "Doyle": 3})
    assert faults(sound) == ""
    assert "seldom hold their author's name" in faults(sound, blocking=False)
    assert "2 to 1,000 authors" in faults(corpus({"a": 3}))
    assert "Give each author a second work" in faults(corpus({"a": 1, "b": 1}))
    assert "to be a training passage too" in faults(sound.with_columns(pl.col("text").first().over("author")))
    assert "words with spaces" in faults(sound.with_columns(pl.col("text").str.replace_all(" ", "")))
    straddling = corpus({"Hardy": 3, "Doyle": 3}, work=[*"xyx", *"xyz"], split=["train", "train", "test"] * 2)
    assert "each work to lie in one part. Not so in Hardy/x." in faults(straddling)
    assert "Hardy" not in faults(straddling, restricted=True)


def test_the_stand_in_keeps_content_and_loses_style():
    assert stand_in('"The rope," said Anna, "is upon the deck; whereas it was not!"') == "There is rope, Anna, deck."
    french = pl.DataFrame(
        {"work": [*"abcd"], "part": "training", "text": ["dans corde", "dans pont", "Dans nuit", "pont"]}
    )
    assert stand_in("dans le pont", common_words(french)) == "There is pont."


def test_statements_come_from_the_shared_client(serve):
    with serve(lambda request: "1. Anna has a rope.\n- It is  wet.") as server:
        client = Client(LanguageModel(name="any", endpoint=server.url))
        assert restate(["Her rope, alas, was wet."], client, 20).to_list() == ["Anna has a rope. It is wet."]


def test_a_restricted_corpus_goes_to_no_unapproved_host():
    written = {"study": "editors", "pretrained": "any", "corpus": {"simulated": 2}, "restricted": True}
    generator = {"name": "any", "endpoint": "https://models.example.invalid/v1"}
    with pytest.raises(InputError, match="approved_endpoints"):
        parse(EditorsSettings, written | {"statements": {"generator": generator}}, "a.yaml")


def test_the_svm_reaches_its_known_accuracy_on_the_novels(open_data):
    texts = assign_parts(read_texts(open_data / "language/novels", TextFormat()), Split(), False)
    passages = choose_passages(texts, Passages(skip_words=1000, typography="keep", spread=False, same_work=50))
    svm = fit_svm(passages)
    found = [
        svm.score(*passages.filter(part=part).select("text", "author").to_dict(as_series=False).values())
        for part in ("test", "same_work")
    ]
    assert found == pytest.approx([0.715, 0.968], abs=0.004)


def test_the_federalist_example_hides_every_heading_and_the_disputed_papers_author(checkout, open_data):
    split = runpy.run_path(str(checkout / "examples/federalist/split_papers.py"))["papers"]
    papers = pl.DataFrame(split((open_data / "language/federalist/pg1404.txt").read_text()), ["id", "author", "text"])
    assert dict(papers["author"].value_counts().rows()) == {"Hamilton": 51, "Madison": 14, "Jay": 5, "": 15}
    assert not papers["text"].str.contains("HAMILTON|MADISON|PUBLIUS|Gutenberg").any()
    rate = (
        1000 * pl.col("text").str.count_matches(r"(?i)\bupon\b").sum() / pl.col("text").str.count_matches(r"\S+").sum()
    )
    rates = [
        papers.filter(pl.col(key).str.contains(value)).select(rate).item()
        for key, value in (("author", "Ham"), ("author", "Mad"), ("id", "disputed"))
    ]
    assert rates == pytest.approx([3.30, 0.18, 0.12], abs=0.06)
