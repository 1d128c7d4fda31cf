"""The export: 4-bit weights on disk, and decoding with the packed cache."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from studyline.errors import InputError
from studyline.learning.language.decoder import Decoder, Tokens, matrix
from studyline.learning.language.loading import quietly
from studyline.learning.weights import load_weights, save_weights
from studyline.settings import Settings
from studyline.studies.eat.method.cache import PackedCache
from studyline.studies.eat.method.quantisation import pack_weight, unpack_weight
from studyline.studies.eat.settings import Eviction

WEIGHTS = "compact.safetensors"


class _Description(Settings):
    eviction: Eviction
    every: int
    precision: str
    transposed: bool


@dataclass(frozen=True)
class Completion:
    """What was written, and the cache's size at its largest beside that of a whole 16-bit cache at the end."""

    text: str
    prompt_tokens: int
    tokens: int
    cache_bytes: int
    plain_cache_bytes: int


class CompactModel:
    """A model that an `eat` pipeline exported. It needs nothing but its folder."""

    def __init__(self, decoder: Decoder, eviction: Eviction, every: int) -> None:
        self.decoder, self.eviction, self.every = decoder, eviction, every

    @classmethod
    def load(cls, folder: str | Path, device: str = "cpu") -> Self:
        """From `data/<pipeline>/model`. The weights are unpacked in memory."""
        stored, described = load_weights(Path(folder, WEIGHTS), _Description, "the export of an `eat` pipeline")
        for name in [name.removesuffix(".codes") for name in stored if name.endswith(".codes")]:
            weight = unpack_weight(stored.pop(f"{name}.codes"), stored.pop(f"{name}.scales"))
            stored[f"{name}.weight"] = weight.T.contiguous() if described.transposed else weight
        decoder = Decoder.from_weights(Tokens(Path(folder), str(folder)), stored, described.precision)
        return cls(decoder.to(device), described.eviction, described.every)

    def generate(self, prompt: str, tokens: int = 64, *, chat: bool = False) -> Completion:
        """Greedily, up to so many tokens. With `chat`, the prompt is a user's turn in the model's template."""
        words, cache = self.decoder.tokens, PackedCache(self.eviction, self.every)
        given = words.chat(prompt) if chat else words.prompt(prompt)
        if tokens < 1:
            raise InputError("tokens: expected 1 or more.")
        words.refuse_longer(len(given) + tokens - 1, "The prompt with its completion")
        written, largest = [], 0
        for token in islice(self.decode(given, cache), tokens):
            largest = max(largest, cache.bytes)
            if token in words.ends:
                break
            written.append(token)
        return Completion(words.decode(written), len(given), len(written), largest, cache.plain_bytes)

    @torch.no_grad()
    def decode(self, prompt: Sequence[int], cache: PackedCache) -> Iterator[int]:
        """Without end. As in training, the prompt's last token already meets the evicted cache."""
        self.decoder.states(torch.tensor([prompt[:-1]]), attend=cache)
        token, place = prompt[-1], torch.tensor([[len(prompt) - 1]], device=self.decoder.device)
        while True:
            state = self.decoder.states(torch.tensor([[token]]), position_ids=place, attend=cache)
            token, place = int(self.decoder.logits(state).argmax()), place + 1
            yield token


def export(folder: Path, decoder: Decoder, group: int, eviction: Eviction, every: int) -> None:
    """Round and pack the projections. All else is stored without loss."""
    stored: dict[str, Tensor] = dict(decoder.network.named_parameters())
    precision, transposed = str(decoder.network.dtype).removeprefix("torch."), False
    packed = {}
    for name, projection in decoder.projections().items():
        transposed = matrix(projection) is not stored.pop(f"{name}.weight")
        packed[f"{name}.codes"], packed[f"{name}.scales"] = pack_weight(matrix(projection), group)
    described = _Description(eviction=eviction, every=every, precision=precision, transposed=transposed)
    save_weights(folder / WEIGHTS, packed | {name: _narrowest(each) for name, each in stored.items()}, described)
    with quietly():
        decoder.tokens.config.save_pretrained(folder)
        decoder.tokens.tokenizer.save_pretrained(folder)


def _narrowest(weight: Tensor) -> Tensor:
    """Most models are published in 16 bits."""
    halves = (weight.to(kind) for kind in (torch.bfloat16, torch.float16))
    return next((half for half in halves if half.to(weight.dtype).equal(weight)), weight)
