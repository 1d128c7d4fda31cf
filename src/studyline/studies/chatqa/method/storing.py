"""The procedure's steps, each from one folder to another."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from studyline.learning.language.client import Connect
from studyline.review.history import History
from studyline.studies.chatqa.data import cohort
from studyline.studies.chatqa.data.conversations import Conversation, load_lines, save_conversations, save_lines
from studyline.studies.chatqa.data.layout import read_questions
from studyline.studies.chatqa.data.release import save_release
from studyline.studies.chatqa.method.procedure import Account, construct, review, structure
from studyline.studies.chatqa.method.structuring.schema import Chart
from studyline.studies.chatqa.settings import Construction, Structuring

_CHARTS, _TALLY, _USAGE = "charts.jsonl", "left_out.json", "usage.json"


def store_charts(folder: Path, notes: Path, settings: Structuring, seed: int, connect: Connect) -> None:
    patients, account = cohort.draw(notes, settings.patients, seed), Account()
    save_lines(structure(patients, settings, connect, account), folder / _CHARTS)
    _save_account(account, folder)


def store_generated(
    folder: Path, facts: Path, structuring: Structuring, settings: Construction, seed: int, connect: Connect
) -> None:
    account = Account(left_out(facts))
    save_conversations(construct(load_charts(facts), structuring, settings, seed, connect, account), folder)
    _save_account(account, folder)


def store_given(folder: Path, notes: Path, questions: Path) -> None:
    conversations = read_questions(questions)
    patients = cohort.patients(notes, [each.subject_id for each in conversations])
    joined = (each.model_copy(update={"notes": own.notes}) for each, own in zip(conversations, patients, strict=True))
    save_conversations(joined, folder)


def store_release(folder: Path, conversations: Sequence[Conversation], history: History, reviewed_only: bool) -> None:
    save_release(review(conversations, history, reviewed_only), folder)


def load_charts(folder: Path) -> list[Chart]:
    return load_lines(Chart, folder / _CHARTS) if (folder / _CHARTS).exists() else []


def left_out(folder: Path) -> Counter[str]:
    """What construction dropped, by its cause."""
    return Counter(json.loads((folder / _TALLY).read_bytes()) if (folder / _TALLY).exists() else {})


def _save_account(account: Account, folder: Path) -> None:
    (folder / _TALLY).write_text(json.dumps(+account.left_out, indent=1, sort_keys=True), encoding="utf-8")
    if account.usage:
        (folder / _USAGE).write_text(json.dumps(account.usage, indent=1, sort_keys=True), encoding="utf-8")
