"""Integrating the axes out: one R × R Gaussian problem for each pair of a subject and a cell.

The inputs are `scores` WᵀΨ⁻¹(x − μ), (R, N, C); `gram` WᵀΨ⁻¹W, (R, R, N, 1); and the axes' `variances`, (R, 1, C).
Woodbury's identity is applied to one axis at a time. That is several times faster than LAPACK on so many tiny
matrices, and stays finite when an activation is zero.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

_LEAST_VARIANCE = 1e-12  # the gradient divides by it


def axis_evidence(scores: Tensor, gram: Tensor, variances: Tensor) -> Tensor:
    """log N(x; μ, Σ) − log N(x; μ, Ψ), (N, C): what the axes add to the likelihood."""
    evidence: Tensor = _AxisEvidence.apply(scores, gram, variances.clamp(min=_LEAST_VARIANCE))
    return evidence


def axis_posterior(scores: Tensor, gram: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
    """E[f | x, k, t], (R, N, C), and Cov[f | x, k, t], (R, R, N, C)."""
    return _substitute(_eliminate(scores, gram, variances)[1], scores)


def dot(left: Tensor, right: Tensor) -> Tensor:
    """Σ_r left_r · right_r over the few axes, without holding all the products."""
    total = left[0] * right[0]
    for factors in zip(left[1:], right[1:], strict=True):
        total.addcmul_(*factors)
    return total


class _Conditional(NamedTuple):
    """One axis given x and the later axes: N(mean − Σ_s overlap_s f_s, variance)."""

    mean: Tensor
    variance: Tensor
    overlap: Tensor


def _eliminate(scores: Tensor, gram: Tensor, variances: Tensor) -> tuple[Tensor, list[_Conditional]]:
    evidence, conditionals = scores.new_zeros(scores.shape[1:]), []
    for variance in variances:
        inflation = (variance * gram[0, 0]).add_(1)
        gain = variance / inflation
        axis = _Conditional(gain * scores[0], gain, gain * gram[1:, 0])
        conditionals.append(axis)
        evidence.addcmul_(axis.mean, scores[0]).sub_(inflation.log_())
        scores = scores[1:].addcmul(axis.overlap, scores[0], value=-1)
        gram = gram[1:, 1:] - axis.overlap[:, None] * gram[0, 1:]
    return evidence.div_(2), conditionals


def _substitute(conditionals: list[_Conditional], like: Tensor) -> tuple[Tensor, Tensor]:
    """The joint mean and covariance, from the last axis back."""
    mean, covariance = like.new_empty(like.shape), like.new_empty(len(like), *like.shape)
    for index, axis in reversed(list(enumerate(conditionals))):
        mean[index], covariance[index, index] = axis.mean, axis.variance
        later = slice(index + 1, None)
        if len(axis.overlap):
            shared = dot(axis.overlap, covariance[later, later]).neg_()
            covariance[index, later] = covariance[later, index] = shared
            covariance[index, index].sub_(dot(axis.overlap, shared))
            mean[index].sub_(dot(axis.overlap, mean[later]))
    return mean, covariance


class _AxisEvidence(torch.autograd.Function):
    """Tracing the elimination would take half of a fit's time, and Fisher's identity gives its gradient directly."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, gram: Tensor, variances: Tensor) -> Tensor:
        ctx.save_for_backward(scores, variances)
        evidence, ctx.conditionals = _eliminate(scores, gram, variances)
        return evidence

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The gradient of E[fᵀ scores − fᵀ gram f / 2 + log N(f; 0, variances)], with f's posterior held fixed."""
        scores, variances = ctx.saved_tensors
        mean, covariance = _substitute(ctx.conditionals, scores)
        second = covariance.addcmul_(mean[:, None], mean).mul_(upstream)
        squares = second.sum(2).diagonal().T[:, None]
        return (
            mean.mul_(upstream),
            second.sum(3, keepdim=True) / -2,
            (squares / variances - upstream.sum(0)) / variances / 2,
        )
