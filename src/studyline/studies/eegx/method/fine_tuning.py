"""Fine-tuning the whole encoder on a task, with channels dropped at random so that it does not come to need them."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import lightning
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.balance import class_weights
from studyline.learning.fit import fit, repeatable
from studyline.learning.schedule import optimisation
from studyline.settings import Compute
from studyline.studies.eegx.data.labelled import Labelled, some_channels
from studyline.studies.eegx.data.sampling import seeded_from_torch
from studyline.studies.eegx.method.classifier import Classifier
from studyline.studies.eegx.method.combination import add_covariance, held_out_masks, held_out_scores, trust
from studyline.studies.eegx.method.model import Encoder
from studyline.studies.eegx.settings import FineTuningSettings


class _Supervision(lightning.LightningModule):
    """Classes weigh the same, however many windows they have."""

    def __init__(self, classifier: Classifier, task: Labelled, learning_rate: float, steps: int) -> None:
        super().__init__()
        self.classifier, self.learning_rate, self.steps = classifier, learning_rate, steps
        self.class_weights = nn.Buffer(class_weights(task.y, task.windows.layout.classes))

    def training_step(self, batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        eeg, sites, y = batch
        return functional.cross_entropy(self.classifier.by_network(eeg, sites), y, self.class_weights)

    def configure_optimizers(self) -> Any:
        return optimisation(self.classifier, self.learning_rate, self.steps)


@dataclass(frozen=True)
class _Augmented:
    task: Labelled
    settings: FineTuningSettings

    def __len__(self) -> int:
        return math.ceil(len(self.task.windows) / self.settings.batch_size)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        random, layout, sites, y = seeded_from_torch(), self.task.windows.layout, self.task.sites, self.task.y
        shift = round(self.settings.shift_s * layout.sampling_rate)
        shift *= layout.samples >= 3 * shift  # a short window's timing is its content
        for rows in np.array_split(random.permutation(len(y)), len(self)):
            first = int(random.integers(shift + 1))
            eeg = self.task.signal(rows)[..., first : first + layout.samples - shift]
            count = int(random.integers(_fewest(self.task, self.settings), len(sites) + 1))
            eeg, kept = some_channels(eeg, sites, count, random)
            yield torch.from_numpy(eeg), torch.from_numpy(kept), torch.from_numpy(y[rows])


class Trained(NamedTuple):
    classifier: Classifier
    losses: list[float]


@dataclass(frozen=True)
class Tuner:
    settings: FineTuningSettings
    seed: int
    compute: Compute

    def tune(self, encoder: Encoder, task: Labelled, kept: Kept = NOTHING_KEPT, more_steps: int = 0) -> Trained:
        """A copy of the encoder under a linear head. There is no early stopping."""
        batches, settings = _Augmented(task, self.settings), self.settings
        epochs = max(settings.epochs, math.ceil(settings.least_steps / len(batches)))
        epochs += math.ceil(more_steps / len(batches))
        fewest, most = _fewest(task, settings), len(task.sites)
        counts = sorted({most, round(math.sqrt(fewest * most)), fewest}, reverse=True)
        with repeatable(self.seed, self.compute):
            classifier = Classifier(deepcopy(encoder), task.windows.layout.classes, counts).train()
        module = _Supervision(classifier, task, settings.learning_rate, epochs * len(batches))
        losses = fit(
            module, batches, epochs=epochs, seed=self.seed, compute=self.compute, label="fine-tuning", kept=kept
        )
        return Trained(classifier.eval(), losses)

    def train(self, encoder: Encoder, task: Labelled, kept: Kept = NOTHING_KEPT) -> Trained:
        """The whole classifier. Its parts are trusted as far as they hold on training units that they did not see."""
        trained = self._both_parts(encoder, task, kept)
        counts, scores, y = trained.classifier.channel_counts, [], []
        for number, held in enumerate(held_out_masks(task, self.settings.inner_folds)):
            inner = self._both_parts(encoder, task.where(~held), kept.under(f"inner {number}")).classifier
            with repeatable(self.seed, self.compute):
                scores.append(
                    [
                        held_out_scores(inner, task.where(held), count, self.seed, self.compute.device)
                        for count in counts
                    ]
                )
            y.append(task.y[held])
        for size, each in enumerate(zip(*scores, strict=True)):
            trained.classifier.trust[size] = torch.tensor(trust(np.concatenate(each), np.concatenate(y)))
        return trained

    def _both_parts(self, encoder: Encoder, task: Labelled, kept: Kept) -> Trained:
        classifier = (trained := self.tune(encoder, task, kept)).classifier
        if self.settings.covariance:
            with repeatable(self.seed, self.compute):
                add_covariance(classifier, task, self.seed)
        return trained


def _fewest(task: Labelled, settings: FineTuningSettings) -> int:
    return min(len(task.sites), max(2, math.ceil(settings.least_channels * len(task.sites))))
