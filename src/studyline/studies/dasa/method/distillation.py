"""Distribution matching (Yin and others, 2024), weighted towards what moves.

The student makes a chunk sparsely, from its own history. The frozen dense model and a critic, which keeps learning the
student's chunks, both denoise it. The difference of their estimates is the gradient of the divergence between them.
"""

from copy import deepcopy
from typing import Any

import lightning
import torch
from torch import Tensor

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit
from studyline.learning.schedule import in_epochs, scheduled
from studyline.settings import Compute
from studyline.studies.dasa.data.clips import Clips
from studyline.studies.dasa.method.codec import fold
from studyline.studies.dasa.method.crops import Crops, below
from studyline.studies.dasa.method.model import VideoModel
from studyline.studies.dasa.method.rollout import LEVELS, Rollout, motion_of
from studyline.studies.dasa.method.training import EPOCH, denoising_loss, noised
from studyline.studies.dasa.settings import Distillation, Training

_REAL_CHUNKS, _MOST_OWN_CHUNKS = 2, 2
_CRITIC_RATE = 5  # in place of the usual five critic steps to each of the student's


def distil(
    teacher: VideoModel,
    clips: Clips,
    training: Training,
    distillation: Distillation,
    seed: int,
    compute: Compute,
    kept: Kept = NOTHING_KEPT,
) -> tuple[VideoModel, list[float]]:
    """A student that runs with the teacher's thresholds, and each epoch's loss."""
    module = _Distilling(teacher, Crops(clips.of("training"), teacher.network.shape.chunk), training, distillation)
    return module.student, fit(module, *in_epochs(distillation.steps, EPOCH), seed, compute, kept, "distilling")


def matching_loss(made: Tensor, real: Tensor, fake: Tensor, weights: Tensor) -> Tensor:
    """Its gradient at a token is the weight times `fake − real`: the two models' estimates of `made`, once noised."""
    return _weighted(made, (made - (fake - real)).detach(), weights)


def _weighted(made: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    return (weights * fold((made - target).square(), 2).mean(-1)).mean() / 2


class _Distilling(lightning.LightningModule):
    def __init__(self, teacher: VideoModel, crops: Crops, training: Training, distillation: Distillation) -> None:
        super().__init__()
        self.student, self.critic = deepcopy(teacher), deepcopy(teacher.network)
        self.teacher = deepcopy(teacher.network).requires_grad_(False)
        self.crops, self.batches, self.plan = crops, training, distillation

    def training_step(self, _: int) -> Tensor:
        return torch.stack([self._loss() for _ in range(self.batches.batch_size)]).mean()

    def _loss(self) -> Tensor:
        """Of one video, since a batch would share one mask."""
        model = self.student
        history = model.codec.encode(self.crops.draw(1, _REAL_CHUNKS, self.batches.crop * model.form.token))
        student = Rollout.of(model.network, model.thresholds, dilate=False)
        teacher, critic = Rollout.of(self.teacher), Rollout.of(self.critic)
        with torch.no_grad():
            student.see(history)
            history = torch.cat([history, *(student.advance().latents for _ in range(below(_MOST_OWN_CHUNKS + 1)))], 1)
            teacher.see(history)
            critic.see(history)
        noise = student.noise()[: 1 + below(len(LEVELS))]
        made = student.sample(noise).latents
        weights = motion_of(made, student.reference).weights(self.plan.emphasis)
        with torch.no_grad():
            noisy, level = noised(made)
            real, fake = teacher.denoise(noisy, level), critic.denoise(noisy, level)
        loss = matching_loss(made, real, fake, weights) + denoising_loss(
            critic.denoise(*noised(made.detach())), made.detach()
        )
        if self.plan.regression:
            loss = loss + self.plan.regression * _weighted(made, teacher.sample(noise).latents, weights)
        return loss

    def configure_optimizers(self) -> Any:
        rate, (steps, epochs) = self.plan.learning_rate, in_epochs(self.plan.steps, EPOCH)
        groups: list[dict[str, Any]] = [
            {"params": self.student.parameters()},
            {"params": self.critic.parameters(), "lr": _CRITIC_RATE * rate},
        ]
        return scheduled(torch.optim.Adam(groups, rate), len(steps) * epochs)
