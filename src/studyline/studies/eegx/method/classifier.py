"""The encoder under a linear head, and running networks over many windows."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from studyline.studies.eegx.data.scalp import Arrays
from studyline.studies.eegx.method import covariance
from studyline.studies.eegx.method.model import Encoder

_VALUES_AT_ONCE = 500_000
_CONTRAST_GAIN = 4  # they are far smaller than the mean


class Classifier(nn.Module):
    """The network's scores and those of the covariance are added, with weights for the nearest of `channel_counts`."""

    def __init__(self, encoder: Encoder, classes: int, channel_counts: list[int]) -> None:
        super().__init__()
        self.encoder, self.head = encoder, nn.Linear(2 * encoder.architecture.encoder.width, classes)
        self.channel_counts, sizes = channel_counts, len(channel_counts)
        rate = encoder.architecture.sampling_rate
        self.covariance_features = covariance.Features(max(channel_counts), rate, encoder.referenced)
        self.covariance_weights = nn.Buffer(torch.zeros(sizes, classes, covariance.WIDTH))
        self.covariance_biases = nn.Buffer(torch.zeros(sizes, classes))
        self.trust = nn.Buffer(torch.tensor([[1.0, 0.0]] * sizes))

    def forward(self, eeg: Tensor, sites: Tensor) -> Tensor:
        """The classes' scores, before the softmax."""
        in_network, in_covariance = map(float, self.trust[self._size(eeg)])
        scores = in_network * self.by_network(eeg, sites)
        return scores + in_covariance * self.by_covariance(eeg, sites) if in_covariance else scores

    def by_network(self, eeg: Tensor, sites: Tensor) -> Tensor:
        """The tokens' mean hardly says where a rhythm is strongest, so the head also gets contrasts between places."""
        channels = self.encoder.by_channel(eeg, sites)
        mean = channels.mean(dim=1)
        contrasts = ((channels - mean[:, None]) * self.encoder.places(sites)).mean(dim=1)
        return self.head.forward(torch.cat([mean, _CONTRAST_GAIN * contrasts], dim=1))

    def by_covariance(self, eeg: Tensor, sites: Tensor) -> Tensor:
        size, features = self._size(eeg), self.covariance_features.forward(eeg, sites)
        return features @ self.covariance_weights[size].T + self.covariance_biases[size]

    def _size(self, eeg: Tensor) -> int:
        return int(np.abs(np.log(np.array(self.channel_counts) / eeg.shape[1])).argmin())


@torch.no_grad()
def outputs(network: Callable[[Tensor, Tensor], Tensor], batches: Iterable[Arrays], device: str) -> NDArray[np.float32]:
    """A row for each window. The network must be on the device."""
    rows = []
    for eeg, sites in batches:
        size = max(1, _VALUES_AT_ONCE // eeg[0].size)
        pieces = torch.tensor(eeg).split(size), torch.tensor(sites).expand(len(eeg), -1, -1).split(size)
        rows += [network(own.to(device), where.to(device)).cpu() for own, where in zip(*pieces, strict=True)]
    return torch.cat(rows).numpy()
