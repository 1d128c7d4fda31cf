"""How much an item and a criterion have in common, by their words alone."""

from collections.abc import Sequence
from functools import lru_cache
from math import log

from studyline.studies.edma.data.folders import MOST_ITEMS
from studyline.studies.edma.data.items import words_of

_STEM = 6
_FUNCTION_WORDS = frozenset(
    [
        "a",
        "about",
        "also",
        "an",
        "and",
        "are",
        "as",
        "at",
        "be",
        "been",
        "being",
        "but",
        "by",
        "did",
        "do",
        "does",
        "for",
        "from",
        "had",
        "has",
        "have",
        "he",
        "her",
        "his",
        "how",
        "in",
        "into",
        "is",
        "it",
        "its",
        "many",
        "much",
        "name",
        "of",
        "on",
        "or",
        "s",
        "she",
        "than",
        "that",
        "the",
        "their",
        "there",
        "these",
        "they",
        "this",
        "those",
        "to",
        "was",
        "were",
        "what",
        "when",
        "where",
        "which",
        "who",
        "whom",
        "whose",
        "with",
    ]
)


@lru_cache(2 * MOST_ITEMS)
def stems(text: str) -> frozenset[str]:
    """A word with a digit may be a code, and stays whole."""
    return frozenset(word[:_STEM] if word.isalpha() else word for word in words_of(text) if word not in _FUNCTION_WORDS)


def shared_words(criterion: str, texts: Sequence[str]) -> list[float]:
    """For each text, the sum over its shared words of their log inverse frequency among the texts."""
    shared = [stems(criterion) & stems(text) for text in texts]
    weights = {word: log((len(texts) + 1) / (sum(word in own for own in shared) + 0.5)) for word in stems(criterion)}
    return [sum(weights[word] for word in sorted(own)) for own in shared]
