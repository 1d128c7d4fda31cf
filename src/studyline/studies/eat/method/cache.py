"""A cache that holds 8-bit keys and values, and only those that eviction kept."""

from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from studyline.studies.eat.method.eviction import budget, choose, kept_of_prefix
from studyline.studies.eat.method.quantisation import INT8, encode
from studyline.studies.eat.settings import Eviction


@dataclass
class _Layer:
    codes: Tensor
    """int8, as [keys or values, batch, heads, tokens, head width]."""
    scales: Tensor
    """float16, one for each token and head."""
    seen: int
    fresh: int = 0
    """Tokens since the last eviction."""
    tally: Tensor | None = None
    """The attention that each token has had from the coming eviction's window, once that has begun."""

    def keep(self, places: Tensor) -> None:
        places = places[None, ..., None]
        self.codes, self.scales = (torch.take_along_dim(each, places, 3) for each in (self.codes, self.scales))
        self.fresh, self.tally = 0, None


@dataclass
class PackedCache:
    """An `Attend`: first for a whole prompt, which it then evicts, and afterwards for one token at a time."""

    eviction: Eviction | None
    every: int
    """It evicts again after so many tokens, to the same share of all that it has seen."""
    layers: dict[int, _Layer] = field(default_factory=dict, init=False)

    @property
    def bytes(self) -> int:
        held = (each for layer in self.layers.values() for each in (layer.codes, layer.scales, layer.tally))
        return sum(each.untyped_storage().nbytes() for each in held if each is not None)

    @property
    def plain_bytes(self) -> int:
        """Of a 16-bit cache of every token."""
        return sum(2 * layer.seen * layer.codes[:, :, :, 0].numel() for layer in self.layers.values())

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        codes, scales = encode(torch.stack([key, value]), INT8)
        if layer in self.layers:
            return self._step(self.layers[layer], query, codes.to(torch.int8), scales)
        self.layers[layer] = own = _Layer(codes.to(torch.int8), scales, key.shape[2])
        key, value = (codes * scales.float()).to(query.dtype)
        if self.eviction:
            own.keep(kept_of_prefix(query, key, self.eviction))
        return scaled_dot_product_attention(query, key, value, is_causal=True, scale=1, enable_gqa=True)

    def _step(self, own: _Layer, query: Tensor, codes: Tensor, scales: Tensor) -> Tensor:
        own.codes, own.scales = torch.cat([own.codes, codes], 3), torch.cat([own.scales, scales], 3)
        own.seen, own.fresh = own.seen + 1, own.fresh + 1
        # The scales multiply the scores and the weights, which are far fewer than the codes.
        (keys, values), (key_scales, value_scales) = own.codes.float(), own.scales.float().mT
        weights = (query.float().reshape(*keys.shape[:2], -1, keys.shape[-1]) @ keys.mT * key_scales).softmax(-1)
        if self.eviction:
            self._observe(own, weights.mean(2), self.eviction)
        output: Tensor = (weights * value_scales) @ values
        return output.reshape(query.shape).to(query.dtype)

    def _observe(self, own: _Layer, attention: Tensor, eviction: Eviction) -> None:
        left = self.every - own.fresh
        kept, window = budget(own.seen + left, eviction)
        if left < window:
            own.tally = attention if own.tally is None else pad(own.tally, (0, 1)) + attention
        if left == 0 and own.tally is not None:
            own.keep(choose(own.tally, kept, window, eviction.smoothing))
