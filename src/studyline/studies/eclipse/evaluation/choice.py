"""The method whose weights `predict` uses. Validation frames choose it, and test frames have no say."""

import shutil
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from studyline.evidence.validation import Validation
from studyline.hashing import hash_text
from studyline.sources.pose.labels import VALIDATION
from studyline.sources.pose.poses import POSE
from studyline.studies.eclipse.data.frames import KEY, Frames
from studyline.studies.eclipse.evaluation.estimates import by_method, errors_of

_CHOSEN = "method.txt"


def choose(folder: Path, frames: Frames, weights: Path, poses: Path, warnings: list[str]) -> None:
    rows, trained = frames.table.filter(split=VALIDATION), by_method(poses)
    chosen = next(iter(trained))
    if rows.height:
        by_domain = (
            errors_of(trained, rows).group_by("method", "dataset", "domain", maintain_order=True).agg(pl.mean("score"))
        )
        scores = dict(by_domain.group_by("method", maintain_order=True).agg(pl.mean("score")).iter_rows())
        chosen = min(scores, key=lambda name: scores[name])
        meaning = "Minus the pose score on the validation frames, as a mean over their domains"
        scored = hash_text(rows.select(*KEY, *POSE).write_csv())
        Validation(value=-scores[chosen], metric="minus_score", meaning=meaning, rows=scored).save(folder)
    elif len(trained) > 1:
        warnings.append(f"There are no validation frames to choose a method on, so `predict` uses {chosen}.")
    shutil.copytree(weights / chosen, folder, dirs_exist_ok=True)
    (folder / _CHOSEN).write_text(chosen, encoding="utf-8")


def chosen_method(model: Mapping[tuple[str, ...], Path]) -> str | None:
    """From the model's folder, if the pipeline has one."""
    return next(((folder / _CHOSEN).read_text(encoding="utf-8") for folder in model.values()), None)
