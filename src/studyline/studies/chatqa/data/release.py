"""The benchmark after review, on disk: its conversations, the released layout, and who stands behind each."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from studyline.exports import write_table
from studyline.studies.chatqa.data.conversations import Conversation, save_conversations
from studyline.studies.chatqa.data.layout import write_benchmark


def save_release(labelled: Sequence[tuple[Conversation, str]], folder: Path) -> None:
    conversations = [each for each, _ in labelled]
    save_conversations(conversations, folder)
    write_benchmark(conversations, folder)
    labels = pl.DataFrame({"subject_id": each.subject_id, "label": label} for each, label in labelled)
    write_table(labels, folder / "labels.csv")


def label_counts(release: Path) -> dict[str, int]:
    labels = pl.read_csv((release / "labels.csv").read_bytes(), infer_schema=False)["label"]
    return dict(labels.value_counts().sort("label").iter_rows())
