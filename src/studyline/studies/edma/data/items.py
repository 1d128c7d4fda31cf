"""Passages, table rows and pictures, and the questions about them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from studyline.sources.settings import Notation

Modality = Literal["table", "text", "image"]


@dataclass(frozen=True)
class Item:
    id: str
    modality: Modality
    title: str
    text: str = ""
    about: tuple[str, ...] = ()
    """Names and links. Two items that share one are linked."""
    cells: tuple[tuple[str, str], ...] = ()
    """A row's, each after its column's name."""
    picture: Path | None = None

    @classmethod
    def row(cls, id: str, title: str, cells: Iterable[tuple[str, str]], about: Iterable[str] = ()) -> "Item":
        filled = tuple((column.strip(), value.strip()) for column, value in cells if value.strip())
        text = "; ".join(f"{column}: {value}" if column else value for column, value in filled)
        return cls(id, "table", title, text, tuple(sorted(set(about))), filled)

    @property
    def judged(self) -> str:
        """What tells it from its modality's other items. A table's title is every row's."""
        return self.text if self.modality == "table" else f"{self.title}: {self.text}".removesuffix(": ")

    def is_linked(self, other: "Item") -> bool:
        return self.modality != other.modality and not set(self.about).isdisjoint(other.about)


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    context: str
    """The name of the items from which it is answered."""
    unit: str
    """Questions that share one are resampled together."""
    answers: tuple[str, ...] = ()
    """All are wanted. There are none in a blind test set."""
    evidence: tuple[str, ...] = ()
    """The items that are labelled as leading to them."""
    kind: str = ""
    """For breakdowns, such as where the answer stands."""


@dataclass(frozen=True)
class Corpus:
    questions: list[Question]
    contexts: dict[str, list[Item]]
    scoring: Literal["hybridqa", "multimodalqa"]
    notes: list[str] = field(default_factory=list)
    """On what could not be read. They name no file."""
    notation: Notation = field(default_factory=lambda: Notation(decimal="."))
    """How its tables write numbers and dates."""

    def items(self, question: Question) -> list[Item]:
        return self.contexts[question.context]
