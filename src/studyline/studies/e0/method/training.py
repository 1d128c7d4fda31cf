"""One fit for every head: the same batches, augmentation, optimiser and steps."""

from dataclasses import replace
from typing import Any

import lightning
import numpy as np
import torch
from torch import Tensor

from studyline.evidence.splits import Rows
from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit, repeatable
from studyline.learning.muon import Muon
from studyline.learning.schedule import in_epochs, scheduled
from studyline.settings import Compute
from studyline.studies.e0.data.episodes import Episodes
from studyline.studies.e0.method.frames import Seen, refuse_absent_columns
from studyline.studies.e0.method.network import ChunkNetwork, Design
from studyline.studies.e0.method.viewpoint import turned_view
from studyline.studies.e0.settings import Training

EPOCH = 100
_FOR_SCALES = 50_000


def seen_at(episodes: Episodes, rows: Rows, history: int) -> Seen:
    images = torch.from_numpy(np.asarray(episodes.images[rows]))
    told = [episodes.layout.instructions[each] for each in episodes.instructions[rows]]
    return Seen(states_at(episodes, rows, history), images, told, torch.zeros(*images.shape[:2], 2))


def states_at(episodes: Episodes, rows: Rows, history: int) -> Tensor:
    return torch.from_numpy(episodes.states[episodes.around(rows, range(1 - history, 1))])


def chunks_at(episodes: Episodes, rows: Rows, horizon: int) -> Tensor:
    return torch.from_numpy(episodes.actions[episodes.around(rows, range(horizon))])


def train(
    episodes: Episodes,
    design: Design,
    training: Training,
    seed: int,
    compute: Compute,
    kept: Kept = NOTHING_KEPT,
    label: str = "training",
) -> tuple[ChunkNetwork, list[float]]:
    """The network, and each epoch's loss."""
    refuse_absent_columns(episodes.layout, design.observation, design.actions)
    rows = episodes.rows("training")
    some = episodes.sample("training", _FOR_SCALES)
    with repeatable(seed, compute):
        network = ChunkNetwork(episodes.layout, design)
        states = states_at(episodes, some, design.observation.history)
        network.frames.fit(states, chunks_at(episodes, some, design.actions.horizon))
        network.encoder.fit([episodes.layout.instructions[each] for each in np.unique(episodes.instructions[rows])])
    module = _Imitation(network, episodes, training)
    return network, fit(module, *in_epochs(training.steps, EPOCH), seed, compute, kept, label)


class _Imitation(lightning.LightningModule):
    def __init__(self, network: ChunkNetwork, episodes: Episodes, training: Training) -> None:
        super().__init__()
        self.network, self.episodes, self.plan, self.rows = network, episodes, training, episodes.rows("training")
        self.jitter = training.jitter * torch.from_numpy(episodes.states[self.rows].std(0))

    def training_step(self, step: int) -> Tensor:
        rows, design = self.rows[torch.randint(len(self.rows), (self.plan.batch_size,)).numpy()], self.network.design
        seen = self._augmented(seen_at(self.episodes, rows, design.observation.history).to(self.device))
        return self.network.loss(seen, chunks_at(self.episodes, rows, design.actions.horizon).to(self.device))

    def _augmented(self, seen: Seen) -> Seen:
        """A state's whole history is shifted alike, which leaves its speed alone."""
        seen = replace(seen, states=seen.states + self.jitter.to(self.device) * torch.randn_like(seen.states[:, :1]))
        if not (self.plan.viewpoint and self.episodes.layout.cameras):
            return seen
        offsets = self.plan.viewpoint * (2 * torch.rand_like(seen.offsets) - 1)
        return replace(seen, images=turned_view(seen.images, offsets), offsets=offsets)

    def configure_optimizers(self) -> Any:
        steps, epochs = in_epochs(self.plan.steps, EPOCH)
        return scheduled(Muon(self.network.parameters(), self.plan.learning_rate), len(steps) * epochs)
