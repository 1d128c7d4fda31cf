"""Variational inference as two Lightning modules: q(θ) over the global parameters, then the encoder."""

import math
from collections.abc import Iterator
from typing import Any

import lightning
import torch
from torch import Tensor, nn

from studyline.studies.elpac.method.encoder import Encoder
from studyline.studies.elpac.method.model import (
    Mixture,
    Posterior,
    Rows,
    elbo,
)

STEPS_PER_EPOCH = 25
_MODALITY_DROPOUT = 0.25
_ENCODER_BATCH, _ENCODER_RATE = 128, 0.003


class Batches:
    """An epoch of random batches. A cohort that fits in one batch is used whole."""

    def __init__(self, rows: Rows, size: int) -> None:
        self.rows, self.size = rows, size

    def __len__(self) -> int:
        return STEPS_PER_EPOCH

    def __iter__(self) -> Iterator[Rows]:
        count = len(self.rows.x)
        for _ in range(STEPS_PER_EPOCH):
            yield self.rows if count <= self.size else self.rows.take(torch.randint(count, (self.size,)))


class _Annealed(lightning.LightningModule):
    """Adam, with a rate that warms up and then falls to nothing."""

    rate: float

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.Adam(self.parameters(), self.rate, betas=(0.9, 0.99), fused=True)
        steps = int(self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min(1, (step + 1) / 20) * (1 + math.cos(math.pi * step / steps)) / 2
        )
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


class GlobalPosterior(_Annealed):
    """Maximises the ELBO over q(θ)."""

    def __init__(self, posterior: Posterior, rate: float) -> None:
        super().__init__()
        self.posterior, self.rate = posterior, rate

    def training_step(self, rows: Rows, index: int) -> Tensor:
        return self.posterior.negative_elbo(rows)


class EncoderTraining(_Annealed):
    """Maximises the ELBO over the encoder, on real visits and the model's own, with modalities dropped."""

    members: Tensor
    rate = _ENCODER_RATE

    def __init__(self, encoder: Encoder, mixture: Mixture, members: Tensor) -> None:
        super().__init__()
        self.encoder = encoder
        self.generative = nn.Module()
        for name, tensor in vars(mixture).items():
            self.generative.register_buffer(name, tensor)
        self.register_buffer("members", members)

    @staticmethod
    def batches(rows: Rows) -> Batches:
        return Batches(rows, _ENCODER_BATCH)

    def training_step(self, rows: Rows, index: int) -> Tensor:
        """KL(q ‖ exact posterior): the ELBO's gap to the evidence."""
        mixture = Mixture(**dict(self.generative.named_buffers()))
        x = torch.cat([rows.x, mixture.sample(_ENCODER_BATCH)[0]])
        dropped = torch.rand(len(x), len(self.members), device=x.device) < _MODALITY_DROPOUT
        x = x.masked_fill(dropped.to(x) @ self.members > 0, torch.nan)
        return -elbo(self.encoder(x, mixture), mixture.posterior(x)).mean()
