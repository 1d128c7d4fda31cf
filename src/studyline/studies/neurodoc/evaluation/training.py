"""Training a network with a linear head on one fold, with windows read from disk."""

from collections.abc import Iterator
from typing import Any

import lightning
import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from studyline.errors import InputError
from studyline.kept import Kept
from studyline.learning.balance import class_weights
from studyline.learning.fit import fit
from studyline.settings import Compute
from studyline.studies.neurodoc.data.windows import Windows
from studyline.studies.neurodoc.settings import TrainingSettings

Batch = tuple[torch.Tensor, torch.Tensor]
_INFERENCE_BATCH = 128


class Decoder(lightning.LightningModule):
    """Classes weigh the same, however many windows they have. A regression's target is standardised."""

    def __init__(self, backbone: nn.Module, windows: Windows, settings: TrainingSettings, steps: int) -> None:
        super().__init__()
        self.backbone, self.settings, self.steps, self.classes = backbone, settings, steps, windows.layout.classes
        width = features_of(backbone, windows.where(np.arange(len(windows)) < 2), "cpu").shape[1]
        self.head = nn.Linear(width, self.classes or 1)
        self.centre, self.spread = float(windows.y.mean()), float(windows.y.std())
        self.class_weights = nn.Buffer(class_weights(windows.y, self.classes) if self.classes else torch.ones(1))

    def forward(self, eeg: torch.Tensor) -> torch.Tensor:
        output = self._output(eeg)
        return output.softmax(dim=1) if self.classes else self.centre + self.spread * output

    def training_step(self, batch: Batch) -> torch.Tensor:
        eeg, y = batch
        if self.classes:
            return functional.cross_entropy(self._output(eeg), y.long(), self.class_weights)
        return functional.mse_loss(self._output(eeg)[:, 0], (y - self.centre) / self.spread)

    def configure_optimizers(self) -> Any:
        rate, learned = self.settings.learning_rate, [each for each in self.parameters() if each.requires_grad]
        optimiser = torch.optim.AdamW(learned, rate, weight_decay=self.settings.weight_decay, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        return [optimiser], [{"scheduler": schedule, "interval": "step"}]

    def _output(self, eeg: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = self.head(self.backbone(eeg).flatten(1))
        return output


class _Shuffled:
    """Batches of nearly equal size, so that none is too small to normalise."""

    def __init__(self, windows: Windows, size: int) -> None:
        self.windows, self.y = windows, torch.tensor(windows.y, dtype=torch.float32)
        self.count = max(1, min(-(-len(windows) // size), len(windows) // 2))

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Batch]:
        for rows in torch.randperm(len(self.y)).tensor_split(self.count):
            yield torch.from_numpy(self.windows.signal(rows.numpy())), self.y[rows]


def train(
    backbone: nn.Module, windows: Windows, settings: TrainingSettings, seed: int, compute: Compute, kept: Kept
) -> Decoder:
    batches = _Shuffled(windows, settings.batch_size)
    epochs = max(settings.epochs, -(-settings.least_steps // len(batches)))
    decoder = Decoder(backbone, windows, settings, epochs * len(batches)).train()
    fit(decoder, batches, epochs=epochs, seed=seed, compute=compute, label="network", kept=kept)
    return decoder


@torch.no_grad()
def features_of(network: nn.Module, windows: Windows, device: str) -> NDArray[np.float32]:
    network.eval().to(device)
    outputs = []
    for batch in windows.batches(_INFERENCE_BATCH):
        output = network(torch.from_numpy(batch).to(device))
        if not (isinstance(output, torch.Tensor) and output.ndim >= 2 and len(output) == len(batch)):
            raise InputError("code: expected the network to return one tensor, with a row for each window.")
        outputs.append(output.flatten(1).float().cpu().numpy())
    return np.concatenate(outputs)
