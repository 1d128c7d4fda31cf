"""A language model with a LoRA. What its prompts share goes through the network once, in sampling and in training."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from studyline.learning.language.decoder import Decoder
from studyline.learning.language.lora import add_lora
from studyline.learning.language.settings import Pretrained
from studyline.learning.language.tuning import trainable
from studyline.settings import Compute
from studyline.studies.echo2.settings import Adapter, Sampling

Tokens = Sequence[int]


@dataclass(frozen=True)
class Completion:
    text: str
    """Up to any text that stopped it."""
    tokens: list[int]
    log_probabilities: list[float]
    """Of each token, under the policy that drew it."""


class Policy(nn.Module):
    def __init__(self, decoder: Decoder, adapter: Adapter, sampling: Sampling) -> None:
        """The adapter's first weights come from torch's random state. They change nothing yet."""
        super().__init__()
        self.decoder, self.sampling = decoder, sampling
        self.lora = add_lora(decoder, adapter.rank, adapter.alpha, adapter.projections == "attention")

    @classmethod
    def load(cls, pretrained: Pretrained, adapter: Adapter, sampling: Sampling, compute: Compute) -> Self:
        gc.collect()  # an earlier policy is held in cycles, as between a learner and its trainer
        return cls(Decoder.load(pretrained, compute), adapter, sampling)

    def snapshot(self) -> bytes:
        return safetensors.torch.save(trainable(self.decoder))

    def install(self, snapshot: bytes) -> None:
        weights = dict(self.decoder.named_parameters())
        with torch.no_grad():
            for name, tensor in safetensors.torch.load(snapshot).items():
                weights[name].copy_(tensor)

    @torch.inference_mode()
    def sample(self, prompts: Sequence[Tokens], *seeds: int) -> list[Completion]:
        """A completion of each prompt, which may repeat. The seeds share the prompts evenly. None means greedy."""
        shape = len(prompts) // max(1, len(seeds)), self.sampling.tokens
        draws = torch.cat([torch.rand(shape, generator=torch.Generator().manual_seed(each)) for each in seeds or [0]])
        draws = draws.to(self.decoder.device)
        tokens: list[list[int]] = [[] for _ in prompts]
        scores: list[list[float]] = [[] for _ in prompts]
        context, states = _Context.after(self.decoder, prompts)
        rows = list(range(len(prompts)))
        for place in range(self.sampling.tokens):
            spread = self._log_softmax(states)
            chosen = _draw(spread, draws[rows, place]) if seeds else spread.argmax(-1, keepdim=True)
            for row, token, score in zip(rows, chosen.tolist(), spread.gather(1, chosen).tolist(), strict=True):
                tokens[row] += token
                scores[row] += score
            if not (going := [at for at, row in enumerate(rows) if not self._has_ended(tokens[row])]):
                break
            if len(going) < len(rows):
                context.select(going)
                rows, chosen = [rows[at] for at in going], chosen[going]
            states = context.feed(chosen, torch.ones_like(chosen))[:, -1]
        return [Completion(self._text(own), own, scored) for own, scored in zip(tokens, scores, strict=True)]

    def log_probabilities(self, prompts: Sequence[Tokens], completions: Sequence[Tokens]) -> Tensor:
        """Of all the completions' tokens, one completion after another."""
        context, first = _Context.after(self.decoder, prompts)
        tokens, present = _padded(completions, self.decoder.device, "right")
        states = first[:, None]
        if tokens.shape[1] > 1:
            states = torch.cat([states, context.feed(tokens[:, :-1], present[:, :-1])], 1)
        counted = present.bool()
        return self._log_softmax(states[counted]).gather(1, tokens[counted][:, None])[:, 0]

    def _log_softmax(self, states: Tensor) -> Tensor:
        return (self.decoder.logits(states) / self.sampling.temperature).log_softmax(-1)

    def _has_ended(self, tokens: list[int]) -> bool:
        if len(tokens) == self.sampling.tokens or tokens[-1] in self.decoder.tokens.ends:
            return True
        decode = self.decoder.tokens.decode  # a token holds a byte at least, and a first one may lose its space
        return any(stop in decode(tokens[-len(stop.encode()) - 1 :]) for stop in self.sampling.stop)

    def _text(self, tokens: list[int]) -> str:
        text = self.decoder.tokens.decode(tokens)
        return text[: min((text.index(stop) for stop in self.sampling.stop if stop in text), default=None)]


class _Context:
    """The keys and values of what some rows have read so far. Gradients flow through them."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder, self.cache = decoder, DynamicCache()
        self.present = torch.zeros(1, 0, dtype=torch.long, device=decoder.device)

    @classmethod
    def after(cls, decoder: Decoder, prompts: Sequence[Tokens]) -> tuple[Self, Tensor]:
        """A row for each prompt, with the state of its last token."""
        context, device = cls(decoder), decoder.device
        distinct = {prompt: place for place, prompt in enumerate(dict.fromkeys(map(tuple, prompts)))}
        columns = zip(*(prompt[:-1] for prompt in distinct), strict=False)
        opening = [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]
        if opening := opening * (len(distinct) > 1):
            context.feed(*_padded([opening], device, "left"))
        context.select([0] * len(distinct))
        states = context.feed(*_padded([prompt[len(opening) :] for prompt in distinct], device, "left"))[:, -1]
        context.select(rows := [distinct[tuple(prompt)] for prompt in prompts])
        return context, states.index_select(0, torch.tensor(rows, device=device))

    def feed(self, tokens: Tensor, present: Tensor) -> Tensor:
        self.present = torch.cat([self.present, present], 1)
        positions = (self.present.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        output = self.decoder.network.base_model(
            tokens, attention_mask=self.present, position_ids=positions, cache=self.cache, use_cache=True
        )
        states: Tensor = output.last_hidden_state
        return states

    def select(self, rows: list[int]) -> None:
        places: Any = torch.tensor(rows, device=self.present.device)
        self.present = self.present[places]
        self.cache.reorder_cache(places)


def _padded(rows: Sequence[Tokens], device: torch.device, side: str) -> tuple[Tensor, Tensor]:
    tokens = pad_sequence([torch.tensor(row) for row in rows], True, -1, side).to(device)
    return tokens.clamp(min=0), (tokens >= 0).long()


def _draw(log_probabilities: Tensor, uniform: Tensor) -> Tensor:
    """By the inverse of each row's distribution, so that like policies draw alike from one seed."""
    totals = log_probabilities.exp().cumsum(-1)
    return torch.searchsorted(totals, uniform[:, None] * totals[:, -1:], right=True).clamp(max=totals.shape[1] - 1)
