"""Measure ChatQA, into benchmarks/results/chatqa.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/chatqa.py [PART ...]
"""

from collections import Counter
from pathlib import Path

import polars as pl
from measuring import HERE, Figures, need_open_data, pipeline, record
from notes import mtsamples

from studyline.studies.chatqa.data.conversations import load_conversations


def built(workspace: Path, name: str) -> Figures:
    figures = pipeline(workspace, name)
    conversations = load_conversations(workspace / "data" / Path(name).stem / "release")
    plans = Counter(plan for each in conversations for turn in each.turns for plan in turn.content.plans)
    return figures | {"categories": Counter(each.category for each in conversations), "content_options": plans}


def held_out(workspace: Path) -> Figures:
    """The baselines alone, on the notes of MTSamples that had no part in writing the rules."""
    pl.DataFrame({"text": mtsamples(held_out=True)}).write_csv(workspace / "notes.csv")
    (workspace / "pipelines/held_out.yaml").write_text("study: chatqa\nsource: {path: notes.csv}\n")
    return built(workspace, "held_out")


if __name__ == "__main__":
    need_open_data()
    parts = {
        "demo": lambda workspace: built(workspace, "chatqa"),
        "held_out": held_out,
        "full": lambda workspace: built(workspace, str(HERE / "chatqa_full.yaml")),
    }
    record("chatqa", parts)
