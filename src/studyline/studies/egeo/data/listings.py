"""Queries, their listings, and a listing's plain text."""

import ast
import html
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from studyline.stored import load_json, save_json

Part = Literal["training", "validation", "test"]
_CODE = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)", re.IGNORECASE | re.DOTALL)
_BREAK = re.compile(r"</?(?:br|p|li|div|tr|h[1-6])\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-z][a-z\d]*(?:\s[^<>]*)?/?>", re.IGNORECASE)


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


def targets_of(queries: list[Query], part: Part) -> list[Target]:
    return [Target(query, slot) for query in queries if query.part == part for slot in query.targets]


def listing_text(*parts: object) -> str:
    """Title, features and description on lines of their own, without HTML."""
    lines = (line for part in parts for piece in _pieces(part) for line in _plain(piece).splitlines())
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def _pieces(part: object) -> list[str]:
    """E-GEO writes lists as Python prints them."""
    if isinstance(part, str) and part.startswith("[") and part.rstrip().endswith("]"):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
            if isinstance(found := ast.literal_eval(part), list) and all(isinstance(each, str) for each in found):
                part = found
    pieces = [" ".join(map(str, part))] if isinstance(part, list | tuple) else [str(part or "")]
    return [piece.encode(errors="replace").decode() for piece in pieces]  # half of an emoji cannot be stored


def _plain(text: str) -> str:
    return html.unescape(_TAG.sub(" ", _BREAK.sub("\n", _CODE.sub("", text))))


def save_queries(folder: Path, queries: list[Query]) -> None:
    save_json(folder / "queries.json", queries, list[Query])


def load_queries(folder: Path) -> list[Query]:
    return load_json(folder / "queries.json", list[Query])
