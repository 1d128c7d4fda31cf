"""A task as a run has stored it, to be trained on and scored, also by another study."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from studyline.review.history import History
from studyline.studies.neurodoc.data.kernel import Kernel
from studyline.studies.neurodoc.data.language import Task
from studyline.studies.neurodoc.data.splitting import is_confounded
from studyline.studies.neurodoc.data.windows import Windows
from studyline.studies.neurodoc.evaluation.predictions import STATED, read_predictions
from studyline.studies.neurodoc.evaluation.scoring import Scored, resampled_figures
from studyline.studies.neurodoc.method.summary import Summary

Predictions = Mapping[str, NDArray[np.floating]]


@dataclass(frozen=True)
class BenchmarkTask:
    dataset: str
    definition: Task
    windows: Windows
    summary: Summary

    @classmethod
    def all_in(
        cls, entries: Mapping[tuple[str, ...], Path], windows: Mapping[tuple[str, ...], Path]
    ) -> "list[BenchmarkTask]":
        """From the folders of the assets `entry` and `windows`, by data set."""
        return [
            cls(dataset, task, Windows.load(windows[dataset,], task.name), summary)
            for (dataset,), folder in entries.items()
            for summary in [Summary.load(folder)]
            for task in summary.tasks
        ]

    @property
    def kernel(self) -> Kernel:
        assert self.summary.kernel  # an entry without one has no tasks
        return self.summary.kernel

    def predictions(self, scores: Mapping[tuple[str, ...], Path]) -> Predictions:
        """By backbone, from the folders of the asset `scores`."""
        found = {
            name: read_predictions(folder, self.definition.name)
            for (own, name), folder in scores.items()
            if own == self.dataset
        }
        return {name: by_split[STATED] for name, by_split in found.items() if by_split}

    def scored(self, predictions: Predictions, history: History, resamples: int, seed: int) -> Scored:
        """Every method's metrics under the stated split, on the same resamples."""
        by_split = {name: {STATED: each} for name, each in predictions.items()}
        return self.scored_by_split(by_split, history, resamples, seed)

    def scored_by_split(
        self, predictions: dict[str, dict[str, np.ndarray]], history: History, resamples: int, seed: int
    ) -> Scored:
        units, figures = resampled_figures(self.definition, self.windows, predictions, resamples, seed)
        state = history.standing(self.dataset, self.summary.hashes).state
        marks = self.summary.simulated, state, is_confounded(self.windows.table)
        return Scored(self.dataset, self.definition, *marks, len(self.windows), units, figures)
