"""The delineator: a U-Net over time that gives each sample of each lead to P, QRS, T or none.

Every lead passes through the same layers. At each depth it is also told the mean of its record's leads, so that a P
wave that is plain in II is found where it is faint in V6. A mean has no order and no fixed number, so the network takes
any set of leads, named or not.
"""

import itertools

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from torch import Tensor, nn
from torch.nn import functional

from studyline.sources.ecg.marks import WAVES
from studyline.sources.ecg.signal import Array

RATE_HZ = 250
CLASSES = (None, *WAVES)
_WIDTHS = (3, 4, 6, 8, 8, 8)
STRIDE = 2 ** len(_WIDTHS)
"""Lengths are multiples of it."""
_BASELINE, _DETAIL, _LEVEL = (round(seconds * RATE_HZ) | 1 for seconds in (0.9, 0.2, 6.0))
_KERNEL = 5


def features(signal: Array) -> Tensor:
    """Each lead without its baseline, and its slope, in units of its own local size. So gain changes nothing."""
    centred = signal - _smooth(_smooth(signal, _BASELINE), _BASELINE)
    power = _smooth((signal - _smooth(signal, _DETAIL)) ** 2, _LEVEL).clip(0)
    floor = 1e-3 * np.sqrt(power.mean(axis=1, keepdims=True)) + 1e-30  # a flat stretch is not blown up
    scaled = torch.from_numpy((centred / np.maximum(np.sqrt(power), floor)).astype(np.float32))
    return torch.stack([scaled, 2 * scaled.diff(prepend=scaled[:, :1])], dim=-1)


def _smooth(signal: Array, samples: int) -> Array:
    return np.asarray(uniform_filter1d(signal, samples, axis=1))


class Network(nn.Module):
    """Tensors are images with a row for each lead, since convolutions on a CPU are quickest with channels last."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        widths = [width * each // _WIDTHS[0] for each in _WIDTHS]
        self.down = nn.ModuleList(
            _layer(above, own, stride=2) for above, own in zip([2, *widths], widths, strict=False)
        )
        self.encode = nn.ModuleList(_Block(own) for own in widths)
        self.up = nn.ModuleList(nn.Conv2d(below, own, 1) for own, below in itertools.pairwise(widths))
        self.decode = nn.ModuleList(_Block(own) for own in widths[:-1])
        self.head = nn.Conv2d(widths[0], 2 * len(CLASSES), (1, 3), padding=(0, 1))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, inputs: Tensor, pooling: Tensor) -> Tensor:
        """Logits by lead, sample and class. `pooling` has a row for each record, which marks its leads."""
        compressed = inputs.sign() * inputs.abs().log1p()  # a P wave is a tenth of a QRS complex, and matters as much
        state, skips = compressed[None].permute(0, 3, 1, 2), []
        for down, encode in zip(self.down, self.encode, strict=True):
            skips.append(state := encode(down(state), pooling))
        for up, decode, skip in zip(self.up[::-1], self.decode[::-1], skips[-2::-1], strict=True):
            state = decode(skip + functional.interpolate(up(state), scale_factor=(1, 2)), pooling)
        return self.head(state).permute(0, 2, 3, 1).reshape(*inputs.shape[:2], len(CLASSES))  # type: ignore[no-any-return]


def loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy. Where nobody marked the signal, a sample's targets are all zero, so it does not count."""
    return -(targets * logits.log_softmax(-1)).sum() / targets.sum().clamp(min=1)


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.shared, self.own = _layer(width, width, kernel=1), _layer(width, width)

    def forward(self, state: Tensor, pooling: Tensor) -> Tensor:
        told = state + _mix(pooling.T, self.shared(_mix(pooling / pooling.sum(1, keepdim=True), state)))
        return state + self.own(told)  # type: ignore[no-any-return]


def _mix(weights: Tensor, state: Tensor) -> Tensor:
    """Weighted sums of the rows, without leaving the channels-last layout."""
    rows = state[0].permute(1, 2, 0)
    return (weights @ rows.flatten(1)).view(1, -1, *rows.shape[1:]).permute(0, 3, 1, 2)


def _layer(inputs: int, outputs: int, kernel: int = _KERNEL, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
