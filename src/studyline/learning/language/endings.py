"""Several endings of one prompt in a single pass: each sees the prompt and itself, and no other."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from studyline.learning.language.decoder import Decoder


class Endings:
    def __init__(self, prompt: Sequence[int], endings: Sequence[Sequence[int]], device: torch.device) -> None:
        """Each ending starts again from the prompt's last token, whose state gives its first."""
        self.shared, self.count = len(prompt) - 1, len(endings)
        fed = [*prompt[:-1], *(token for ending in endings for token in (prompt[-1], *ending[:-1]))]
        places = [*range(self.shared), *(self.shared + place for ending in endings for place in range(len(ending)))]
        owners = [-1] * self.shared + [number for number, ending in enumerate(endings) for _ in ending]
        self.tokens, self.positions = torch.tensor([fed], device=device), torch.tensor([places], device=device)
        self.targets = torch.tensor([token for ending in endings for token in ending], device=device)
        owner = torch.tensor(owners, device=device)
        self.visible = ((owner == -1) | (owner == owner[:, None])).tril()
        """[queries, keys]."""
        self._owner = owner[self.shared :]

    def score(self, decoder: Decoder, **more: Any) -> tuple[Tensor, Tensor]:
        """Each ending's log-likelihood, and whether greedy decoding would write it."""
        mask = self.visible[None, None]
        states = decoder.states(self.tokens, position_ids=self.positions, attention_mask=mask, **more)
        logits = decoder.logits(states[0, self.shared :])
        losses = torch.nn.functional.cross_entropy(logits, self.targets, reduction="none")
        misses = (logits.argmax(-1) != self.targets).float()
        sums = logits.new_zeros(self.count, 2).index_add(0, self._owner, torch.stack([losses, misses], 1))
        return -sums[:, 0], sums[:, 1] == 0
