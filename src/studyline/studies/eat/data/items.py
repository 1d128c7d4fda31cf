"""All that is scored, as one table: each item's `set`, `unit`, `prompt`, `endings`, their `sizes`, and its `answer`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from studyline.errors import InputError
from studyline.evidence.rules import Rule, Suite
from studyline.learning.language.decoder import Tokens
from studyline.learning.language.windows import cut_windows
from studyline.studies.eat.data.parts import window_length
from studyline.studies.eat.data.questions import Question, read_questions
from studyline.studies.eat.settings import RECALL, TEXT, Task, Tests, Windows

_FILE = "items.parquet"
_TOKENS = pl.List(pl.Int64)
_SCHEMA = pl.Schema(
    {
        "set": pl.String(),
        "unit": pl.Int64(),
        "prompt": _TOKENS,
        "endings": pl.List(_TOKENS),
        "sizes": _TOKENS,
        "answer": pl.Int64(),
    }
)
_HIDDEN, _ASKED = " The pass key is {}. Remember it.", "\nWhat is the pass key? The pass key is"
_CHOICES, _STORY_TOKENS, _ENDING_WORDS = 4, 96, 3
_Row = tuple[Any, ...]


def make_items(
    texts: list[str], tasks: dict[str, Task], tokens: Tokens, windows: Windows, tests: Tests, restricted: bool
) -> pl.DataFrame:
    """The same for every seed, so that all runs are scored alike."""
    cut = cut_windows(texts, tokens, window_length(windows, tokens), max(tests.windows, tests.hidden_keys), 0)
    rows = list(_hidden_keys(cut.head(tests.hidden_keys), tokens, windows.prefix))
    for name, task in tasks.items():
        questions = (
            read_questions(task.path, task, restricted) if task.path else _endings(texts, tokens, task.questions)
        )
        drawn = np.sort(np.random.default_rng(0).permutation(len(questions))[: task.questions])
        rows += [(name, number, *_encoded(questions[number], tokens, name)) for number in drawn.tolist()]
    return pl.concat([text_items(cut.head(tests.windows), windows), pl.DataFrame(rows, _SCHEMA, orient="row")])


def text_items(cut: pl.DataFrame, windows: Windows) -> pl.DataFrame:
    split = windows.prefix + 1
    rows = [(TEXT, unit, own[:split], [own[split:]], [windows.continuation], 0) for unit, own in cut.iter_rows()]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def save_items(folder: Path, items: pl.DataFrame) -> None:
    items.write_parquet(folder / _FILE, use_pyarrow=True)


def load_items(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / _FILE, glob=False)


def whole_windows(items: pl.DataFrame) -> list[list[int]]:
    return [prompt + endings[0] for prompt, endings in items.filter(set=TEXT).select("prompt", "endings").iter_rows()]


def suite(items: pl.DataFrame, tasks: dict[str, Task], tests: Tests) -> Suite:
    counts = {name: items.filter(set=name).height for name in (TEXT, *tasks)}
    fewer = f"{tests.windows:,} test windows, and found {counts[TEXT]:,}"
    rules = [
        Rule(TEXT, "two whole windows of test text or more", "Give more text, or shorten `windows`.", low=2),
        Rule(TEXT, fewer, "Intervals are wider.", low=tests.windows, blocking=False),
        *(Rule(name, f"two questions or more in tasks.{name}", "Add some, or remove it.", low=2) for name in tasks),
    ]
    return Suite("tests", pl.DataFrame([counts]), rules)


def _hidden_keys(cut: pl.DataFrame, tokens: Tokens, prefix: int) -> Iterator[_Row]:
    """At depths that are spread evenly."""
    asked, start = tokens.encode(_ASKED), len(tokens.opening)
    keys = np.random.default_rng(0).integers(10_000, 100_000, len(cut))
    for number, (unit, filler) in enumerate(cut.iter_rows()):
        hidden, key = tokens.encode(_HIDDEN.format(keys[number])), tokens.encode(f" {keys[number]}")
        if (room := prefix + 1 - len(hidden) - len(asked)) <= start:
            raise InputError(
                f"windows.prefix: {prefix} tokens cannot hide a key. Lengthen it, or set tests.hidden_keys to 0."
            )
        depth = start + int((number + 0.5) / len(cut) * (room - start))
        yield RECALL, unit, filler[:depth] + hidden + filler[depth:room] + asked, [key], [len(key)], 0


def _endings(texts: list[str], tokens: Tokens, count: int) -> list[Question]:
    """Each text's last few words, among those of other texts."""
    cut = cut_windows(texts, tokens, min(_STORY_TOKENS, tokens.context // 2), count, 1)
    stories = [words for own in cut["tokens"] if len(words := tokens.decode(own).split()[:-1]) > _ENDING_WORDS]
    endings, rng, questions = [" ".join(words[-_ENDING_WORDS:]) for words in stories], np.random.default_rng(0), []
    distinct = sorted(set(endings))
    for words, own in zip(stories, endings, strict=True):
        drawn = (distinct[place] for place in rng.permutation(len(distinct))[:_CHOICES])
        if choices := [ending for ending in drawn if ending != own][: _CHOICES - 1]:
            choices.insert(answer := int(rng.integers(len(choices) + 1)), own)
            questions.append(Question(" ".join(words[:-_ENDING_WORDS]), choices, answer))
    return questions


def _encoded(question: Question, tokens: Tokens, task: str) -> _Row:
    prompt, endings = tokens.prompt(question.prompt), [tokens.encode(f" {each}") for each in question.choices]
    tokens.refuse_longer(len(prompt) + max(map(len, endings)), f"tasks.{task}, a question with its longest choice")
    return prompt, endings, [len(each) for each in question.choices], question.answer
