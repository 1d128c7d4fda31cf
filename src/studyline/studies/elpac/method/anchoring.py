"""What ties the stage axis down: its fixed prior p(t), and the label likelihood p(y | t, k)."""

from typing import NamedTuple

import torch
from torch import Tensor

from studyline.studies.elpac.data.cohort import FIRST_ENDPOINT, HEALTHY
from studyline.studies.elpac.method.model import stage_grid

LABEL_ERROR = 0.02
_EDGE_WIDTH = 0.04
_NARROWEST, _WIDEST = 0.1, 0.35  # the span of stages that healthy people, or the endpoint groups, may take
_LEAST_BETWEEN = 0.15  # the prior mass left between them


class Anchoring(NamedTuple):
    stage_prior: Tensor
    """(T,). Any monotone warp of stage fits equally well, so this is set from label counts, never learned."""
    label_log_likelihood: Tensor
    """log p(y | k, t), (labels, C), in the order of `cohort.anchors`."""
    permitted: Tensor
    """(endpoint groups, K): which subtypes each endpoint group may belong to."""


def anchor_stages(labels: Tensor, weights: Tensor, permitted: Tensor, grid_points: int) -> Anchoring:
    """Give each anchor group the span of stages that its share of the cohort takes under a uniform prior.

    A group too large for the widest span gets more prior mass there instead, so that a cohort of mostly
    healthy people does not spend its grid on health.
    """
    stages = stage_grid(grid_points)
    shares = torch.stack([weights[labels == HEALTHY].sum(), weights[labels >= FIRST_ENDPOINT].sum()])
    shares = shares / weights.sum()
    spans = shares.clamp(_NARROWEST, _WIDEST)
    early = torch.sigmoid((spans[0] - stages) / _EDGE_WIDTH)
    late = torch.sigmoid((stages - 1 + spans[1]) / _EDGE_WIDTH)

    regions = torch.stack([early, late, 1 - early - late])
    natural = regions.mean(1)
    mass = torch.where(shares > _WIDEST, shares, natural[:2])
    mass = mass * min(1, (1 - _LEAST_BETWEEN) / mass.sum().item())
    density = (torch.cat([mass, 1 - mass.sum(0, keepdim=True)]) / natural) @ regions

    subtypes = permitted.shape[1]
    agreement = torch.cat([early.expand(1, subtypes, -1), permitted[:, :, None] * late]).flatten(1)
    labelled = (LABEL_ERROR + (1 - 2 * LABEL_ERROR) * agreement).log()
    return Anchoring(density / density.sum(), torch.cat([torch.zeros_like(labelled[:1]), labelled]), permitted)
