"""Training, validation and test text, and the windows that are trained on."""

from itertools import pairwise
from pathlib import Path

import polars as pl

from studyline.evidence.rules import Rule, Suite
from studyline.evidence.splits import shuffled
from studyline.hashing import hash_text
from studyline.learning.language.decoder import Tokens
from studyline.learning.language.windows import cut_windows
from studyline.studies.eat.settings import Training, Windows

_FILE = "windows.parquet"
_VALIDATION, _TEST = 0.1, 0.2
_ENOUGH_WORKS = 10
_COPIED_RUN, _COPIED_SHARE = 48, 0.05


def split_texts(texts: pl.DataFrame, with_test: bool) -> dict[str, list[str]]:
    """The parts that the files give stand. Any other is taken from the training text.

    That is by whole works if there are enough. Otherwise each one's end is the test, and what precedes it validation.
    """
    texts = texts.unique("text", keep="first", maintain_order=True).with_columns(pl.col("split").fill_null("training"))
    given = {part: texts.filter(split=part)["text"].to_list() for part in ("validation", "test")}
    validation, test = _VALIDATION * (not given["validation"]), _TEST * (with_test and not given["test"])
    spans = zip(("training", *given), pairwise([0, 1 - validation - test, 1 - test, 1]), strict=True)
    grouped = texts.filter(split="training").group_by("author", "work").agg(pl.col("text").str.join("\n\n"))
    by_hash = {hash_text(text): text for text in grouped["text"]}
    works, parts = [by_hash[key] for key in shuffled(list(by_hash), 0)], {}
    for part, (start, end) in spans:
        whole = works[round(start * len(works)) : round(end * len(works))]
        pieces = (text[round(start * len(text)) : round(end * len(text))] for text in works)
        parts[part] = given.get(part) or (whole if len(works) >= _ENOUGH_WORKS else list(pieces))
    return parts


def window_length(windows: Windows, tokens: Tokens) -> int:
    """The prefix, the continuation, and the token that its last one predicts."""
    tokens.refuse_longer(windows.prefix + windows.continuation, "windows")
    return windows.prefix + windows.continuation + 1


def wanted_windows(training: Training, windows: Windows) -> int:
    """A whole number of batches."""
    return -(-training.tokens // ((windows.prefix + windows.continuation) * training.batch_size)) * training.batch_size


def store_windows(
    folder: Path, parts: dict[str, list[str]], tokens: Tokens, windows: Windows, training: Training
) -> None:
    counts = {"training": wanted_windows(training, windows), "validation": training.validation_windows}
    pl.concat(
        cut_windows(parts[part], tokens, window_length(windows, tokens), count, 0).with_columns(part=pl.lit(part))
        for part, count in counts.items()
    ).write_parquet(folder / _FILE, use_pyarrow=True)


def load_windows(folder: Path, part: str) -> pl.DataFrame:
    return pl.read_parquet(folder / _FILE, glob=False).filter(part=part).drop("part")


def suite(folder: Path, tested: list[list[int]], wanted: int) -> Suite:
    """`tested` are the test windows."""
    trained = load_windows(folder, "training")["tokens"].to_list()
    owners = {run: number for number, window in enumerate(tested) for run in _runs(window)}
    copied = {owners[run] for window in trained for run in _runs(window) if run in owners}
    counts = {"training": len(trained), "validation": load_windows(folder, "validation").height}
    repeats = f"{wanted:,} windows for training.tokens, and found {len(trained):,}"
    shared = f"test windows that are not trained on, and {len(copied):,} of {len(tested):,} repeat training text"
    rules = [
        *(
            Rule(part, f"a whole window of {part} text", "Give more text, or shorten `windows`.", low=1)
            for part in counts
        ),
        Rule("training", repeats, "They are trained on more than once.", low=wanted, blocking=False),
        Rule("copied", shared, "Remove what the texts repeat.", high=_COPIED_SHARE * len(tested)),
    ]
    return Suite("texts", pl.DataFrame([counts | {"copied": len(copied)}]), rules)


def _runs(window: list[int]) -> list[tuple[int, ...]]:
    length = min(_COPIED_RUN, len(window))
    return [tuple(window[start : start + length]) for start in range(len(window) - length + 1)]
