"""GRPO's objective, with ratios to the policy that drew the tokens, however old it is."""

from torch import Tensor

_STEADYING = 1e-4


def advantages(rewards: Tensor) -> Tensor:
    """Of rewards as [groups, completions]. A group whose rewards are equal gives none."""
    return (rewards - rewards.mean(-1, keepdim=True)) / (rewards.std(-1, keepdim=True) + _STEADYING)


def clipped_loss(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """For each token."""
    return -(ratios * advantages).minimum(ratios.clamp(1 - clip, 1 + clip) * advantages)


def is_clipped(ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    return ((ratios > 1 + clip) & (advantages > 0)) | ((ratios < 1 - clip) & (advantages < 0))


def divergence(log_probabilities: Tensor, reference: Tensor) -> Tensor:
    """Schulman's estimate of the KL divergence from the reference, which is never negative."""
    return (reference - log_probabilities).exp() - (reference - log_probabilities) - 1
