"""Queries, their listings, and a listing's plain text."""

import ast
import warnings
from contextlib import suppress
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path
from typing import Literal

from studyline.stored import load_json, save_json

Part = Literal["training", "validation", "test"]
_BLOCKS = {"br", "p", "li", "div", "tr", "h1", "h2", "h3", "h4", "h5", "h6"}
_UNSEEN = {"script", "style", "xml"}


@dataclass(frozen=True)
class Listing:
    id: str
    text: str
    kind: str = ""
    is_ours: bool = True
    """Whether it may be rewritten."""


@dataclass(frozen=True)
class Query:
    id: str
    text: str
    listings: tuple[Listing, ...]
    kind: str = ""
    part: Part | Literal["not test"] | None = None
    targets: tuple[int, ...] = ()
    """The slots of the listings that are rewritten, from 0."""


@dataclass(frozen=True)
class Target:
    query: Query
    slot: int

    @property
    def original(self) -> str:
        return self.query.listings[self.slot].text

    @property
    def kind(self) -> str:
        return self.query.kind or self.query.listings[self.slot].kind


def targets_of(queries: list[Query], part: Part) -> list[Target]:
    return [Target(query, slot) for query in queries if query.part == part for slot in query.targets]


def listing_text(*parts: object) -> str:
    """Title, features and description on lines of their own, without HTML."""
    lines = (
        line for part in parts for piece in _pieces(part) for line in "".join(_PlainText(piece).pieces).splitlines()
    )
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _pieces(part: object) -> list[str]:
    """E-GEO writes lists as Python prints them."""
    if isinstance(part, str) and part.startswith("[") and part.rstrip().endswith("]"):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
            if isinstance(found := ast.literal_eval(part), list) and all(isinstance(each, str) for each in found):
                part = found
    pieces = [" ".join(map(str, part))] if isinstance(part, list | tuple) else [str(part or "")]
    return [piece.encode(errors="replace").decode() for piece in pieces]  # half of an emoji cannot be stored


class _PlainText(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._is_seen = True
        self.feed(markup)
        self.close()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._is_seen &= tag not in _UNSEEN

    def handle_endtag(self, tag: str) -> None:
        self._is_seen |= tag in _UNSEEN
        self.pieces.append("\n" if tag in _BLOCKS else " " * (tag in ("td", "th")))

    def handle_data(self, data: str) -> None:
        self.pieces.append(data * self._is_seen)


def save_queries(folder: Path, queries: list[Query]) -> None:
    save_json(folder / "queries.json", queries, list[Query])


def load_queries(folder: Path) -> list[Query]:
    return load_json(folder / "queries.json", list[Query])
