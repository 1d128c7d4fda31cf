"""Marks for each pair of questions, and the nine metrics that follow from them."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from studyline.evidence.intervals import Statistic
from studyline.evidence.statistics import mean, ratio
from studyline.learning.language.replies import letter
from studyline.studies.chatqa.data.conversations import Conversation, Question
from studyline.studies.chatqa.data.layout import Answers, Scores

KINDS = {"content": "content questions", "source": "source questions", "paired": "pairs with both right"}
LEVELS = {
    "question": "mean over questions",
    "patient": "mean of each patient's share",
    "all_turns": "share of patients with every turn right",
}
_MARKS = {"subject_id": pl.String, "category": pl.String, "notes": pl.Int64, "turn": pl.Int64}


def choice_marks(conversations: Sequence[Conversation], answers: Answers) -> pl.DataFrame:
    """A reply that is missing, or names no letter, is wrong."""
    return _marks(conversations, lambda who, key, asked: letter(answers.get(who, {}).get(key, "")) == asked.correct)


def judged_marks(conversations: Sequence[Conversation], scores: Scores) -> pl.DataFrame:
    return _marks(conversations, lambda who, key, asked: scores[who][key] / 2)


def unjudged(conversations: Sequence[Conversation], scores: Scores) -> int:
    """How many conversations lack a usable score. A failed judge must not pass for a wrong answer."""
    return sum(not keys(each) <= scores.get(each.subject_id, {}).keys() for each in conversations)


def keys(conversation: Conversation) -> set[str]:
    return {key for turn in conversation.turns for key in turn.questions}


def _marks(conversations: Sequence[Conversation], credit: Callable[[str, str, Question], float]) -> pl.DataFrame:
    rows = [
        (each.subject_id, each.category, len(each.notes), position)  # noqa: RUF005
        + tuple(float(credit(each.subject_id, key, question)) for key, question in turn.questions.items())
        for each in conversations
        for position, turn in enumerate(each.turns, 1)
    ]
    marks = pl.DataFrame(rows, _MARKS | {"content": pl.Float64, "source": pl.Float64}, orient="row")
    return marks.with_columns(paired=((pl.col("content") == 1) & (pl.col("source") == 1)).cast(pl.Float64))


def statistics(marks: pl.DataFrame, column: str) -> dict[str, Statistic]:
    """By level, as functions of each patient's weight. Patients are in the order of their first rows."""
    own = marks.group_by("subject_id", maintain_order=True).agg(total=pl.col(column).sum(), count=pl.len())
    total, count = (own[name].to_numpy().astype(float) for name in ("total", "count"))
    return {"question": ratio(total, count), "patient": mean(total / count), "all_turns": mean(1.0 * (total == count))}


def nine_metrics(marks: pl.DataFrame) -> dict[str, float]:
    evenly = np.ones(marks["subject_id"].n_unique())
    return {f"{kind}_{level}": each(evenly) for kind in KINDS for level, each in statistics(marks, kind).items()}
