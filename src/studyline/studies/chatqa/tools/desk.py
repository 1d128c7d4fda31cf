"""A pipeline's conversations, as the review page shows them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from studyline.errors import InputError
from studyline.review.desk import Action, Details, Finding, Item, Panel
from studyline.review.history import COMPLETED
from studyline.studies.chatqa.data.conversations import LETTERS, Conversation, Question, load_conversations
from studyline.studies.chatqa.data.grounding import FAULTS, cited, turn_faults
from studyline.studies.chatqa.method.reviewing import CUT, REJECTED, RESTORE, part_of

_ACTIONS = (
    Action("complete", "Complete", "Every turn that is not cut has one right answer and one right source.", COMPLETED),
    Action("reject", "Reject", "The conversation is left out of the release and the scores.", REJECTED, True),
)
_TURN_ACTIONS = (
    Action(CUT, "Cut from here", "This turn and those after it are left out.", needs_note=True),
    Action(RESTORE, "Restore", "Undo a cut at this turn."),
)


@dataclass
class ConversationDesk:
    title: str
    folder: Path
    actions: Sequence[Action] = _ACTIONS
    part_actions: Sequence[Action] = _TURN_ACTIONS
    _version: tuple[int, ...] = ()
    _read: dict[str, Conversation] = field(default_factory=dict)

    def items(self) -> list[Item]:
        return [
            Item(name, f"{each.category}: {len(each.turns)} turns, {each.origin}", each.hashes)
            for name, each in self._conversations().items()
        ]

    def details(self, item: str) -> Details:
        if not (conversation := self._conversations().get(item)):
            raise InputError("A run has replaced this conversation. Go back to the list.")
        findings = [
            Finding("warning", fault, f"Turn {position}: {FAULTS[fault]}.")
            for position, turn in enumerate(conversation.turns, 1)
            for fault in turn_faults(turn, conversation)
        ]
        return Details(conversation.hashes, findings, list(_panels(conversation)))

    def apply(self, item: str, action: str, part: str | None) -> None:
        """A decision edits nothing: the release reads it from the history."""

    def _conversations(self) -> dict[str, Conversation]:
        try:
            status = self.folder.stat()  # a run swaps the whole folder
            if (version := (status.st_ino, status.st_mtime_ns)) != self._version:
                self._read, self._version = {each.item: each for each in load_conversations(self.folder)}, version
        except FileNotFoundError:
            raise InputError("There are no questions yet. Run `studyline run PIPELINE --until questions`.") from None
        return self._read


def _panels(conversation: Conversation) -> Iterator[Panel]:
    for position, turn in enumerate(conversation.turns, 1):
        places = sorted(cited(turn.source.answer))
        evidence = (
            f"[Note #{place[0]}, {place[1]}]\n{conversation.sections.get(place, '').strip()}" for place in places
        )
        rows = [*_rows("Content", turn.content), *_rows("Source", turn.source)]
        yield Panel(f"Turn {position}", turn.content.text, rows, "\n\n".join(evidence), part=part_of(position))
    for number, note in enumerate(conversation.notes, 1):
        about = f"Patient {conversation.subject_id}, note {note.note_id}, {note.chartdate or 'undated'}"
        yield Panel(f"Note #{number}", about, code=note.text)


def _rows(kind: str, question: Question) -> Iterator[dict[str, str]]:
    for index, letter in enumerate(LETTERS):
        plan = question.plans[index].replace("_", " ") if question.plans else ""
        yield {
            "Question": kind * (not index),
            "Option": f"{letter}: {question.option(letter)}",
            "Is": "✓ right" if letter == question.correct else plan,
        }
