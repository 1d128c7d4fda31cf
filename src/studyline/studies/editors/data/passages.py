"""Passages: equal stretches of words, as a table of `name, author, work, group, part, text`."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from studyline.evidence.splits import shuffled
from studyline.studies.editors.settings import Passages

_FILE = "passages.parquet"
_MARKS = str.maketrans(dict.fromkeys("“”„«»", '"') | dict.fromkeys("‘’‚`", "'") | {"_": None})
_SINGLE_QUOTES = re.compile(r"(?<![\w.,;:!?])'(?=\w)|(?<=[.,;:!?])'(?!\w)")  # those that are no apostrophes
_DASHES = re.compile(r"-{2,}|[—–―]")
_SAME_WORK_SHARE = 4  # one part in so many of a work, at most


def cut(text: str, plan: Passages) -> list[str]:
    """With single spaces. The words that do not fill a last passage are dropped, unless it is the only one."""
    words = (_plain(text).split() if plan.typography == "plain" else []) or text.split()
    words = words[plan.skip_words :] if len(words) >= 2 * plan.skip_words else words
    ends = range(plan.words, max(len(words), plan.words) + 1, plan.words)
    return [" ".join(words[end - plan.words : end]) for end in ends if words]


def _plain(text: str) -> str:
    return _DASHES.sub(" ", _SINGLE_QUOTES.sub('"', unicodedata.normalize("NFKC", text).translate(_MARKS)))


def cut_texts(texts: pl.DataFrame, plan: Passages) -> pl.DataFrame:
    """A row for each passage, with the number of its text as `source`."""
    passages = pl.Series([cut(text, plan) for text in texts["text"]], dtype=pl.List(pl.String))
    return texts.with_row_index("source").with_columns(text=passages).explode("text").drop_nulls("text")


def choose_passages(texts: pl.DataFrame, plan: Passages) -> pl.DataFrame:
    """Some of the training works' go to the part `same_work`. A questioned text keeps all of its own."""
    passages = cut_texts(texts, plan).with_row_index("place")
    chosen = [passages.filter(part="questioned")]
    for (part, _), own in passages.drop_nulls("author").group_by("part", "author", maintain_order=True):
        by_name = {key[0]: rows for key, rows in own.group_by("work")}
        works = [by_name[name] for name in shuffled(list(by_name), 0)]
        if part == "training":
            chosen += _training(works, plan)
        else:
            chosen += map(pl.DataFrame.head, works, _shares([len(work) for work in works], plan.test))
    return pl.concat(chosen).sort("place").drop("place")


def _training(works: list[pl.DataFrame], plan: Passages) -> Iterator[pl.DataFrame]:
    ends = _shares([len(work) // _SAME_WORK_SHARE for work in works], plan.same_work)
    rests = [len(work) - end for work, end in zip(works, ends, strict=True)]
    for work, rest, count in zip(works, rests, _shares(rests, plan.training), strict=True):
        yield work[rest:].with_columns(part=pl.lit("same_work"))
        yield work[np.arange(count) * rest // max(count, 1)] if plan.spread else work.head(count)


def _shares(sizes: list[int], total: int) -> list[int]:
    """Dealt in turn, until the total or every size is reached."""
    turns, owners = np.concatenate([np.arange(size) for size in sizes]), np.repeat(np.arange(len(sizes)), sizes)
    return list(np.bincount(owners[np.argsort(turns, kind="stable")[:total]], minlength=len(sizes)).tolist())


def spread_sample(passages: pl.DataFrame, count: int) -> pl.DataFrame:
    """At most so many, from the authors in turn and from anywhere in their works."""
    mixed = passages[np.random.default_rng(0).permutation(len(passages))]
    return mixed.sort(pl.int_range(pl.len()).over("author"), "author").head(count)


def save_passages(folder: Path, passages: pl.DataFrame) -> None:
    passages.write_parquet(folder / _FILE, use_pyarrow=True)


def load_passages(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / _FILE, glob=False)


def authors_of(passages: pl.DataFrame) -> list[str]:
    """Those who can be the answer."""
    return passages.filter(part="training")["author"].unique().sort().to_list()
