"""The rules that questions must pass."""

import polars as pl

from studyline.evidence.rules import Rule, Suite
from studyline.sources.texts.words import words_of
from studyline.studies.edma.data.items import Corpus


def suite(corpus: Corpus) -> Suite:
    rows = [
        (place, each.id, len(words_of(each.text)), len(corpus.items(each)))
        for place, each in enumerate(corpus.questions, 1)
    ]
    frame = pl.DataFrame(rows, ["_row", "id", "words", "items"], orient="row")
    rules = [
        Rule("repeats", "an id that no other question has", "Remove the repeated questions, or rename them.", high=1),
        Rule("words", "a question of 1 to 200 words", "Correct or remove it.", low=1, high=200),
        Rule("items", "a passage, row or picture to answer from", "Remove the question.", low=1),
    ]
    return Suite("The chosen questions", frame.with_columns(repeats=pl.len().over("id")).drop("id"), rules)
