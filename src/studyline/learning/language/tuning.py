"""Training the few weights of a large model that are not frozen. Checkpoints and results hold only those."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import lightning
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from studyline.kept import Kept
from studyline.learning.fit import fit
from studyline.learning.language.decoder import Decoder
from studyline.learning.schedule import scheduled
from studyline.settings import Compute

_Example = TypeVar("_Example")
_WEIGHT_DECAY, _LARGEST_GRADIENT = 0.01, 1.0
_STEPS_A_ROUND = 10  # Lightning's epochs, after each of which a checkpoint may be kept


def trainable(module: nn.Module) -> dict[str, Tensor]:
    return {name: weight.detach().cpu().clone() for name, weight in module.named_parameters() if weight.requires_grad}


def tune(
    module: nn.Module,
    loss: Callable[[list[_Example]], Tensor],
    examples: Sequence[_Example],
    steps: int,
    batch_size: int,
    learning_rate: float,
    seed: int,
    compute: Compute,
    kept: Kept,
    label: str,
) -> list[float]:
    """AdamW on shuffled passes over the examples, whose order the seed alone fixes. Returns the loss of each round.

    The module stays in the mode that it is in, and ends on the device.
    """
    rng = np.random.default_rng(seed)
    order = np.concatenate([rng.permutation(len(examples)) for _ in range(-(-steps * batch_size // len(examples)))])
    batches = order[: steps * batch_size].reshape(steps, batch_size).tolist()
    tuned = _Tuned(module, lambda batch: loss([examples[index] for index in batch]), batches, learning_rate)
    rounds = -(-steps // _STEPS_A_ROUND)
    losses = fit(tuned, list(range(_STEPS_A_ROUND)), rounds, seed, compute, kept, label)
    module.to(compute.device)
    return losses


class _Tuned(lightning.LightningModule):
    def __init__(self, module: nn.Module, loss: Callable[[list[int]], Tensor], batches: Any, rate: float) -> None:
        super().__init__()
        self.module, self.loss, self.batches, self.rate = module, loss, batches, rate
        self.strict_loading = False

    def on_train_batch_start(self, *_: Any) -> int | None:
        return -1 if self.global_step == len(self.batches) else None  # Lightning's sign to end the last round early

    def training_step(self, _: int) -> Tensor:
        return self.loss(self.batches[self.global_step])

    def configure_optimizers(self) -> Any:
        weights = [each for each in self.parameters() if each.requires_grad]
        return scheduled(torch.optim.AdamW(weights, self.rate, weight_decay=_WEIGHT_DECAY), len(self.batches))

    def configure_gradient_clipping(self, optimizer: Any, *_: Any, **__: Any) -> None:
        self.clip_gradients(optimizer, _LARGEST_GRADIENT, "norm")

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["state_dict"] = trainable(self)


def padded(batch: Sequence[Sequence[int]], decoder: Decoder) -> tuple[Tensor, Tensor]:
    """The tokens, and where they are real. Padding comes last, so no real token attends to it."""
    lengths = torch.tensor([len(each) for each in batch], device=decoder.device)
    tokens = pad_sequence([lengths.new_tensor(each) for each in batch], batch_first=True)
    return tokens, torch.arange(tokens.shape[1], device=decoder.device) < lengths[:, None]


def language_loss(decoder: Decoder, batch: Sequence[tuple[list[int], list[int]]]) -> Tensor:
    """Of prompts with their targets: the mean loss of the targets' tokens."""
    tokens, present = padded([prompt + target for prompt, target in batch], decoder)
    starts = tokens.new_tensor([len(prompt) for prompt, _ in batch])
    counted = (present & (torch.arange(tokens.shape[1], device=tokens.device) >= starts[:, None]))[:, 1:]
    return cross_entropy(decoder.logits(decoder.states(tokens[:, :-1])[counted]), tokens[:, 1:][counted])
