"""The criteria, the partitions and the trajectories in assets' folders, each in the questions' order."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from studyline.exports import write_table
from studyline.stored import load_json, save_json
from studyline.studies.edma.data.items import Corpus
from studyline.studies.edma.method.criteria import Criteria
from studyline.studies.edma.method.procedure import Judged
from studyline.studies.edma.method.trajectory import Trajectory


def save_criteria(folder: Path, criteria: list[Criteria]) -> None:
    save_json(folder / "criteria.json", criteria, list[Criteria])


def load_criteria(folder: Path) -> list[Criteria]:
    return load_json(folder / "criteria.json", list[Criteria])


def save_partitions(folder: Path, judged: list[Judged]) -> None:
    save_json(folder / "partitions.json", judged, list[Judged])


def load_partitions(folder: Path) -> list[Judged]:
    return load_json(folder / "partitions.json", list[Judged])


def save_trajectories(folder: Path, corpus: Corpus, found: Sequence[Trajectory]) -> None:
    """With `answers.csv` for people, and `predictions.json` as the benchmark's own scorer takes it."""
    save_json(folder / "trajectories.json", list(found), list[Trajectory])
    rows = [
        {"id": each.id, "question": each.question, "answer": each.answer}
        | {f"{modality}_share": each.shares.get(modality, 0.0) for modality in ("table", "text", "image")}
        for each in found
    ]
    write_table(pl.DataFrame(rows), folder / "answers.csv")
    if corpus.scoring == "hybridqa":
        save_json(folder / "predictions.json", [{"question_id": each.id, "pred": each.answer} for each in found])
    else:
        save_json(folder / "predictions.json", {each.id: each.answers or [""] for each in found})


def load_trajectories(folder: Path) -> list[Trajectory]:
    return load_json(folder / "trajectories.json", list[Trajectory])
