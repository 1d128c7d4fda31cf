"""The checks that a task's stored windows must pass."""

from pathlib import Path

import polars as pl

from studyline.errors import listing
from studyline.evidence.rules import Rule, Suite
from studyline.studies.neurodoc.data.splitting import untrainable_folds
from studyline.studies.neurodoc.data.windows import Windows, stored_task, task_names

_MOST_REJECTED = 0.25


def window_suites(folder: Path, dataset: str) -> list[Suite]:
    suites = []
    for task in task_names(folder):
        windows, rejected = Windows.load(folder, task), stored_task(folder, task).rejected
        total = len(windows) + sum(rejected.values())
        lost = listing([f"{count:,} were {reason}" for reason, count in rejected.items()])
        remedy = f"Of {total:,} windows, {lost}. See `preprocessing.reject_uv`, `flat_uv` and `channels`."
        figures = {
            "folds": windows.table["fold"].n_unique(),
            "untrainable": untrainable_folds(windows.table, windows.layout.classes),
            "rejected": 1 - len(windows) / total,
        }
        rules = [
            Rule("folds", "windows in two folds or more", remedy, low=2),
            Rule("untrainable", "every class in each fold's training windows", remedy, high=0),
            Rule("rejected", "three quarters of the windows to be kept", remedy, high=_MOST_REJECTED, blocking=False),
        ]
        suites.append(Suite(f"The task {dataset}.{task}", pl.DataFrame([figures]), rules))
    return suites
