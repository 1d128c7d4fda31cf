"""The result: an adapter as peft saves it, with a card on how it was prompted."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch

from studyline.errors import InputError
from studyline.learning.language.lora import load_lora, save_lora
from studyline.learning.language.settings import Pretrained
from studyline.learning.language.weights import Weights, followed, trained_on
from studyline.progress import counter
from studyline.settings import Compute
from studyline.stored import load_json, save_json
from studyline.studies.echo2.data.prompts import encoded
from studyline.studies.echo2.data.reading import Row
from studyline.studies.echo2.method.policy import Policy
from studyline.studies.echo2.method.runs import snapshot_files
from studyline.studies.echo2.settings import Adapter, Sampling, Wording

_CARD, _FORMAT = "echo2.json", 1
_PROMPTS_PER_PASS = 16


@dataclass(frozen=True)
class _Card:
    pretrained: Pretrained
    weights: str
    adapter: Adapter
    sampling: Sampling
    wording: Wording
    format: int = _FORMAT


def save_model(
    folder: Path, runs: Path, pretrained: Pretrained, adapter: Adapter, sampling: Sampling, wording: Wording
) -> None:
    """The first run's last snapshot."""
    with torch.random.fork_rng():
        policy = Policy.load(pretrained, adapter, sampling, Compute())
    policy.install(max(snapshot_files(runs)[0].items())[1].read_bytes())
    save_lora(policy.lora, folder)
    save_json(folder / _CARD, _Card(pretrained, Weights(pretrained).version, adapter, sampling, wording))


class TrainedModel:
    """A pipeline's adapter on its pretrained model, prompted as in training."""

    def __init__(self, policy: Policy, wording: Wording) -> None:
        self._policy, self._wording = policy, wording

    @classmethod
    def load(cls, folder: Path | str, device: str = "cpu", pretrained: Path | str | None = None) -> Self:
        """From `data/<pipeline>/model`. `pretrained` is the folder of the model under it, if that has moved."""
        try:
            card = load_json(Path(folder, _CARD), _Card)
        except (OSError, ValueError):
            raise InputError(f"{folder}: expected an echo2 pipeline's model, as in data/<pipeline>/model.") from None
        if card.format > _FORMAT:
            raise InputError(f"{folder}: a later Studyline wrote it. Upgrade.")
        base = trained_on(followed(card.pretrained, Path(folder)), card.weights, pretrained)
        with torch.random.fork_rng():
            policy = Policy.load(base, card.adapter, card.sampling, Compute.model_validate({"device": device}))
        load_lora(policy.lora, Path(folder))
        return cls(policy, card.wording)

    def complete(self, prompts: Iterable[str]) -> list[str]:
        """Greedily."""
        texts = [prompts] if isinstance(prompts, str) else prompts
        rows = [Row(f"Prompt {number}", text, {}) for number, text in enumerate(texts, 1)]
        policy, tokens = self._policy, self._policy.decoder.tokens
        worded = [encoded(row, self._wording, tokens) for row in rows]
        for prompt in worded:
            tokens.refuse_longer(len(prompt.tokens) + policy.sampling.tokens, prompt.where)
        order = sorted(range(len(worded)), key=lambda place: len(worded[place].tokens))
        found: dict[int, str] = {}
        for start in counter("Completing", "batch", range(0, len(order), _PROMPTS_PER_PASS)):
            places = order[start : start + _PROMPTS_PER_PASS]
            drawn = policy.sample([worded[place].tokens for place in places])
            found |= {place: each.text for place, each in zip(places, drawn, strict=True)}
        return [found[place] for place in range(len(worded))]
