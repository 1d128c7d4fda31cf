"""The dense model: each chunk is denoised given those before it, through the same caches as in generation."""

import math
from typing import Any

import lightning
import torch
from torch import Tensor

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit, repeatable
from studyline.learning.muon import Muon
from studyline.learning.schedule import in_epochs, scheduled
from studyline.settings import Compute
from studyline.studies.dasa.data.clips import Clips
from studyline.studies.dasa.method.codec import fold
from studyline.studies.dasa.method.crops import Crops
from studyline.studies.dasa.method.model import VideoModel
from studyline.studies.dasa.method.rollout import LEVELS, Rollout
from studyline.studies.dasa.settings import Network, Training

EPOCH, _WHOLE_EVERY = 20, 4
_ROOT_WEIGHT, _FAINT = 0.3, 0.01
_OWN_HISTORY = 0.25  # of the chunks are followed as the model made them, so that it learns to mend its own faults
_LOWEST, _HIGHEST = LEVELS[-1] / 4, LEVELS[0] * 1.25


def train(
    clips: Clips, network: Network, training: Training, seed: int, compute: Compute, kept: Kept = NOTHING_KEPT
) -> tuple[VideoModel, list[float]]:
    """The model, and each epoch's loss."""
    with repeatable(seed, compute):
        model = VideoModel(clips.form, network)
        model.codec.fit(clips.of("training"))
    module = _Teacher(model, Crops(clips.of("training"), network.chunk), training)
    return model, fit(module, *in_epochs(training.steps, EPOCH), seed, compute, kept)


def noised(clean: Tensor) -> tuple[Tensor, Tensor]:
    """With a random level of noise for each video, and those levels."""
    # High levels are favoured: only there must motion be foreseen, and not merely made out.
    level = (_LOWEST * (_HIGHEST / _LOWEST) ** torch.rand(len(clean)).sqrt()).to(clean)
    return clean + level.view(-1, 1, 1, 1, 1) * torch.randn_like(clean), level


def denoising_loss(estimate: Tensor, clean: Tensor) -> Tensor:
    """Each token's squared error, and its root, without which faint errors in still regions would not count."""
    errors = fold((estimate - clean).square(), 2).mean(-1)
    return (errors + _ROOT_WEIGHT * (errors + _FAINT**2).sqrt()).mean()


class _Teacher(lightning.LightningModule):
    def __init__(self, model: VideoModel, crops: Crops, training: Training) -> None:
        super().__init__()
        self.model, self.crops, self.plan = model, crops, training

    def training_step(self, step: int) -> Tensor:
        shape = self.model.network.shape
        if step % _WHOLE_EVERY == _WHOLE_EVERY - 1:
            frames = self.crops.draw(math.ceil(self.plan.batch_size / 2), 2, None)
        else:
            chunks = math.ceil(shape.window / shape.chunk) + 1
            frames = self.crops.draw(self.plan.batch_size, chunks, self.plan.crop * self.model.form.token)
        rollout, losses = Rollout.of(self.model.network), []
        earlier, *chunks = self.model.codec.encode(frames).split(shape.chunk, 1)
        for chunk in chunks:
            rollout.see(earlier)
            estimate = rollout.denoise(*noised(chunk))
            losses.append(denoising_loss(estimate, chunk))
            earlier = estimate.detach() if torch.rand(()) < _OWN_HISTORY else chunk
        return torch.stack(losses).mean()

    def configure_optimizers(self) -> Any:
        steps, epochs = in_epochs(self.plan.steps, EPOCH)
        return scheduled(Muon(self.model.parameters(), self.plan.learning_rate), len(steps) * epochs)
