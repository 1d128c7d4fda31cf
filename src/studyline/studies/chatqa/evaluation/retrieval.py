"""The baseline that reads the notes without a language model: it finds a passage, and takes the option in it."""

import re
from collections import Counter
from collections.abc import Sequence
from math import log
from typing import get_args

from studyline.studies.chatqa.data.conversations import LETTERS, Conversation, Place
from studyline.studies.chatqa.data.grounding import cited
from studyline.studies.chatqa.data.layout import Answers
from studyline.studies.chatqa.data.wording import keywords
from studyline.studies.chatqa.method.protocol import OWN_HISTORY, Asked, interview, respond
from studyline.studies.chatqa.method.structuring.passages import sentences
from studyline.studies.chatqa.method.transcript import Transcript
from studyline.studies.chatqa.settings import RETRIEVAL, Condition

_MEMORY = (1.0, 0.5, 0.25)
"""The weights of the latest content answers in a query."""


class Retriever:
    """Passages are sentences under their header, and words weigh by their inverse passage frequency."""

    def __init__(self, conversation: Conversation) -> None:
        self._passages = [
            (place, keywords(text), keywords(place[1]))
            for place, body in conversation.sections.items()
            for text in sentences(body)
        ]
        counts = Counter(word for _, words, header in self._passages for word in words | header)
        self._weights = {word: log(1 + len(self._passages) / count) for word, count in counts.items()}
        self._unseen = log(1 + len(self._passages))

    def __call__(self, asked: Asked) -> str:
        recent = [keywords(re.sub(r"^[A-E]: ", "", answer)) for _, answer in asked.history[::2]][::-1]
        if asked.is_source:
            fits = self._fits(asked.history[-1][0], recent[1:])
            scores = [self._as_source(cited(option), recent[0], fits) for option in asked.options]
        else:
            fits = self._fits(asked.question, recent)
            scores = [max(self._support(keywords(option), fits), default=0) for option in asked.options]
        return LETTERS[scores.index(max(scores))]

    def _fits(self, question: str, answers: list[frozenset[str]]) -> list[float]:
        query = [(1.0, keywords(question)), *zip(_MEMORY, answers, strict=False)]
        return [
            1 + sum(weight * self._weight(wanted & (words | header)) for weight, wanted in query)
            for _, words, header in self._passages
        ]

    def _support(self, answer: frozenset[str], fits: list[float]) -> list[float]:
        whole = self._weight(answer) or 1
        return [
            fit * (self._weight(answer & words) / whole) ** 4 if not answer.isdisjoint(words) else 0.0
            for fit, (_, words, _) in zip(fits, self._passages, strict=True)
        ]

    def _as_source(self, places: frozenset[Place], answer: frozenset[str], fits: list[float]) -> float:
        """The mean of its sections' best support, so that an irrelevant one costs."""
        best = dict.fromkeys(sorted(places), 0.0)
        for support, (place, _, _) in zip(self._support(answer, fits), self._passages, strict=True):
            if place in best:
                best[place] = max(best[place], support)
        return sum(best.values()) / (len(best) or 1)

    def _weight(self, words: frozenset[str]) -> float:
        return sum(self._weights.get(word, self._unseen) for word in sorted(words))


def by_retrieval(conversations: Sequence[Conversation]) -> Transcript:
    answers: dict[str, Answers] = {condition: {} for condition in (OWN_HISTORY, *get_args(Condition))}
    for each in conversations:
        retriever = Retriever(each)
        for condition, own in answers.items():
            own[each.subject_id] = respond(interview(each, condition), retriever)
    return Transcript(label=RETRIEVAL, answers=answers)
