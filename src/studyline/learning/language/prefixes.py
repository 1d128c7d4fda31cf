"""The keys and values of recent prompts, so that a prompt which starts as one of them did computes only its rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from transformers import DynamicCache, DynamicLayer

_SLOTS = 2  # so that a side question does not push out the long notes
_LEAST_SHARE = 1 / 8  # attention after a prefix needs an explicit mask, which costs more than a short prefix saves


@dataclass(eq=False)
class _Slot:
    tokens: list[int]
    cache: DynamicCache
    images: Sequence[bytes]


class Prefixes:
    def __init__(self) -> None:
        self._slots: list[_Slot] = []

    def take(self, tokens: list[int], images: Sequence[bytes] = (), least: int = 0) -> DynamicCache | None:
        """A cache of the longest known start of these tokens, short of the last one, whose logits are needed.

        Tokens say nothing of pixels, so the images must be the same, and the start must hold the `least` they fill.
        """
        lengths = {slot: _shared(slot.tokens, tokens[:-1]) for slot in self._slots if slot.images == images}
        best = max(lengths, key=lengths.__getitem__, default=None)
        if best is None or (shared := lengths[best]) < max(least, _LEAST_SHARE * len(tokens)):
            return None
        if 2 * shared >= len(best.tokens):  # otherwise it is mostly another text, which may be asked about again
            self._slots.remove(best)
        layers: list[Any] = best.cache.layers
        return DynamicCache([(layer.keys[..., :shared, :], layer.values[..., :shared, :]) for layer in layers])

    def keep(self, tokens: list[int], cache: Any, images: Sequence[bytes] = ()) -> None:
        # Sliding windows and recurrent states cannot be wound back.
        if type(cache) is DynamicCache and all(type(layer) is DynamicLayer for layer in cache.layers):
            self._slots = [*self._slots, _Slot(tokens[: cache.get_seq_length()], cache, images)][-_SLOTS:]


def _shared(one: list[int], other: list[int]) -> int:
    differences = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))
