"""A benchmark's items: one conversation for each patient, stored one to a line."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from studyline.hashing import hash_text
from studyline.sources.notes.sections import split_sections

LETTERS = ("A", "B", "C", "D", "E")
CHANCE = 1 / len(LETTERS)
Origin = Literal["rule-generated", "model-labelled", "given"]
Place = tuple[int, str]
"""A note's number, from 1, and a section's name."""
_FILE = "conversations.jsonl"
_Stored = TypeVar("_Stored", bound="Patient")


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Note(Frozen):
    note_id: str
    hadm_id: str | None = None
    note_seq: int | None = None
    charttime: datetime | None = None
    storetime: datetime | None = None
    text: str

    @property
    def chartdate(self) -> str | None:
        return self.charttime.date().isoformat() if self.charttime else None


class Patient(Frozen):
    subject_id: str
    notes: tuple[Note, ...]
    """Oldest first."""

    @cached_property
    def sections(self) -> dict[Place, str]:
        """The text under each header. That of a repeated header is joined."""
        bodies: dict[Place, list[str]] = {}
        for number, note in enumerate(self.notes, 1):
            for section in split_sections(note.text):
                bodies.setdefault((number, section.name), []).append(note.text[section.body : section.end])
        return {place: "\n\n".join(parts) for place, parts in bodies.items()}

    @property
    def summaries(self) -> str:
        """The notes as a model sees them."""
        return "\n\n".join(f"[note #{n} start]\n{note.text}\n[note #{n} end]" for n, note in enumerate(self.notes, 1))


class Evidence(Frozen):
    """One fact that an answer rests on."""

    note: int
    section: str
    quotes: tuple[str, ...]
    """All of them stand in the section. The last is what the answer takes from it."""

    @property
    def place(self) -> Place:
        return self.note, self.section


class Question(Frozen):
    text: str
    options: tuple[str, ...]
    correct: str
    plans: tuple[str, ...] = ()
    """How each option was made."""

    def option(self, letter: str) -> str:
        return self.options[LETTERS.index(letter)]

    @property
    def answer(self) -> str:
        return self.option(self.correct)


class Turn(Frozen):
    index: int
    content: Question
    source: Question
    standalone: str | None = None
    """The content question with its referent named, so that it needs no history."""
    evidence: tuple[Evidence, ...] = ()

    @property
    def questions(self) -> dict[str, Question]:
        """By their keys in a file of answers."""
        return {str(self.index): self.content, f"{self.index}-1": self.source}


class Conversation(Patient):
    category: str
    origin: Origin
    turns: tuple[Turn, ...]

    @cached_property
    def hashes(self) -> dict[str, str]:
        """What a review is bound to."""
        return {part: hash_text(self.model_dump_json(include={part})) for part in ("notes", "turns")}

    @property
    def item(self) -> str:
        """Its name in the review history, which goes to Git and so may hold no identifier."""
        return hash_text(self.subject_id + (self.notes[0].text if self.notes else ""))[:12]


def save_lines(patients: Iterable[Patient], file: Path) -> None:
    with file.open("w", encoding="utf-8") as lines:
        lines.writelines(f"{each.model_dump_json()}\n" for each in patients)


def load_lines(kind: type[_Stored], file: Path) -> list[_Stored]:
    with file.open("rb") as lines:
        return [kind.model_validate_json(line) for line in lines]


def save_conversations(conversations: Iterable[Conversation], folder: Path) -> None:
    save_lines(conversations, folder / _FILE)


def load_conversations(folder: Path) -> list[Conversation]:
    return load_lines(Conversation, folder / _FILE)
