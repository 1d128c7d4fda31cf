"""Every arm's answers on the same passages, and on the questioned texts."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from studyline.kept import Kept
from studyline.learning.fit import repeatable
from studyline.learning.language.decoder import Decoder
from studyline.learning.language.settings import Pretrained
from studyline.learning.resuming import table_once
from studyline.settings import Compute
from studyline.studies.editors.evaluation.baseline import fit_svm
from studyline.studies.editors.method.attribution import Attributor
from studyline.studies.editors.settings import Abstention

_FILE = "answers.parquet"
ARMS = {
    "editors": "EDITORS",
    "undeflated": "No deflation",
    "random": "A random basis",
    "frozen": "No adapter",
    "svm": "Character n-gram SVM",
}


def arms_in(*folders: Path) -> dict[str, Path]:
    return {arm: folder / arm for folder in folders for arm in ARMS if (folder / arm).is_dir()}


def store_answers(
    folder: Path,
    passages: pl.DataFrame,
    arms: dict[str, Path],
    pretrained: Pretrained,
    abstention: Abstention,
    compute: Compute,
    kept: Kept,
) -> None:
    """A row for each `arm` and scored passage or questioned text. Only EDITORS is asked about outsiders."""
    scored = passages.filter(pl.col("part").is_in(["test", "same_work", "outsider", "questioned"]))
    # A questioned text gets one answer for all its passages. Any other passage is a source of its own.
    source = pl.when(part="questioned").then(pl.min("index").over("source")).otherwise("index")
    scored = scored.with_row_index().with_columns(source=source).drop("index")
    known = scored.filter(pl.col("part") != "outsider")

    def ask(arm: str) -> pl.DataFrame:
        with repeatable(0, compute):
            attributor = Attributor.load(arms[arm], Decoder.load(pretrained, compute), abstention)
            return attributor.attribute(scored if arm == "editors" else known, ARMS[arm])

    answers = {arm: table_once(kept.under(arm), partial(ask, arm)) for arm in arms}
    answers["svm"] = _svm_answers(passages, known)
    described = scored.unique("source", keep="first").select("source", "name", "author", "group", "part")
    pl.concat((rows.with_columns(arm=pl.lit(arm)) for arm, rows in answers.items()), how="diagonal").join(
        described, "source", maintain_order="left"
    ).write_parquet(folder / _FILE, use_pyarrow=True)


def load_answers(folder: Path) -> pl.DataFrame:
    """With whether each is `right`, and its `confidence`."""
    answers = pl.read_parquet(folder / _FILE, glob=False)
    return answers.with_columns(
        right=pl.col("likeliest") == pl.col("author"), confidence=pl.col("probabilities").list.max()
    )


def _svm_answers(passages: pl.DataFrame, scored: pl.DataFrame) -> pl.DataFrame:
    svm = fit_svm(passages)
    margins = svm.decision_function(scored["text"].to_list())
    margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    sources = scored.with_row_index().group_by("source", maintain_order=True).agg("index")
    likeliest = [str(svm.classes_[margins[rows].mean(0).argmax()]) for rows in sources["index"].to_list()]
    return sources.select("source", likeliest=pl.Series(likeliest))
