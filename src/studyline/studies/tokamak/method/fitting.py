"""The Lightning module that all the study's networks share. Each step draws its own batch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import lightning
import torch
from torch import Tensor, nn

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit
from studyline.learning.muon import Muon
from studyline.learning.schedule import in_epochs, scheduled
from studyline.settings import Compute

EPOCH = 20


@dataclass(frozen=True)
class Fitting:
    seed: int
    compute: Compute
    kept: Kept = NOTHING_KEPT
    prefix: str = ""

    def under(self, name: str) -> "Fitting":
        return replace(self, kept=self.kept.under(name), prefix=f"{name}, ")

    def __call__(
        self, label: str, network: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float
    ) -> list[float]:
        """Train the network and freeze it, on the device. Returns each epoch's loss."""
        batches, epochs = in_epochs(steps, EPOCH)
        module = _Minimiser(network, loss, rate, len(batches) * epochs)
        losses = fit(module, batches, epochs, self.seed, self.compute, self.kept.under(label), self.prefix + label)
        network.requires_grad_(False).to(self.compute.device)
        return losses


class _Minimiser(lightning.LightningModule):
    def __init__(self, network: nn.Module, loss: Callable[[], Tensor], rate: float, steps: int) -> None:
        super().__init__()
        self.network, self.loss, self.rate, self.steps = network, loss, rate, steps

    def training_step(self, step: int) -> Tensor:
        return self.loss()

    def configure_optimizers(self) -> Any:
        return scheduled(Muon(self.network.parameters(), self.rate), self.steps)


def gaussian_loss(errors: Tensor, log_variances: Tensor, counted: Tensor) -> Tensor:
    """The negative log likelihood of the counted errors."""
    each = (errors.square() * torch.exp(-log_variances) + log_variances) / 2
    return (each * counted).sum() / counted.expand_as(each).sum().clamp(min=1)


def bounded(raw: Tensor) -> Tensor:
    """A log variance, softly held from −10 to 0.5."""
    return nn.functional.softplus(10.5 - nn.functional.softplus(0.5 - raw)) - 10
