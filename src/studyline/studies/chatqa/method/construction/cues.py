"""What options give away to a responder that never reads the notes."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

Cue = Callable[[Sequence[str], str], list[float]]
"""A figure for each option, given the options and the question."""


@lru_cache(maxsize=16384)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text.casefold()))


def length(options: Sequence[str], question: str) -> list[float]:
    return [len(option) for option in options]


def centrality(options: Sequence[str], question: str) -> list[float]:
    """How many words an option shares with the others. Distractors made from the answer surround it."""
    bags = [_words(option) for option in options]
    return [round(sum(len(own & other) / (len(own | other) or 1) for other in bags), 9) for own in bags]


def echo(options: Sequence[str], question: str) -> list[float]:
    """How many of the question's words it repeats."""
    asked = {word for word in _words(question) if len(word) > 3}
    return [len(asked & _words(option)) for option in options]


def magnitude(options: Sequence[str], question: str) -> list[float]:
    numbers = (re.search(r"\d+(?:\.\d+)?", option.replace(",", "")) for option in options)
    return [float(number[0]) if number else 0 for number in numbers]


def parts(options: Sequence[str], question: str) -> list[float]:
    return [option.count(", ") for option in options]


CUES: dict[str, Cue] = {cue.__name__: cue for cue in (length, centrality, echo, magnitude, parts)}


def ranks(figures: Sequence[float], index: int) -> list[float]:
    """One option's share of each rank, lowest first. Ties share theirs."""
    below, tied = sum(each < figures[index] for each in figures), figures.count(figures[index])
    return [(below <= rank < below + tied) / tied for rank in range(len(figures))]
