"""One responder's replies, under the protocol and its controls."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from studyline.studies.chatqa.data.conversations import Conversation
from studyline.studies.chatqa.data.layout import Answers, Scores, write_answers
from studyline.studies.chatqa.method.protocol import FREE_TEXT, OWN_HISTORY


class Transcript(BaseModel):
    label: str
    answers: dict[str, Answers]
    """By condition."""
    scores: Scores | None = None
    endings: dict[str, int] = {}
    """How many replies ended in each way, under the protocol itself."""
    too_long: list[str] = []
    """The patients with a prompt that did not fit, under any condition."""
    usage: dict[str, float] = {}

    def save(self, folder: Path, name: str, conversations: Sequence[Conversation]) -> None:
        (folder / "transcript.json").write_text(self.model_dump_json(), encoding="utf-8")
        write_answers(conversations, self.answers[OWN_HISTORY], folder / f"answers_{name}.csv")
        if FREE_TEXT in self.answers:
            write_answers(conversations, self.answers[FREE_TEXT], folder / f"answers_{name}_free_text.csv", self.scores)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "transcript.json").read_bytes())
