"""How much an item and a criterion have in common, by their words alone."""

from collections.abc import Sequence
from functools import lru_cache
from math import log

from studyline.sources.texts.words import FUNCTION_WORDS, words_of
from studyline.studies.edma.data.folders import MOST_ITEMS

_STEM = 6


@lru_cache(2 * MOST_ITEMS)
def stems(text: str) -> frozenset[str]:
    """A word with a digit may be a code, and stays whole."""
    return frozenset(word[:_STEM] if word.isalpha() else word for word in words_of(text) if word not in FUNCTION_WORDS)


def shared_words(criterion: str, texts: Sequence[str]) -> list[float]:
    """For each text, the sum over its shared words of their log inverse frequency among the texts."""
    shared = [stems(criterion) & stems(text) for text in texts]
    weights = {word: log((len(texts) + 1) / (sum(word in own for own in shared) + 0.5)) for word in stems(criterion)}
    return [sum(weights[word] for word in sorted(own)) for own in shared]
