"""Symmetric rounding along the last axis: s = max|x| / top, and x ≈ s · clamp(round(x / s), −top − 1, top)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from studyline.errors import InputError
from studyline.learning.language.decoder import Decoder, matrix

INT4, INT8 = 7, 127
_SMALLEST_SCALE = 2.0**-24  # 16 bits' smallest step, added so that a tiny scale is never rounded down


def encode(values: Tensor, top: int) -> tuple[Tensor, Tensor]:
    """Whole numbers, still as floats, and their 16-bit scales."""
    scales = (values.abs().amax(-1, keepdim=True).float() / top + _SMALLEST_SCALE).half()
    return (values / scales.float()).round_().clamp_(-top - 1, top), scales


def rounded(values: Tensor, top: int) -> Tensor:
    """Backwards, it is the identity. A scale covers its largest value, so nothing lies outside the clamp's range."""
    codes, scales = encode(values.detach(), top)
    exact = codes.mul_(scales.float()).to(values.dtype)
    return exact + (values - values.detach()) if values.requires_grad else exact


def rounded_weight(weight: Tensor, group: int) -> Tensor:
    """[outputs, inputs], in groups along the inputs."""
    return rounded(weight.unflatten(1, (-1, group)), INT4).flatten(1)


def pack_weight(weight: Tensor, group: int) -> tuple[Tensor, Tensor]:
    """Two weights in a byte, and each group's scale."""
    codes, scales = encode(weight.unflatten(1, (-1, group)), INT4)
    nibbles = (codes + INT4 + 1).to(torch.uint8)
    return nibbles[..., ::2] << 4 | nibbles[..., 1::2], scales


def unpack_weight(packed: Tensor, scales: Tensor) -> Tensor:
    nibbles = torch.stack([packed >> 4, packed & 15], -1).flatten(-2)
    return ((nibbles.float() - INT4 - 1) * scales.float()).flatten(1)


def round_weights(decoder: Decoder, group: int) -> Decoder:
    """In place."""
    refuse_uneven_groups(decoder, group)
    for projection in decoder.projections().values():
        matrix(projection).copy_(rounded_weight(matrix(projection), group))
    return decoder


def refuse_uneven_groups(decoder: Decoder, group: int) -> None:
    widths = {matrix(projection).shape[1] for projection in decoder.projections().values()}
    if any(width % group for width in widths):
        fitting = [size for size in (8, 16, 32, 64, 128, 256) if not any(width % size for width in widths)]
        raise InputError(
            f"quantisation.group: {group} does not divide the inputs of {decoder.tokens.label}'s projections, "
            f"{sorted(widths)}. Choose {fitting[-1] if fitting else 'an even number that does'}."
        )


class Trainable(nn.Module):
    """A projection that computes with round(W + BA). The update is inside the rounding, so it leaves no parameter."""

    def __init__(self, projection: Any, rank: int, group: int | None) -> None:
        """With rank 0, the update is a whole matrix. Without a group, nothing is rounded."""
        super().__init__()
        self.original, self.group, self.bypassed = projection, group, False
        outputs, inputs = matrix(projection).shape
        self.up = nn.Parameter(torch.zeros(outputs, rank or inputs))
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5) if rank else None

    def merged(self) -> Tensor:
        weight = matrix(self.original).float()
        return weight + self.up if self.down is None else torch.addmm(weight, self.up, self.down)

    def forward(self, inputs: Tensor) -> Any:
        if self.bypassed:
            return self.original(inputs)
        with torch.no_grad():
            weight = self.merged().to(inputs.dtype)
            weight = rounded_weight(weight, self.group) if self.group else weight
        # This adds nothing, and has the straight-through gradient, at the cost of a low-rank product.
        update = linear(
            inputs.detach().float() if self.down is None else linear(inputs.detach().float(), self.down), self.up
        )
        return linear(inputs, weight, self.original.bias) + (update - update.detach()).to(inputs.dtype)
