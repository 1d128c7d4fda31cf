"""What the reader is offered of a view, and of a long passage."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from studyline.studies.edma.data.items import Item
from studyline.studies.edma.method.judging import shown
from studyline.studies.edma.method.model import View
from studyline.studies.edma.method.words import shared_words

_MOST = 100  # far more than a prompt holds, and it bounds the search for links


def best_first(places: Iterable[int], scores: Sequence[float]) -> list[int]:
    return sorted(places, key=lambda place: -scores[place])[:_MOST]


def evidence_of(view: View, items: Sequence[Item], scores: Sequence[float]) -> list[int]:
    """A unimodal view's matches, or a fused one's with what bridged to them."""
    matches = best_first(view.matches, scores)
    return joined(matches, best_first(view.bridges, scores), items, scores) if view.bridges else matches


def joined(matches: Sequence[int], bridges: Sequence[int], items: Sequence[Item], scores: Sequence[float]) -> list[int]:
    """Each match with its best linked bridge, in the order of their summed scores.

    The best pair also brings what else its row links to, since one link may find the row and another the answer.
    """
    pairs = []
    for place in matches:
        linked = [other for other in bridges if items[place].is_linked(items[other])]
        pairs.append(sorted([place, *linked[:1]], key=lambda each: items[each].modality != "table"))
    pairs.sort(key=lambda pair: (-len(pair), -sum(scores[place] for place in pair)))
    if not pairs:
        return []
    further = best_first((place for place, item in enumerate(items) if items[pairs[0][0]].is_linked(item)), scores)
    return list(dict.fromkeys(chain(pairs[0], further, *pairs[1:], bridges)))


def excerpt(item: Item, question: str, most: int) -> str:
    """At most so many words: the first sentence, and then those that share the most with the question, in order."""
    sentences = re.split(r"(?<=[^A-Z][.?!])\s+(?=[A-Z])", shown(item))
    shared, left, kept = shared_words(question, sentences), most, dict[int, list[str]]()
    for place in sorted(range(len(sentences)), key=lambda place: (place > 0, -shared[place])):
        if len(words := sentences[place].split()) <= left or len(kept) < 2:
            kept[place] = words[:left]
            left -= len(kept[place])
    return " ".join(chain(*(kept[place] for place in sorted(kept))))
