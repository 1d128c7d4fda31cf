"""Comparing clinical text by its concepts, so that `Lasix b.i.d.` stands in `furosemide twice a day`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from studyline.studies.chatqa.data.lexicon import SPELLINGS

_LETTER = r"[^\W\d_]"
_TOKEN = re.compile(rf"\d+(?:[./]\d+|,\d{{3}}(?!\d))*|{_LETTER}(?:\.{_LETTER}(?!{_LETTER}))+|{_LETTER}+")
_CONCEPTS = {
    tuple(spelling.split()): (kind, concept[0].replace(" ", "_"))
    for kind, concepts in SPELLINGS.items()
    for concept in concepts
    for spelling in concept
}
_LONGEST = dict(sorted((words[0], len(words)) for words in _CONCEPTS))
_EMPTY_WORDS = frozenset(
    """a an and as at by for from in into of on or the then to with without no not is was acute chronic left right
    bilateral mild moderate severe history status post type disease disorder syndrome""".split()  # noqa: SIM905
)


class Term(NamedTuple):
    """A word, a number, or a concept of the lexicon."""

    text: str
    kind: str | None
    start: int
    end: int


def terms(text: str) -> Iterator[Term]:
    found = list(_TOKEN.finditer(text))
    words = [_folded(match[0]) for match in found]
    index = 0
    while index < len(words):
        sizes = range(min(_LONGEST.get(words[index], 0), len(words) - index), 0, -1)
        size = next((size for size in sizes if tuple(words[index : index + size]) in _CONCEPTS), 1)
        kind, name = _CONCEPTS.get(tuple(words[index : index + size]), (None, words[index]))
        yield Term(name, kind, found[index].start(), found[index + size - 1].end())
        index += size


def _folded(token: str) -> str:
    if token[0].isdigit():
        return re.sub(r"\.0+$", "", token.replace(",", ""))
    return token.casefold().replace(".", "")


@lru_cache(maxsize=16384)
def plain(text: str) -> str:
    """One spelling of a text, with a space at each end."""
    return f" {' '.join(term.text for term in terms(text))} "


def holds(text: str, quote: str) -> bool:
    """Whether a quotation stands in a text, as written or by its concepts."""
    if not plain(quote).strip():
        return False
    return plain(quote) in plain(text) or _as_written(quote) in _as_written(text)


@lru_cache(maxsize=16384)
def _as_written(text: str) -> str:
    """A quotation may begin inside a concept, as `pain` does in `chest pain`."""
    return f" {' '.join(map(_folded, _TOKEN.findall(text)))} "


@lru_cache(maxsize=16384)
def keywords(text: str) -> frozenset[str]:
    return frozenset(plain(text).split()) - _EMPTY_WORDS


def tidy(text: str) -> str:
    return " ".join(text.split())
