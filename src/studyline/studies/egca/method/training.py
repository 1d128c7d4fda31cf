"""One run. Its averaged weights are kept at several costs, and each of those is what a run that short would give."""

from copy import deepcopy
from typing import Any

import lightning
import torch
from torch import Tensor, nn

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit, repeatable
from studyline.settings import Compute
from studyline.sources.images import Pixels
from studyline.studies.egca.method.model import Blueprint, ImageModel, as_tensor
from studyline.studies.egca.settings import Training

TENTHS = (1, 2, 3, 5, 7, 10)
"""Of the steps, at which there is a snapshot."""
_WARM_UP = 50
_MEMORY = 10  # the average reaches back over about the last tenth of the steps so far


def train(
    pixels: Pixels, blueprint: Blueprint, training: Training, seed: int, compute: Compute, kept: Kept = NOTHING_KEPT
) -> tuple[ImageModel, dict[int, nn.Module], list[float]]:
    """The model, its network after each number of steps, and the loss in each tenth."""
    with repeatable(seed, compute):
        module = _Denoising(ImageModel(blueprint), pixels, training)
    losses = fit(module, list(range(training.steps // 10)), 10, seed, compute, kept)
    module.model.network = module.snapshots[-1]
    return (
        module.model,
        dict(zip((training.steps * each // 10 for each in TENTHS), module.snapshots, strict=True)),
        losses,
    )


class _Denoising(lightning.LightningModule):
    def __init__(self, model: ImageModel, pixels: Pixels, training: Training) -> None:
        super().__init__()
        self.model, self.pixels, self.plan = model, pixels, training
        self.snapshots = nn.ModuleList(deepcopy(model.network).requires_grad_(False) for _ in TENTHS)

    def training_step(self, _: int) -> Tensor:
        chosen = torch.randint(len(self.pixels), (self.plan.batch_size,)).numpy()
        return self.model.loss(as_tensor(self.pixels[chosen]).to(self.device))

    def on_train_batch_end(self, *_: Any) -> None:
        """The last snapshot is the running average."""
        average, share = self.snapshots[-1], _MEMORY / (self.global_step - 1 + _MEMORY)
        with torch.no_grad():
            torch._foreach_lerp_(list(average.parameters()), list(self.model.network.parameters()), share)
        if (tenths := 10 * self.global_step / self.plan.steps) in TENTHS:
            self.snapshots[TENTHS.index(int(tenths))].load_state_dict(average.state_dict())

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.Adam(self.model.network.parameters(), self.plan.learning_rate, (0.9, 0.99), fused=True)
        warming = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, (step + 1) / _WARM_UP))
        return [optimiser], [{"scheduler": warming, "interval": "step"}]
