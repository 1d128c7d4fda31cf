"""What each imitator writes from the same briefs, scored for style, content, diversity and copying.

A brief comes from another author's test passage, so that its content cannot give the style away.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from sacrebleu.metrics.bleu import BLEU

from studyline.learning.fit import repeatable
from studyline.learning.language.decoder import Decoder
from studyline.learning.language.settings import Pretrained
from studyline.settings import Compute
from studyline.studies.editors.data.passages import authors_of, spread_sample
from studyline.studies.editors.data.statements import content_words
from studyline.studies.editors.evaluation.baseline import fit_svm
from studyline.studies.editors.evaluation.protocol import arms_in
from studyline.studies.editors.method.attribution import Attributor
from studyline.studies.editors.method.imitation import write
from studyline.studies.editors.method.model import Adapted
from studyline.studies.editors.settings import Abstention, Imitation

_FILE = "imitations.parquet"
REAL = "real"
"""The author's own test passages, which follow no brief. They show each score's ceiling or floor."""
SCORES = {
    "style_svm": "Style: attributed by the SVM",
    "style": "Style: attributed by EDITORS",
    "content": "Content: the brief's words used",
    "self_bleu": "Sameness: Self-BLEU",
    "training_bleu": "Copying: BLEU-4",
    "novel": "Novel 4-grams",
    "longest_copy": "Longest copy, in words",
}
_GRAM, _MOST_REFERENCES = 4, 100


def store_imitations(
    folder: Path,
    passages: pl.DataFrame,
    briefs: pl.DataFrame,
    imitators: Path,
    attributor: Path,
    pretrained: Pretrained,
    plan: Imitation,
    seed: int,
    compute: Compute,
) -> None:
    """Rows of `arm, sample, author, brief, text`, with the `SCORES`."""
    tested = briefs.filter(part="test")
    requests, tables = _requests(tested, authors_of(passages)), []
    for arm, own in arms_in(imitators).items():
        decoder = Adapted.load(own, Decoder.load(pretrained, compute)).decoder
        with repeatable(seed, compute):
            texts = write(decoder, requests.select("brief", "author").rows(), plan.words, plan.temperature)
        tables.append(requests.with_columns(arm=pl.lit(arm), text=pl.Series(texts)))
    with repeatable(seed, compute):
        judge = Attributor.load(attributor, Decoder.load(pretrained, compute), Abstention())
        written = pl.concat([*tables, _real(requests, tested)])
        _scored(written, passages, briefs, judge).write_parquet(folder / _FILE, use_pyarrow=True)


def load_imitations(folder: Path | None) -> pl.DataFrame | None:
    return pl.read_parquet(folder / _FILE, glob=False) if folder else None


def _requests(tested: pl.DataFrame, authors: list[str]) -> pl.DataFrame:
    """The briefs come from the authors in turn. Each round passes them on by one more author."""
    targets = [
        authors[(authors.index(own) + 1 + number // len(authors) % (len(authors) - 1)) % len(authors)]
        for number, own in enumerate(tested["author"])
    ]
    return pl.DataFrame({"author": targets, "brief": tested["statements"]}).with_row_index("sample")


def _real(requests: pl.DataFrame, tested: pl.DataFrame) -> pl.DataFrame:
    turn = pl.int_range(pl.len()).over("author")
    real = requests.with_columns(arm=pl.lit(REAL), turn=turn).join(
        tested.select("author", "text", turn=turn), ["author", "turn"], maintain_order="left"
    )
    return real.drop("turn")


def _scored(written: pl.DataFrame, passages: pl.DataFrame, briefs: pl.DataFrame, judge: Attributor) -> pl.DataFrame:
    """Copying is from what the imitators were trained on."""
    trained, texts = briefs.filter(part="training"), written["text"].to_list()
    copies, bleu = Copies(trained["text"].to_list()), BLEU(effective_order=True)
    judged = judge.attribute(
        pl.DataFrame({"text": [text or "." for text in texts]}).with_row_index("source"), "Judging"
    )

    def likeness(text: str, others: pl.DataFrame) -> float | None:
        references = spread_sample(others, _MOST_REFERENCES)["text"].to_list()
        return bleu.sentence_score(text, references).score / 100 if references else None

    rows = [
        {
            "content": content_recall(row["brief"], row["text"]),
            "self_bleu": likeness(
                row["text"], written.filter(pl.col("sample") != row["sample"], arm=row["arm"], author=row["author"])
            ),
            "training_bleu": likeness(row["text"], trained.filter(author=row["author"])),
            "novel": copies.novel_share(row["text"]),
            "longest_copy": copies.longest(row["text"]),
        }
        for row in written.to_dicts()
    ]
    return written.with_columns(
        style_svm=pl.Series(fit_svm(passages).predict(texts).tolist()) == written["author"],
        style=judged["likeliest"] == written["author"],
    ).hstack(pl.DataFrame(rows, dict.fromkeys(rows[0], pl.Float64)))


def content_recall(brief: str, text: str) -> float | None:
    wanted = {word.lower() for word in content_words(brief)}
    return len(wanted.intersection(_words(text))) / len(wanted) if wanted else None


class Copies:
    """Runs of words in some texts, whatever their case and punctuation."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._whole = "|".join(f" {' '.join(_words(text))} " for text in texts)

    def novel_share(self, text: str) -> float | None:
        words = _words(text)
        novel = [not self._holds(words[start : start + _GRAM]) for start in range(len(words) - _GRAM + 1)]
        return sum(novel) / len(novel) if novel else None

    def longest(self, text: str) -> int:
        words, length = _words(text), 0
        for end in range(1, len(words) + 1):
            length += self._holds(words[end - length - 1 : end])
        return length

    def _holds(self, words: list[str]) -> bool:
        return f" {' '.join(words)} " in self._whole


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
