"""The one protocol: every window is predicted by a model that was fitted without the window's unit.

Fixed features are also scored with the windows shuffled across the folds, to show what that would have leaked.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from studyline.errors import InputError
from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.resuming import table_once
from studyline.learning.workers import share
from studyline.progress import Say
from studyline.settings import Compute
from studyline.studies.neurodoc.data.windows import Windows, task_names
from studyline.studies.neurodoc.evaluation.backbones.contract import Features, UnsuitableError
from studyline.studies.neurodoc.evaluation.backbones.registry import blamed_on, build, is_network
from studyline.studies.neurodoc.evaluation.predictions import (
    PREDICTIONS,
    SHUFFLED,
    STATED,
    UNSUITABLE,
    prediction_table,
)
from studyline.studies.neurodoc.evaluation.probing import Array, probe
from studyline.studies.neurodoc.settings import Backbone

Job = Callable[[Kept], pl.DataFrame]


@dataclass(frozen=True)
class Protocol:
    name: str
    backbone: Backbone
    seed: int
    compute: Compute
    kept: Kept = NOTHING_KEPT

    def run(self, windows_folder: Path, folder: Path, progress: Say) -> None:
        try:
            self._run(windows_folder, folder, progress)
        except InputError as error:
            raise InputError(*(f"backbones.{self.name}: {fault}" for fault in error.faults)) from None

    def _run(self, windows_folder: Path, folder: Path, progress: Say) -> None:
        jobs: list[Callable[[], pl.DataFrame]] = []
        unsuitable = {}
        for task in task_names(windows_folder):
            windows = Windows.load(windows_folder, task)
            try:
                with blamed_on(self.backbone):
                    found = self._jobs(windows.at_rate(self.backbone.sampling_rate or windows.layout.sampling_rate))
            except UnsuitableError as error:
                unsuitable[task] = str(error)
            else:
                jobs += [partial(self._once, job, task, index) for index, job in enumerate(found)]
        tables = [prediction_table([], np.empty((0, 1)), STATED).with_columns(task=pl.lit(""))]
        for done, table in enumerate(share(jobs, self.compute), start=1):
            tables.append(table)
            if len(jobs) > len(task_names(windows_folder)):
                progress(f"fit {done} of {len(jobs)}")
        pl.concat(tables).write_parquet(folder / PREDICTIONS, use_pyarrow=True)
        (folder / UNSUITABLE).write_text(json.dumps(unsuitable, indent=1), encoding="utf-8")

    def _jobs(self, windows: Windows) -> list[Job]:
        if not is_network(build(self.backbone, windows.layout)):
            return [partial(self._features, windows)]
        if self.backbone.frozen:
            return [partial(self._frozen, windows)]
        return [partial(self._trained, windows, fold) for fold in windows.table["fold"].unique().sort()]

    def _once(self, job: Job, task: str, index: int) -> pl.DataFrame:
        def work() -> pl.DataFrame:
            with threadpool_limits(self.compute.threads), blamed_on(self.backbone):
                return job(place).with_columns(task=pl.lit(task))

        place = self.kept.under(task, str(index))
        return table_once(place, work)

    def _features(self, windows: Windows, kept: Kept) -> pl.DataFrame:
        features: Features = build(self.backbone, windows.layout)
        standardise = getattr(features, "standardise", True)
        if not hasattr(features, "fit"):
            fixed = features.transform(windows.unlabelled())
            return self._probed(windows, lambda held: (fixed[~held], fixed[held]), standardise)

        def refitted(held: NDArray[np.bool_]) -> tuple[Array, Array]:
            fresh, unlabelled = build(self.backbone, windows.layout), windows.unlabelled()
            fresh.fit(windows.where(~held))
            return fresh.transform(unlabelled.where(~held)), fresh.transform(unlabelled.where(held))

        return self._probed(windows, refitted, standardise)

    def _frozen(self, windows: Windows, kept: Kept) -> pl.DataFrame:
        from studyline.learning.fit import repeatable
        from studyline.studies.neurodoc.evaluation.training import features_of

        with repeatable(self.seed, self.compute):
            fixed = features_of(build(self.backbone, windows.layout), windows, self.compute.device)
        return self._probed(windows, lambda held: (fixed[~held], fixed[held]), standardise=True)

    def _trained(self, windows: Windows, fold: int, kept: Kept) -> pl.DataFrame:
        from studyline.learning.fit import repeatable
        from studyline.studies.neurodoc.evaluation.training import features_of, train

        training, test = windows.where(pl.col("fold") != fold), windows.where(pl.col("fold") == fold)
        with repeatable(self.seed, self.compute):
            decoder = train(
                build(self.backbone, windows.layout), training, self.backbone.training, self.seed, self.compute, kept
            )
            return prediction_table(test.table["row"], features_of(decoder, test, self.compute.device), STATED)

    def _probed(
        self, windows: Windows, features: Callable[[NDArray[np.bool_]], tuple[Array, Array]], standardise: bool
    ) -> pl.DataFrame:
        """`features` gives those of the training and of the test windows, from the mask of the latter."""
        stated, tables = windows.table["fold"].to_numpy(), []
        for split, folds in ((STATED, stated), (SHUFFLED, _shuffled(windows, len(np.unique(stated)), self.seed))):
            for held in (folds == fold for fold in np.unique(folds)):
                seen, unseen = features(held)
                if not (
                    np.ndim(seen) == 2 and len(unseen) == held.sum() and np.isfinite([seen.sum(), unseen.sum()]).all()
                ):
                    raise InputError("code: expected a row of finite features for each window.")
                predicted = probe(windows.where(~held), seen, unseen, standardise=standardise)
                tables.append(prediction_table(windows.table["row"].filter(held), predicted, split))
        return pl.concat(tables)


def _shuffled(windows: Windows, count: int, seed: int) -> NDArray[np.int64]:
    """Dealt class by class, so that every fold has each class to train on."""
    order = np.lexsort([np.random.default_rng(seed).random(len(windows)), windows.y * bool(windows.layout.classes)])
    return np.asarray(order.argsort() % count)
