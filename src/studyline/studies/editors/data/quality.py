"""The rules that passages must pass."""

import polars as pl

from studyline.evidence.rules import Rule, Suite
from studyline.studies.editors.settings import Split

_FEWEST_PASSAGES, _MOST_AUTHORS = 4, 1000
_COPIED_SHARE, _NAMING_SHARE = 0.05, 0.05
_LONGEST_WORD = 30


def suites(passages: pl.DataFrame, split: Split, restricted: bool) -> list[Suite]:
    known = passages.filter(~pl.col("part").is_in(["outsider", "questioned"]))
    return [_whole(known, split), *(each if restricted else each.naming(pl.first()) for each in _parts(known, split))]


def _whole(known: pl.DataFrame, split: Split) -> Suite:
    training, tested = known.filter(part="training"), known.filter(part="test")
    copied = int(tested["text"].is_in(training["text"].implode()).sum())
    spacing = int(known["text"].str.len_chars().sum()) / max(1, int(known["text"].str.count_matches(r"\S+").sum()))
    counts = {"authors": training["author"].n_unique(), "tested": len(tested), "copied": copied, "spacing": spacing}
    repeats = f"no test passage to be a training passage too, and found {copied:,}"
    rules = [
        Rule(
            "authors",
            f"2 to {_MOST_AUTHORS:,} authors to train on",
            "Check the authors and skip_words.",
            2,
            _MOST_AUTHORS,
        ),
        Rule("tested", "two test passages or more", f"Give each author a second {split.by}.", low=2),
        Rule("copied", repeats, "Remove the repeated texts.", high=_COPIED_SHARE * len(tested)),
        Rule("copied", repeats, "They flatter every method.", high=0, blocking=False),
        Rule("spacing", "words with spaces between them", "Segment the text first.", high=_LONGEST_WORD),
    ]
    return Suite("corpus", pl.DataFrame([counts]), rules)


def _parts(known: pl.DataFrame, split: Split) -> list[Suite]:
    part, surname = pl.col("part").replace("same_work", "training"), pl.col("author").str.extract(r"(\w{3,})\W*$")
    authors = known.group_by("author", maintain_order=True).agg(
        training=(pl.col("part") == "training").sum(),
        test=(pl.col("part") == "test").sum(),
        naming=pl.col("text").str.contains(surname, literal=True).fill_null(False).mean(),
    )
    enough = f"{_FEWEST_PASSAGES} training passages or more by each author"
    author_rules = [
        Rule(
            "training",
            enough,
            "Add text, shorten passages.words, or list them in split.outsiders.",
            low=_FEWEST_PASSAGES,
        ),
        Rule("test", f"a test {split.by} by each author", "They are not scored.", low=1, blocking=False),
        Rule(
            "naming",
            "passages that seldom hold their author's name",
            "It gives them away. If it is on a title page, set passages.skip_words.",
            high=_NAMING_SHARE,
            blocking=False,
        ),
    ]
    straddling = [
        Suite(
            "corpus",
            known.group_by(column, maintain_order=True).agg(parts=part.n_unique()),
            [Rule("parts", f"each {unit} to lie in one part", "Correct its `split`, `work` or `topic`.", high=1)],
        )
        for unit, column in ({"work": "work"} | {split.by: "group"}).items()
    ]
    return [Suite("corpus", authors, author_rules), *straddling]
