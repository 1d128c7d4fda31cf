"""DiCT: signals are compared by how often each of a group of fixed random kernels responds the most."""

from collections.abc import Iterable
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn import functional

from studyline.studies.eegx.settings import DictionarySettings

_NOMINAL_SAMPLES = 512  # the loss is scaled to this length, so that its weight means the same for any window
_RESPONSES_AT_ONCE = {"cpu": 2**16, "cuda": 2**27}  # on a CPU, few enough to stay in its cache


class Dictionary(nn.Module):
    """Zero-mean kernels of unit length, shared by all channels. Each group has one length and one dilation."""

    def __init__(self, settings: DictionarySettings, seed: int) -> None:
        super().__init__()
        self.settings, random = settings, torch.Generator().manual_seed(seed)
        self.shapes = [shape for shape in product(settings.lengths, settings.dilations) for _ in range(settings.groups)]
        kernels = torch.zeros(len(self.shapes), settings.kernels, max(settings.lengths))
        for group, (length, _) in enumerate(self.shapes):
            drawn = torch.randn(settings.kernels, length, generator=random)
            kernels[group, :, :length] = functional.normalize(drawn - drawn.mean(dim=1, keepdim=True))
        self.kernels = nn.Buffer(kernels)

    def forward(self, traces: Tensor, temperature: float | None = None) -> Tensor:
        """Traces by groups by kernels: each kernel's wins. At a temperature of 0 they are whole, without a gradient."""
        temperature = self.settings.temperature if temperature is None else temperature
        return torch.stack([self._wins(self._taps(traces, each), each, temperature) for each in self._all], dim=1)

    def loss(self, traces: Tensor, targets: Tensor, groups: Iterable[int] | None = None) -> Tensor:
        """The mean squared difference in wins.

        Responses take hundreds of times the signal's memory. So each piece's gradient is taken at once, and they go.
        """
        groups, samples = list(self._all if groups is None else groups), traces.shape[1]
        piece = max(1, _RESPONSES_AT_ONCE[traces.device.type] // (self.settings.kernels * samples))
        total, gradient = traces.new_zeros(()), torch.zeros_like(traces)
        with torch.no_grad():
            for group in groups:
                total += self._add_gradient(gradient, traces, targets, group, piece)
        scale = (_NOMINAL_SAMPLES / samples) ** 2 / (len(traces) * len(groups) * self.settings.kernels)
        return scale * (total + ((traces - traces.detach()) * gradient).sum())

    def sampled_loss(self, eeg: Tensor, target: Tensor) -> Tensor:
        """An unbiased estimate of the loss on windows by channels by samples, from some channels and groups."""
        (windows, channels, _), settings = eeg.shape, self.settings
        rows = torch.rand(windows, channels).argsort()[:, : settings.sampled_channels or None]
        chosen = torch.arange(windows)[:, None], rows
        groups = torch.randperm(len(self.shapes))[: settings.sampled_groups or None]
        return self.loss(eeg[chosen].flatten(0, 1), target[chosen].flatten(0, 1), groups.tolist())

    @property
    def _all(self) -> range:
        return range(len(self.shapes))

    def _taps(self, traces: Tensor, group: int) -> Tensor:
        """Traces by taps by samples: what each tap of the group's kernels meets, with zeros beyond the ends."""
        length, dilation = self.shapes[group]
        reach = (length - 1) * dilation
        return functional.pad(traces, (reach // 2, reach - reach // 2)).unfold(1, traces.shape[1], dilation)

    def _wins(self, taps: Tensor, group: int, temperature: float) -> Tensor:
        responses = self.kernels[group, :, : taps.shape[1]] @ taps
        if temperature:
            return (responses / temperature).softmax(dim=1).sum(dim=2)
        return functional.one_hot(responses.argmax(dim=1), self.settings.kernels).sum(dim=1).to(taps.dtype)

    def _add_gradient(self, gradient: Tensor, traces: Tensor, targets: Tensor, group: int, piece: int) -> Tensor:
        """Of one group's summed squared differences, which it returns."""
        (length, dilation), samples = self.shapes[group], traces.shape[1]
        kernels = self.kernels[group, :, :length] / self.settings.temperature
        differences, by_tap = [], []
        for own, wanted in zip(*(self._taps(each, group).split(piece) for each in (traces, targets)), strict=True):
            batched = kernels.expand(len(own), -1, -1)
            shares = batched.bmm(own).softmax(dim=1)
            difference = (shares.sum(dim=2) - batched.bmm(wanted).softmax(dim=1).sum(dim=2))[:, None]
            by_tap.append(batched.mT.bmm(shares.mul_(difference.mT - difference.bmm(shares))))  # softmax's derivative
            differences.append(difference)
        reach = (length - 1) * dilation
        padded = gradient.new_zeros(len(traces), samples + reach)
        for tap, each in enumerate(torch.cat(by_tap).unbind(dim=1)):
            padded[:, tap * dilation : tap * dilation + samples] += each
        gradient += 2 * padded[:, reach // 2 : reach // 2 + samples]
        return torch.cat(differences).square().sum()
