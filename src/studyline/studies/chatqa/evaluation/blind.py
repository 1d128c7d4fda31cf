"""Responders that never read the notes. A benchmark that they can pass measures something else."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import polars as pl

from studyline.evidence.splits import deal_folds
from studyline.studies.chatqa.data.conversations import CHANCE, LETTERS, Conversation, Question, Turn
from studyline.studies.chatqa.data.grounding import cited
from studyline.studies.chatqa.method.construction.cues import CUES, ranks

_FOLDS = 5
_RULES = {
    "longest": ("length", -1),
    "shortest": ("length", 0),
    "most_central": ("centrality", -1),
    "least_central": ("centrality", 0),
    "echo": ("echo", -1),
    "middle_number": ("magnitude", 2),
}
"""Each takes the option at one rank of a cue."""
WITH_QUESTION = ("echo", "habit_by_question")
"""These also read the content question. The rest see only the options."""
MEANINGS = {
    "letter_a": "always A",
    "longest": "the longest option",
    "shortest": "the shortest option",
    "most_central": "the option most like the others",
    "least_central": "the option least like the others",
    "echo": "the option that shares most words with the content question",
    "middle_number": "the option with the middle number",
    "habit": "the option most often right for other patients",
    "habit_by_question": "the option most often right in questions that are worded alike",
}


def blind_marks(conversations: Sequence[Conversation]) -> pl.DataFrame:
    """Each responder's chance of being right at each turn, with ties broken at random."""
    habits = {"habit": _Habit(conversations, lambda turn: ""), "habit_by_question": _Habit(conversations, _wording)}
    rows = []
    for each in conversations:
        for position, turn in enumerate(each.turns, 1):
            for kind, question in (("content", turn.content), ("source", turn.source)):
                right = LETTERS.index(question.correct)
                at_rank = {name: ranks(cue(question.options, turn.content.text), right) for name, cue in CUES.items()}
                marks = {"letter_a": float(right == 0)} | {name: at_rank[cue][at] for name, (cue, at) in _RULES.items()}
                marks |= {
                    name: ranks(habit.rates(each.subject_id, turn, question), right)[-1]
                    for name, habit in habits.items()
                }
                rows.append({"subject_id": each.subject_id, "turn": position, "kind": kind} | marks)
    return pl.DataFrame(rows)


def unguessed(marks: pl.DataFrame) -> pl.DataFrame:
    """The turns whose source the content question's wording does not give away."""
    return marks.filter(pl.col("habit_by_question") < 0.5, kind="source").select("subject_id", "turn")


def _wording(turn: Turn) -> str:
    return re.sub(r"the (?:first|second|third|fourth|fifth) |the |this ", "", turn.content.text.casefold())


class _Habit:
    """Learns from the other folds of patients how often each option is right."""

    def __init__(self, conversations: Sequence[Conversation], context: Callable[[Turn], str]) -> None:
        self._context = context
        self._right: Counter[tuple[int, object]] = Counter()
        self._offered: Counter[tuple[int, object]] = Counter()
        self._folds = deal_folds((each.subject_id for each in conversations), _FOLDS)
        for each, fold in zip(conversations, self._folds.values(), strict=True):
            for turn in each.turns:
                for question in turn.questions.values():
                    self._right[fold, self._key(turn, question.answer)] += 1
                    self._offered.update((fold, self._key(turn, option)) for option in question.options)

    def rates(self, subject: str, turn: Turn, question: Question) -> list[float]:
        others = [fold for fold in range(_FOLDS) if fold != self._folds[subject]]
        return [
            (sum(self._right[fold, key] for fold in others) + CHANCE)
            / (sum(self._offered[fold, key] for fold in others) + 1)
            for key in (self._key(turn, option) for option in question.options)
        ]

    def _key(self, turn: Turn, option: str) -> object:
        return self._context(turn), frozenset(name for _, name in cited(option)) or option.casefold()
