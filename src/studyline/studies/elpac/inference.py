"""Variational inference as two Lightning modules: q(θ) over the global parameters, then the encoder."""

import math
from typing import Any

import lightning
import torch
from torch import Tensor, nn

from studyline.studies.elpac.anchoring import Anchoring
from studyline.studies.elpac.encoder import Encoder
from studyline.studies.elpac.model import Mixture, Parameters, elbo, log_total
from studyline.studies.elpac.priors import Coordinates, Prior
from studyline.studies.elpac.warm_start import Rows

STEPS_PER_EPOCH = 25
_MODALITY_DROPOUT = 0.25
_ENCODER_BATCH, _ENCODER_RATE = 128, 0.003


class Batches:
    """An epoch of random batches. A cohort that fits in one batch is used whole."""

    def __init__(self, rows: Rows, size: int) -> None:
        self.rows, self.size = rows, size

    def __len__(self) -> int:
        return STEPS_PER_EPOCH

    def __iter__(self) -> "Any":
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
    """A Gaussian q(θ) in the prior's coordinates. Stage and subtype are enumerated, and axes integrated out.

    The coordinates of one trajectory are correlated, since its components trade off against each other.
    """

    stage_prior: Tensor
    label_log_likelihood: Tensor

    def __init__(self, prior: Prior, start: Parameters, anchoring: Anchoring, people: float, rate: float) -> None:
        super().__init__()
        self.prior, self.people, self.rate = prior, people, rate
        self.register_buffer("stage_prior", anchoring.stage_prior)
        self.register_buffer("label_log_likelihood", anchoring.label_log_likelihood)
        coordinates = prior.coordinates_near(start)
        self.shapes = {name: tensor.shape for name, tensor in coordinates.items()}
        self.mean = nn.Parameter(torch.cat([tensor.flatten() for tensor in coordinates.values()]))
        self.log_scale = nn.Parameter(torch.full_like(self.mean, -math.log(people) / 2))
        trajectory = self.shapes["trajectory"]
        self.coupling = nn.Parameter(torch.zeros(*trajectory, trajectory[-1]))

    def draw(self) -> Coordinates:
        deviation = self._unpack(self.log_scale.exp() * torch.randn_like(self.mean))
        # Unit triangular, so the entropy is that of the scales alone.
        coupled = (self.coupling.triu(1) @ deviation["trajectory"][..., None])[..., 0]
        deviation["trajectory"] = deviation["trajectory"] + coupled
        return {name: mean + deviation[name] for name, mean in self._unpack(self.mean).items()}

    def training_step(self, rows: Rows, index: int) -> Tensor:
        """The negative ELBO for each person."""
        z = self.draw()
        theta = self.prior.parameters_at(z)
        mixture = theta.mixture(self.stage_prior)
        log_joint = mixture.log_likelihood(rows.x) + mixture.log_prior + self.label_log_likelihood[rows.labels]
        evidence = log_total(log_joint) @ rows.weights / rows.weights.sum()
        divergence = -self.log_scale.sum() - self.prior.log_density(z, theta)
        return divergence / self.people - evidence

    def _unpack(self, flat: Tensor) -> Coordinates:
        parts = flat.split([shape.numel() for shape in self.shapes.values()])
        return {name: part.view(shape) for (name, shape), part in zip(self.shapes.items(), parts, strict=True)}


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
