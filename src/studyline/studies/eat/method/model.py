"""Attention as it will be after compression, in one differentiable pass.

The prefix attends to all of itself. Its cache is then evicted, by its own quantised attention, and the tokens after it
see only what was kept, at the original positions. Backwards, the mask is a constant and rounding is the identity, so an
evicted entry gets no gradient from those tokens: the masked straight-through estimator.
"""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from studyline.studies.eat.method.eviction import attention_weights, kept_of_prefix
from studyline.studies.eat.method.quantisation import INT8, rounded
from studyline.studies.eat.settings import Eviction


@dataclass
class MaskedAttention:
    """An `Attend`, for one pass."""

    prefix: int
    visible: Tensor
    """[queries, keys], before any eviction."""
    quantised: bool
    eviction: Eviction | None
    kept: dict[int, Tensor] = field(default_factory=dict)
    """Each layer's [batch, key heads, prefix] mask. One that is given replaces the layer's own choice."""
    sinks: list[Tensor] = field(default_factory=list, init=False)
    """Each layer's mean attention on the first token, from the tokens after the prefix."""
    entropies: list[Tensor] = field(default_factory=list, init=False)
    """Likewise, in nats."""

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if self.quantised:
            key, value = rounded(key, INT8), rounded(value, INT8)
        queries, keys, values = (each[:, :, : self.prefix] for each in (query, key, value))
        earlier = scaled_dot_product_attention(queries, keys, values, is_causal=True, scale=1, enable_gqa=True)
        visible = self.visible[self.prefix :]
        if self.eviction:
            if layer not in self.kept:
                none = torch.zeros(keys.shape[:3], dtype=torch.bool, device=key.device)
                self.kept[layer] = none.scatter(-1, kept_of_prefix(queries, keys, self.eviction), True)
            visible = visible & pad(self.kept[layer], (0, len(visible)), value=True)[:, :, None, None]
        weights = attention_weights(query[:, :, self.prefix :], key, visible)
        if not torch.is_grad_enabled():
            self.sinks.append(weights[..., 0].mean())
            self.entropies.append(torch.special.entr(weights).sum(-1).mean())
        later = weights.to(value.dtype) @ value[:, :, None]
        return torch.cat([earlier, later.flatten(1, 2)], 2)
