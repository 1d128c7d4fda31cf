"""The amortised posterior q(k, t | x): one pass from values and masks. It never sees a label."""

import torch
from torch import Tensor, nn

from studyline.studies.elpac.method.model import Mixture
from studyline.studies.elpac.method.woodbury import dot

_HIDDEN = 64


class Encoder(nn.Module):
    """A product of experts, and a joint layer that takes back the evidence which they count twice.

    The experts are the generative model's own terms: one for each modality's features about their
    trajectories, and one for each axis as if it were alone. With one axis or none they are already exact.
    """

    def __init__(self, features: int, cells: int, axes: int) -> None:
        super().__init__()
        self.outputs = [cells, axes * axes, axes]
        self.joint = nn.Sequential(
            nn.Linear(2 * features + cells, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.SiLU()
        )
        self.head = nn.Linear(_HIDDEN, sum(self.outputs))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, x: Tensor, mixture: Mixture) -> Tensor:
        """log q(k, t | x), (N, C)."""
        observed = ~x.isnan()
        scores, gram = mixture.projections(x)
        axes = len(scores)
        variances = mixture.activations.T[:, None] ** 2
        inflation = 1 + variances * gram[range(axes), range(axes)]
        gain = variances / inflation
        activity = gain * scores  # each axis's posterior mean, were it the only one
        experts = mixture.independent_log_likelihood(x) + mixture.log_prior
        experts = experts + (dot(activity, scores) - inflation.prod(0).log()) / 2

        squashed = (x.nan_to_num() / mixture.noise.sqrt() / 4).asinh()
        summary = torch.cat([squashed, observed.to(x), experts.softmax(1).sqrt()], dim=1)
        shift, pair_weights, own_weights = self.head(self.joint(summary)).split(self.outputs, dim=1)

        overlap = gram * (1 - torch.eye(axes).to(x))[..., None, None]
        shared = (pair_weights.T.reshape(axes, axes, len(x), 1) + 1) * overlap
        first_order = dot(activity, dot(shared.transpose(0, 1), activity))
        second_order = dot(own_weights.T[..., None], gain * dot(overlap, activity) ** 2)
        correction = shift + (second_order - first_order) / 2
        return torch.log_softmax(experts + observed.any(1, keepdim=True) * correction, dim=1)
