"""A LoRA under activation deflation.

A diagnostic update BA, learnt on content alone, reads its input only through the row space of BA. With U an orthonormal
basis of that space, a deflated projection computes

    W (I − UUᵀ) x + B′A′ x

where B′A′ is the style adapter. With `placement: both`, that too gets (I − UUᵀ) x.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from studyline.learning.language.decoder import Decoder
from studyline.learning.language.lora import add_lora, load_lora, save_lora
from studyline.learning.weights import load_weights, save_weights
from studyline.studies.editors.settings import Adapter, Deflation

Bases = dict[str, Tensor]
"""Each projection's U, as [inputs, directions]."""

_TOLERANCE = 1e-6
_BASES = "deflation.safetensors"


def row_space(up: Tensor, down: Tensor) -> Tensor:
    """U for the update `up @ down`, strongest direction first. The product itself is never formed."""
    _, gains, directions = torch.linalg.svd(torch.linalg.qr(up.double()).R @ down.double(), full_matrices=False)
    basis: Tensor = directions[gains > _TOLERANCE * gains[0]].T.float()
    return basis


def deflate(inputs: Tensor, basis: Tensor) -> Tensor:
    basis = basis.to(inputs)
    return inputs - inputs @ basis @ basis.T


class Adapted:
    """A decoder with one LoRA put into it by peft. Its first weights come from torch's random state."""

    def __init__(self, decoder: Decoder, adapter: Adapter) -> None:
        attention_only = adapter.projections == "attention"
        targets = decoder.projections(attention_only)
        self.decoder, self.adapter = decoder, adapter
        self._peft = add_lora(decoder, adapter.rank, adapter.alpha, attention_only, adapter.dropout)
        self.layers: dict[str, Any] = {name: decoder.network.get_submodule(name) for name in targets}
        self.bases: Bases = {}
        self.deflation, self._is_training = Deflation(), False
        for name, layer in self.layers.items():
            layer.register_forward_pre_hook(self._hook(name, "both"))
            layer.base_layer.register_forward_pre_hook(self._hook(name, "base"))

    def _hook(self, name: str, placement: str) -> Any:
        def deflated(_: Any, given: tuple[Tensor]) -> tuple[Tensor] | None:
            is_on = self.deflation.placement == placement and (self._is_training or self.deflation.at_inference)
            return (deflate(given[0], self.bases[name]),) if is_on and name in self.bases else None

        return deflated

    def deflate(self, bases: Bases, deflation: Deflation) -> None:
        self.deflation = deflation
        self.bases = {  # laid out as a stored one is, so that both round alike
            name: basis.to(self.decoder.device).contiguous() for name, basis in bases.items() if name in self.layers
        }

    def subspaces(self) -> Bases:
        """Of this adapter's own updates."""
        return {
            name: row_space(*(part["default"].weight.detach().cpu() for part in (layer.lora_B, layer.lora_A)))
            for name, layer in self.layers.items()
        }

    @contextmanager
    def training(self) -> Iterator[None]:
        """With the adapter's dropout. The frozen model's stays off."""
        self._switch(True)
        try:
            yield
        finally:
            self._switch(False)

    def _switch(self, is_training: bool) -> None:
        self._is_training = is_training
        for layer in self.layers.values():
            layer.lora_dropout.train(is_training)

    def save(self, folder: Path) -> None:
        """As peft does, with the bases and their placement beside it."""
        save_lora(self._peft, folder)
        save_weights(folder / _BASES, self.bases, (self.adapter, self.deflation))

    @classmethod
    def load(cls, folder: Path, decoder: Decoder) -> "Adapted":
        bases, (adapter, deflation) = load_weights(folder / _BASES, tuple[Adapter, Deflation])
        with torch.random.fork_rng():
            adapted = cls(decoder, adapter)
        load_lora(adapted._peft, folder)
        adapted.deflate(bases, deflation)
        return adapted
