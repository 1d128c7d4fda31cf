"""Training the delineator, on Lightning."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import lightning
import numpy as np
from torch import Tensor

from studyline.errors import InputError
from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit, repeatable
from studyline.learning.muon import Muon
from studyline.learning.schedule import scheduled
from studyline.settings import Compute
from studyline.studies.ecg_delineation.data.records import TRAINING, Records
from studyline.studies.ecg_delineation.method.batches import draw_batch
from studyline.studies.ecg_delineation.method.delineator import Delineator
from studyline.studies.ecg_delineation.method.examples import Example, examples_of
from studyline.studies.ecg_delineation.method.model import Network, loss
from studyline.studies.ecg_delineation.settings import DelineatorTraining


class _Learner(lightning.LightningModule):
    def __init__(self, network: Network, training: DelineatorTraining) -> None:
        super().__init__()
        self.network, self.course = network.train(), training

    def training_step(self, batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        inputs, pooling, targets = batch
        return loss(self.network(inputs, pooling), targets)

    def configure_optimizers(self) -> Any:
        steps = self.course.epochs * self.course.steps_per_epoch
        return scheduled(Muon(self.parameters(), self.course.learning_rate), steps)


class _Feed:
    """An epoch's batches follow from its number, so a resumed fit is shown the same ones."""

    def __init__(self, learner: _Learner, examples: Sequence[Example], seed: int) -> None:
        self.learner, self.examples, self.seed = learner, examples, seed

    def __len__(self) -> int:
        return self.learner.course.steps_per_epoch

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        for step in range(len(self)):
            yield draw_batch(self.examples, np.random.default_rng([self.seed, self.learner.current_epoch, step]))


def train_delineator(
    examples: Sequence[Example],
    training: DelineatorTraining,
    seed: int,
    compute: Compute,
    kept: Kept = NOTHING_KEPT,
) -> tuple[Delineator, list[float]]:
    """With each epoch's loss."""
    with repeatable(seed, compute):
        start = Delineator.load() if training.start == "shipped" else Delineator(Network(training.width))
    learner = _Learner(start.network, training)
    losses = fit(learner, _Feed(learner, examples, seed), training.epochs, seed, compute, kept, "delineator")
    return Delineator(start.network, start.seen | {each.digest for each in examples}), losses


def store_delineator(
    folder: Path, records: Records, training: DelineatorTraining, seed: int, compute: Compute, kept: Kept
) -> list[float]:
    """Returns each epoch's loss."""
    marked = records.marked(records.table.filter(part=TRAINING))
    if not (examples := [each for _, record, marks in marked for each in examples_of(record, marks)]):
        raise InputError("delineator: no training record has marks. Check `marks`, or remove the section.")
    delineator, losses = train_delineator(examples, training, seed, compute, kept)
    delineator.save(folder)
    return losses
