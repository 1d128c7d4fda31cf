"""Linear probing and fine-tuning, fold by fold, each from an encoder that never saw the fold's people."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from scipy.special import softmax

from studyline.kept import Kept
from studyline.learning.fit import repeatable
from studyline.learning.resuming import table_once
from studyline.learning.workers import share
from studyline.progress import Say
from studyline.settings import Compute
from studyline.studies.eegx.data.blinks import Blink
from studyline.studies.eegx.data.holdouts import Holdouts, read_corpora
from studyline.studies.eegx.data.labelled import Condition, Labelled
from studyline.studies.eegx.data.sampling import evaluation_blinks
from studyline.studies.eegx.data.scalp import Arrays
from studyline.studies.eegx.data.tasks import Folders, title
from studyline.studies.eegx.evaluation import predictions
from studyline.studies.eegx.evaluation.predictions import (
    COVARIANCE,
    EEGX,
    EQUAL_BUDGET,
    NETWORK,
    PROBE,
    RANDOM,
    SCRATCH,
)
from studyline.studies.eegx.method import weights
from studyline.studies.eegx.method.classifier import outputs
from studyline.studies.eegx.method.fine_tuning import Tuner
from studyline.studies.eegx.method.model import Encoder
from studyline.studies.neurodoc import BenchmarkTask, probe


@dataclass(frozen=True)
class _Fold:
    task: str
    number: int
    training: Labelled
    test: Labelled


Job = Callable[[Kept], pl.DataFrame]


@dataclass(frozen=True)
class Trials:
    holdouts: Holdouts
    blinks: Sequence[Blink]
    seed: int
    compute: Compute
    kept: Kept

    @classmethod
    def of(cls, holdouts: Path, corpora: Sequence[Folders], seed: int, compute: Compute, kept: Kept) -> Self:
        split, recordings = Holdouts.load(holdouts), read_corpora(*corpora)
        return cls(split, evaluation_blinks([recordings[key] for key in split.pool]), seed, compute, kept)

    def probing(self, tasks: Sequence[BenchmarkTask], pretrained: Path, ablated: Mapping[str, Path]) -> list[Job]:
        controls = {RANDOM: pretrained} | {predictions.probe_of(name): each for name, each in ablated.items()}
        folders = {PROBE: pretrained} | (controls if self._all_pretrained(pretrained) else {})
        return [partial(self._probed, fold, *method) for fold in _folds(tasks) for method in folders.items()]

    def tuning(self, tasks: Sequence[BenchmarkTask], pretrained: Path, tuner: Tuner) -> list[Job]:
        methods = (NETWORK, EQUAL_BUDGET, SCRATCH) if self._all_pretrained(pretrained) else (NETWORK,)
        return [partial(self._tuned, fold, method, pretrained, tuner) for method in methods for fold in _folds(tasks)]

    def run(self, folder: Path, jobs: list[Job], say: Say) -> None:
        tables = [predictions.NONE]
        for table in share([partial(self._once, job, index) for index, job in enumerate(jobs)], self.compute):
            tables.append(table)
            say(f"fit {len(tables) - 1} of {len(jobs)}")
        pl.concat(tables).write_parquet(folder / predictions.FILE, use_pyarrow=True)

    def _once(self, job: Job, index: int) -> pl.DataFrame:
        place = self.kept.under(str(index))
        with repeatable(self.seed, self.compute):
            return table_once(place, partial(job, place))

    def _all_pretrained(self, folder: Path) -> bool:
        """Otherwise a control would be the very thing that it controls."""
        return all(weights.read_course(folder / str(index)).steps for index in self.holdouts.encoders)

    def _encoder(self, fold: _Fold, method: str, folder: Path) -> Encoder:
        """The controls start from the very weights that pretraining started from."""
        encoder = weights.load_encoder(folder / str(self.holdouts.encoder_of(fold.number)) / weights.ENCODER)
        is_control = method in (RANDOM, SCRATCH, EQUAL_BUDGET)
        return Encoder.untrained(encoder.architecture, self.seed).eval() if is_control else encoder

    def _probed(self, fold: _Fold, method: str, folder: Path, kept: Kept) -> pl.DataFrame:
        device = self.compute.device
        encoder = self._encoder(fold, method, folder).to(device)
        seen = outputs(encoder, fold.training.batches(), device)
        unseen = {condition: outputs(encoder, batches, device) for condition, batches in self._tests(fold)}
        found = probe(fold.training.windows, seen, np.concatenate(list(unseen.values())), standardise=True)
        return pl.concat(
            predictions.table(fold.task, method, condition, fold.test.windows.table["row"], each)
            for condition, each in zip(unseen, np.split(found, len(unseen)), strict=True)
        )

    def _tuned(self, fold: _Fold, method: str, folder: Path, tuner: Tuner, kept: Kept) -> pl.DataFrame:
        encoder, device = self._encoder(fold, method, folder), self.compute.device
        if method != NETWORK:
            steps = weights.read_course(folder / str(self.holdouts.encoder_of(fold.number))).steps
            classifier = tuner.tune(encoder, fold.training, kept, steps * (method == EQUAL_BUDGET)).classifier
            ways = {method: classifier.by_network}
        else:
            classifier = tuner.train(encoder, fold.training, kept).classifier
            ways = {EEGX: classifier.forward, NETWORK: classifier.by_network}
            ways |= {COVARIANCE: classifier.by_covariance} if tuner.settings.covariance else {}
        classifier.to(device)
        return pl.concat(
            predictions.table(fold.task, name, condition, fold.test.windows.table["row"], softmax(scores, axis=1))
            for name, way in ways.items()
            for condition, batches in self._tests(fold)
            for scores in [outputs(way, batches, device)]
        )

    def _tests(self, fold: _Fold) -> Iterator[tuple[Condition, Iterator[Arrays]]]:
        for condition in fold.test.conditions(self.blinks):
            yield condition, fold.test.batches(condition, self.seed + fold.number + 1, self.blinks)


def _folds(tasks: Sequence[BenchmarkTask]) -> Iterator[_Fold]:
    for task in tasks:
        whole = Labelled(task.windows)
        for number in task.windows.table["fold"].unique().sort():
            held = pl.col("fold") == number
            yield _Fold(title(task), number, whole.where(~held), whole.where(held))
