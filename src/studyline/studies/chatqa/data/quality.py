"""The rules that conversations must keep before anyone is asked them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from studyline.evidence.rules import Rule, Suite
from studyline.studies.chatqa.data.conversations import Conversation, load_conversations
from studyline.studies.chatqa.data.grounding import FAULTS, cited, turn_faults


def question_suites(folder: Path) -> list[Suite]:
    conversations = load_conversations(folder)
    given = conversations[0].origin == "given"
    frame = pl.DataFrame(list(_turn_checks(conversations)))
    remedy = "`studyline review` shows which." if given else "This is a fault in Studyline: please report it."
    checks = [
        Rule(name, f"no turn in which {fault}", remedy, high=0, blocking=not given) for name, fault in FAULTS.items()
    ]
    checks += [
        Rule(
            "notes", "notes for every patient who has questions", "Give the benchmark's own notes.csv as source.", low=1
        ),
        Rule("beyond", "every right source to be one of the patient's notes", "Add the missing notes.", high=0),
    ]
    return [Suite("The questions", frame, checks)]


def _turn_checks(conversations: Sequence[Conversation]) -> Iterator[dict[str, int]]:
    for each in conversations:
        for turn in each.turns:
            faults, beyond = (
                turn_faults(turn, each),
                sum(note > len(each.notes) for note, _ in cited(turn.source.answer)),
            )
            yield {name: int(name in faults) for name in FAULTS} | {"notes": len(each.notes), "beyond": beyond}
