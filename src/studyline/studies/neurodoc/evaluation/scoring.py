"""One task's metrics on every backbone, with intervals from resampling its units."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from studyline.errors import listing
from studyline.evidence.intervals import Bootstrap, Resampled
from studyline.evidence.results import Estimate
from studyline.review.history import COMPLETED
from studyline.studies.neurodoc.data.language import Task
from studyline.studies.neurodoc.data.windows import Windows
from studyline.studies.neurodoc.evaluation.metrics import COMMON, METRICS, uninformed
from studyline.studies.neurodoc.evaluation.predictions import SHUFFLED, STATED

CHANCE = "chance"
_LEAST_UNITS = 5
Figures = dict[tuple[str, str, str], Resampled]
"""By backbone, split and metric. They share their resamples, so that differences are paired."""


@dataclass(frozen=True)
class Scored:
    dataset: str
    task: Task
    simulated: bool
    state: str
    """Of its entry's review."""
    confounded: bool
    """Its score may come from recognising recordings or people."""
    windows: int
    units: str
    """What was resampled. Empty if there were too few for an interval."""
    figures: Figures

    @property
    def completed(self) -> bool:
        return self.state == COMPLETED

    def estimate(self, figure: Resampled, bounds: tuple[float, float] = (-np.inf, np.inf)) -> Estimate:
        found = figure.estimate()
        if not self.units or found.low is None or found.high is None:
            return Estimate(value=found.value)
        return Estimate(value=found.value, low=max(found.low, bounds[0]), high=min(found.high, bounds[1]))

    def common(self, backbone: str, split: str = STATED) -> Resampled | None:
        return self.figures.get((backbone, split, COMMON[self.task.type]))


def resampled_figures(
    task: Task, windows: Windows, predictions: dict[str, dict[str, np.ndarray]], resamples: int, seed: int
) -> tuple[str, Figures]:
    """Subjects are resampled if there are enough, and otherwise the units of the split. Each weighs the same."""
    by_subject = windows.table["subject"].n_unique() >= _LEAST_UNITS
    units = windows.table["subject" if by_subject else "unit"]
    bootstrap, y, count = Bootstrap(units.to_numpy(), resamples, seed), windows.y, units.n_unique()
    weights = 1 / units.to_frame("unit").select(pl.len().over("unit")).to_series().to_numpy()
    predictions = predictions | {CHANCE: {STATED: uninformed(y, windows.layout.classes, weights)}}
    figures = {
        (backbone, split, metric): bootstrap(measure.of(y, by_split[split])).widened(count)
        for backbone, by_split in predictions.items()
        for split in (STATED, SHUFFLED)
        for metric, measure in METRICS[task.type].items()
        if split in by_split and (split == STATED or metric in (task.metric, COMMON[task.type]))
    }
    noun = "subject" if by_subject else task.split.by.replace("_", " ")
    return f"{count} {noun}s" * (count >= _LEAST_UNITS), figures


def unreviewed_warning(scored: Iterable[Scored]) -> list[str]:
    """None, if a person has completed all of their entries."""
    names = list(dict.fromkeys(each.dataset for each in scored if not each.completed))
    return [f"Unreviewed: {listing(names, 12)}. No person has confirmed the labels behind their scores."] * bool(names)
