"""Each text's `part`, and the `group` that may not be in two parts: a work or a topic."""

import polars as pl

from studyline.errors import InputError, suggestion
from studyline.evidence.splits import shuffled
from studyline.sources.table import fold_label
from studyline.studies.editors.settings import Split


def assign_parts(texts: pl.DataFrame, split: Split, restricted: bool) -> pl.DataFrame:
    """`training`, `validation`, `test`, `outsider` for an author who is not trained on, or `questioned` for none."""
    spelling = fold_label(pl.col("author").str.replace_all("_", " "))
    texts = texts.with_columns(pl.col("author").min().over(spelling))
    _refuse_gaps(texts, split, restricted)
    texts = texts.with_columns(work=pl.concat_str("author", "work", separator="/", ignore_nulls=True))
    is_outsider = pl.col("author").str.to_lowercase().is_in([name.lower() for name in split.outsiders])
    part = pl.when(pl.col("author").is_null()).then(pl.lit("questioned")).when(is_outsider).then(pl.lit("outsider"))
    texts = texts.with_columns(
        group=pl.coalesce(fold_label(pl.col("topic")), "work") if split.by == "topic" else "work",
        part=part.otherwise(pl.col("split").fill_null("training")),
    )
    for name in (name for name in ("test", "validation") if name not in texts["part"]):
        drawn = pl.col("group").is_in(_draw(texts.filter(part="training"), name, split)) & (
            pl.col("part") == "training"
        )
        texts = texts.with_columns(part=pl.when(drawn).then(pl.lit(name)).otherwise("part"))
    is_unseen = pl.col("author").is_not_null() & ~(pl.col("part") == "training").any().over("author")
    return texts.with_columns(part=pl.when(is_unseen).then(pl.lit("outsider")).otherwise("part")).drop("split", "topic")


def _draw(training: pl.DataFrame, part: str, split: Split) -> list[str]:
    drawn, (share, spared) = list[str](), (split.test, 1) if part == "test" else (split.validation, 2)
    for pool in [training] if split.by == "topic" else training.partition_by("author"):
        groups = shuffled(pool["group"].unique().to_list(), 0)
        drawn += groups[: min(max(1, round(share * len(groups))), max(0, len(groups) - spared))]
    held = training.filter(pl.col("group").is_in(drawn))
    return drawn if share and (part == "test" or can_calibrate(set(held["author"]), set(training["author"]))) else []


def can_calibrate(held_out: set[str], everyone: set[str]) -> bool:
    """Whether validation works by some of the authors are enough. If not, none are drawn."""
    return len(held_out) >= max(2, len(everyone) / 2)


def _refuse_gaps(texts: pl.DataFrame, split: Split, restricted: bool) -> None:
    known = texts.drop_nulls("author")
    if known.is_empty():
        raise InputError(
            "corpus: no text has an author. Put each author's texts in a folder of their own, name the files "
            "Author_Title.txt, or give a table with a column `author`."
        )
    if split.by == "topic" and (lacking := known["topic"].null_count()):
        raise InputError(
            f"split.by: {lacking:,} texts have no topic. Give the table a column `topic`, or split by work."
        )
    authors = known["author"].unique().sort().to_list()
    for name in split.outsiders:
        if name.lower() not in map(str.lower, authors):
            advice = "Check its spelling." if restricted else suggestion(name, authors)
            raise InputError(f"split.outsiders: one of them is not in the corpus. {advice}")
