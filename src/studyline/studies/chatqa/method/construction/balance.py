"""Choosing among sets of distractors so that no cue in the options points at the answer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from studyline.studies.chatqa.data.conversations import CHANCE, LETTERS, Question
from studyline.studies.chatqa.method.construction.cues import CUES, ranks

RIGHT = "right"
_DECK = 10  # of each letter: few enough to even them out, and too many to count


class Option(NamedTuple):
    text: str
    plan: str
    key: str
    """What is the same wherever this option recurs."""


class Balance:
    """Keeps, for every cue, the answer's rank among the options as near to uniform as the choices allow."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._excess: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros((len(CUES) + 2, len(LETTERS))))
        self._letters: list[int] = []
        self.right: Counter[str] = Counter()
        self.offered: Counter[str] = Counter()

    def owed(self, key: str) -> float:
        """How many more times an option must be wrong to be right at chance."""
        return self.right[key] / CHANCE - self.offered[key]

    def question(
        self, text: str, asked: str, slot: str, answer: Option, choices: Sequence[Sequence[Option]]
    ) -> Question:
        """With the best of several sets of distractors. Ranks are evened out overall, and within the slot."""
        excess = self._excess[""] + self._excess[slot]
        added = [self._ranks([answer, *wrong], asked) for wrong in choices]
        best = int(np.argmin([(each * (excess + each)).sum() for each in added]))
        for scope in {"", slot}:
            self._excess[scope] += added[best]
        options = self._random.sample(choices[best], len(LETTERS) - 1)
        if not self._letters:
            self._letters = self._random.sample(
                range(len(LETTERS)), _DECK * len(LETTERS), counts=[_DECK] * len(LETTERS)
            )
        options.insert(position := self._letters.pop(), answer)
        self.right[answer.key] += 1
        self.offered.update(option.key for option in options)
        texts, plans, _ = zip(*options, strict=True)
        return Question(text=text, options=texts, correct=LETTERS[position], plans=plans)

    def _ranks(self, options: list[Option], asked: str) -> NDArray[np.float64]:
        texts = [option.text for option in options]
        figures = [cue(texts, asked) for cue in CUES.values()]
        figures.append([self.right[option.key] for option in options])
        figures.append([(self.right[option.key] + CHANCE) / (self.offered[option.key] + 1) for option in options])
        return np.array([[share - CHANCE for share in ranks(each, 0)] for each in figures])
