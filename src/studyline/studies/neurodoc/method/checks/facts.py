"""Ways in which the facts about subjects contradict each other."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import permutations


def exceptions(pairs: Mapping[str, tuple[str, str]], most: float) -> list[str]:
    """The few subjects who break what is otherwise a one-to-one match between two facts' values."""
    seen = defaultdict[str, Counter[str]](Counter)
    for first, second in pairs.values():
        seen[first][second] += 1
    usual = {first: seconds.most_common(1)[0][0] for first, seconds in seen.items()}
    odd = [subject for subject, (first, second) in pairs.items() if usual[first] != second]
    return odd if len(set(usual.values())) == len(usual) > 1 and len(odd) <= most * len(pairs) else []


def respelt(values: Iterable[str]) -> list[tuple[str, str]]:
    """Each word that is also there as its initial or in the plural."""
    words = sorted(value for value in set(values) if value.isalpha())
    return [(short, long) for short, long in permutations(words, 2) if short == long[0] or long == short + "s"]
