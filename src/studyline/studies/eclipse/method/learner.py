"""The Lightning module that trains both networks, by one method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import lightning
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from studyline.learning.muon import Muon
from studyline.learning.schedule import scheduled
from studyline.sources.pose.images import Photo
from studyline.studies.eclipse.method.batches import Batch, Batches, Example
from studyline.studies.eclipse.method.model import Locator, Networks
from studyline.studies.eclipse.method.photometric import distort

_AGREEING = 0.8  # of the keypoints, for the model's own pose to serve as a label
_MOST_OWN = 0.5  # of a batch, if every pose does; a few would otherwise be learnt by heart


class Learner(lightning.LightningModule):
    """With `targets`, it trains on its own confident poses for them too. It is given none of their labels."""

    def __init__(self, networks: Networks, batches: Batches, photometric: bool, targets: Sequence[Photo]) -> None:
        super().__init__()
        self.networks, self.batches, self.photometric, self.targets = networks, batches, photometric, targets

    def training_step(self, batch: Batch, index: int) -> Tensor:
        crops, thumbnails = (distort(each) if self.photometric else each for each in (batch.crops, batch.thumbnails))
        return self.networks.loss(crops, batch.keypoints, thumbnails, batch.centres, batch.log_sides)

    def configure_optimizers(self) -> Any:
        optimiser = Muon(self.parameters(), self.batches.training.learning_rate)
        return scheduled(optimiser, int(self.trainer.estimated_stepping_batches))

    def this_epoch(self) -> Batches:
        batches = replace(self.batches, seed=(*self.batches.seed, self.current_epoch))
        if not self.targets or 2 * self.current_epoch < batches.training.epochs:
            return batches
        drawn = np.random.default_rng(batches.seed).permutation(len(self.targets))[: batches.training.adaptation_images]
        photos = [self.targets[at] for at in drawn]
        locator = Locator(self.networks.eval(), batches.keypoints)
        solutions = [locator(photo.open(), photo.camera) for photo in photos]
        self.networks.train()
        sure = [
            Example(photo, solution.pose)
            for photo, solution in zip(photos, solutions, strict=True)
            if solution.inliers >= _AGREEING * len(batches.keypoints)
        ]
        return replace(batches, self_labelled=sure, self_labelled_share=_MOST_OWN * len(sure) / len(photos))


@dataclass(frozen=True)
class Feed:
    """A learner's batches. They are drawn up as each epoch starts, since adaptation's depend on the weights."""

    learner: Learner
    readers: int
    """Processes that read images meanwhile. With none, the learner's own does."""

    def __len__(self) -> int:
        return len(self.learner.batches)

    def __iter__(self) -> Iterator[Batch]:
        yield from DataLoader(self.learner.this_epoch(), None, num_workers=self.readers, generator=torch.Generator())
