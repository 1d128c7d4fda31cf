"""Which tokens a cache keeps: the latest, and those to which the latest attend most (SnapKV, Li et al., 2024)."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d

from studyline.studies.eat.settings import Eviction


def attention_weights(query: Tensor, key: Tensor, visible: Tensor) -> Tensor:
    """[batch, key heads, query heads of each, queries, keys]. What is not visible gets exactly 0."""
    scores: Tensor = query.unflatten(1, (key.shape[1], -1)) @ key[:, :, None].mT
    return scores.masked_fill(~visible, -torch.inf).softmax(-1, dtype=torch.float32)


def budget(seen: int, eviction: Eviction) -> tuple[int, int]:
    """How many of the tokens so far are kept, and how many of those are simply the latest."""
    kept = max(1, int(seen * (1 - eviction.ratio)))
    return kept, min(eviction.window, max(1, kept // 2))


def choose(attention: Tensor, kept: int, window: int, smoothing: int) -> Tensor:
    """From the [batch, heads, tokens] attention that each token got, the places of those kept, in order."""
    count = attention.shape[-1]
    places = torch.arange(count, device=attention.device).expand_as(attention)
    if kept >= count:
        return places
    scores = avg_pool1d(attention[..., :-window], smoothing, 1, smoothing // 2)
    return torch.cat([scores.topk(kept - window).indices.sort().values, places[..., -window:]], -1)


@torch.no_grad()
def kept_of_prefix(query: Tensor, key: Tensor, eviction: Eviction) -> Tensor:
    """`choose`, by the prefix's own queries. No later token can have a say."""
    count = key.shape[2]
    kept, window = budget(count, eviction)
    causal = torch.ones(window, count, dtype=torch.bool, device=key.device).tril(count - window)
    attention = attention_weights(query[:, :, -window:], key, causal).mean((2, 3))
    return choose(attention, kept, window, eviction.smoothing)
