"""What people's decisions do to the release."""

import polars as pl
import pytest

from studyline import InputError
from studyline.review.history import History
from studyline.studies.chatqa.data.conversations import load_conversations, save_conversations
from studyline.studies.chatqa.data.release import label_counts
from studyline.studies.chatqa.method.storing import store_release
from studyline.studies.chatqa.tools.desk import ConversationDesk


def test_decisions_shape_the_release_until_the_item_changes(conversations, tmp_path):
    save_conversations(some := conversations[:3], tmp_path)
    desk, history = ConversationDesk("Ours", tmp_path), History(tmp_path / "reviews.jsonl")
    (complete, reject), (cut, restore), items = desk.actions, desk.part_actions, desk.items()
    (release := tmp_path / "release").mkdir()
    with pytest.raises(InputError, match="No conversation is left"):
        store_release(release, some, history, reviewed_only=True)

    parts = [panel.part for panel in desk.details(items[0].id).panels]
    for index, action, part in [(0, cut, 1), (0, restore, 1), (0, cut, 2), (0, complete, -1), (1, reject, -1)]:
        history.decide(items[index].id, action, by="tests", note="why", hashes=items[index].hashes, part=parts[part])
    store_release(release, some, history, reviewed_only=False)
    assert label_counts(release) == {"reviewed by a person": 1, "rule-generated": 1}
    assert [each.turns for each in load_conversations(release)] == [some[0].turns[:2], some[2].turns]
    assert pl.read_csv(release / "questions.csv").height == 4 + 2 * len(some[2].turns)
    assert not any(each.subject_id in history.file.read_text() for each in some)

    changed = type(some[0])(**some[0].model_dump() | {"turns": some[0].turns[:-1]})
    store_release(release, [changed], history, reviewed_only=False)
    assert label_counts(release) == {"rule-generated": 1}
