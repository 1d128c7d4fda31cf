"""Exact match and F1, by the rules of HybridQA (which are SQuAD's) and of MultiModalQA (DROP's, with number words)."""

import re
import string
from collections import Counter
from collections.abc import Sequence

import numpy as np

from studyline.sources.texts.words import NUMBER_WORDS

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_NUMBER_WORDS = NUMBER_WORDS | {"point": 0}  # as the scorer's word2number reads it


def score(rules: str, predicted: Sequence[str], gold: Sequence[str]) -> tuple[float, float]:
    """Exact match and F1, each from 0 to 1."""
    return _as_spans(" ".join(predicted), gold[0]) if rules == "hybridqa" else _as_lists(predicted or [""], gold)


def _as_spans(predicted: str, gold: str) -> tuple[float, float]:
    said, wanted = (_without_articles(text.lower().translate(_NO_PUNCTUATION)) for text in (predicted, gold))
    return float(said == wanted), _f1((Counter(said) & Counter(wanted)).total(), len(said), len(wanted))


def _as_lists(predicted: Sequence[str], gold: Sequence[str]) -> tuple[float, float]:
    from scipy.optimize import linear_sum_assignment

    said, wanted = ([_tokens(text) for text in texts] for texts in (predicted, gold))
    pairs = np.array([[_bag_f1(set(one), set(other)) for one in said] for other in wanted])
    f1 = pairs[linear_sum_assignment(pairs, maximize=True)].sum() / max(pairs.shape)
    return float(set(said) == set(wanted) and len(said) == len(wanted)), float(round(f1, 2))


def _tokens(text: str) -> tuple[str, ...]:
    found = []
    for token in re.split("[ -]", text.lower()):
        bare = token if _is_number(token) else token.translate(_NO_PUNCTUATION)
        number = bare if _is_number(bare) else _NUMBER_WORDS.get(bare.strip())
        found += _without_articles(bare if number is None else str(float(number)))
    return tuple(found)


def _bag_f1(said: set[str], wanted: set[str]) -> float:
    numbers = set(filter(_is_number, wanted))
    return 0.0 if numbers and numbers.isdisjoint(said) else _f1(len(said & wanted), len(said), len(wanted))


def _f1(shared: int, said: int, wanted: int) -> float:
    """In the official scripts' order of operations, which decides how a value such as 0.375 is rounded."""
    if not shared:
        return float(said + wanted == 0)
    precision, recall = shared / said, shared / wanted
    return 2 * precision * recall / (precision + recall)


def _without_articles(text: str) -> list[str]:
    return re.sub(r"\b(?:a|an|the)\b", " ", text).split()


def _is_number(token: str) -> bool:
    try:
        float(token)
    except ValueError:
        return False
    return True
