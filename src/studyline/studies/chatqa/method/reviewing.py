"""What people's decisions make of the conversations."""

from studyline.review.history import History
from studyline.studies.chatqa.data.conversations import Conversation

REJECTED, CUT, RESTORE = "rejected", "cut", "restore"
REVIEWED = "reviewed by a person"


def part_of(position: int) -> str:
    return f"turn {position}"


def kept_turns(conversation: Conversation, history: History) -> int:
    """Those before the first that was cut. Later ones point back at it."""
    records = (
        each for each in history.records(conversation.item) if each.person and each.hashes == conversation.hashes
    )
    latest = {record.part: record.action for record in records}
    count = len(conversation.turns)
    return next((index for index in range(count) if latest.get(part_of(index + 1)) == CUT), count)
