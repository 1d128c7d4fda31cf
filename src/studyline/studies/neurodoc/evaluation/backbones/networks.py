"""Two small networks, trained from scratch. Their kernels are set in seconds, so they suit any sampling rate."""

from typing import Annotated

import torch
from pydantic import Field, PositiveInt, validate_call
from scipy.fft import next_fast_len
from torch import nn

from studyline.studies.neurodoc.data.windows import Layout
from studyline.studies.neurodoc.evaluation.backbones.contract import UnsuitableError

Share = Annotated[float, Field(ge=0, lt=1)]


class Temporal(nn.Conv1d):
    """A filter in time for each `shared` rows, which keeps their length. By FFT, it is far faster on a CPU."""

    def __init__(self, filters: int, length: int, shared: int = 1) -> None:
        super().__init__(1, filters, length | 1, bias=False)
        self.shared = shared

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        kernels = self.weight[:, 0].flip(-1).repeat_interleave(self.shared, dim=0)
        samples, delay = rows.shape[-1], kernels.shape[-1] // 2
        size = next_fast_len(samples + 2 * delay, real=True)
        filtered: torch.Tensor = torch.fft.irfft(torch.fft.rfft(rows, size) * torch.fft.rfft(kernels, size), size)
        return filtered[..., delay : delay + samples].contiguous()


class SpatioTemporal(nn.Module):
    """`depth` spatial filters for each temporal one.

    Both are linear, so their order does not matter. Filtering in space first spares filtering every channel in time.
    """

    def __init__(self, channels: int, filters: int, depth: int, length: int) -> None:
        super().__init__()
        self.spatial = nn.Conv1d(channels, filters * depth, 1, bias=False)
        self.temporal = Temporal(filters, length, depth)

    def forward(self, eeg: torch.Tensor) -> torch.Tensor:
        return self.temporal.forward(self.spatial.weight[..., 0].renorm(2, 0, 1) @ eeg)


class EEGNet(nn.Sequential):
    """EEGNet-8,2 by default (Lawhern and others, 2018), without the normalisation between its first two filters."""

    @validate_call
    def __init__(self, layout: Layout, filters: PositiveInt = 8, depth: PositiveInt = 2, dropout: Share = 0.25) -> None:
        width, first_pool = filters * depth, max(1, round(layout.sampling_rate / 32))
        super().__init__(
            SpatioTemporal(len(layout.channels), filters, depth, round(layout.sampling_rate / 2)),
            nn.BatchNorm1d(width),
            nn.ELU(),
            nn.AvgPool1d(first_pool, ceil_mode=True),
            nn.Dropout(dropout),
            Temporal(width, 17),
            nn.Conv1d(width, width, 1, bias=False),
            nn.BatchNorm1d(width),
            nn.ELU(),
            nn.AvgPool1d(8, ceil_mode=True),
            nn.Dropout(dropout),
            nn.Flatten(),
        )


class Transformer(nn.Module):
    """Attention over patches of time, which a convolutional stem turns into tokens. Its features are their mean."""

    _PATCH_SECONDS, _MOST_TOKENS, _HEADS = 0.125, 16, 4

    @validate_call
    def __init__(self, layout: Layout, width: PositiveInt = 32, layers: PositiveInt = 2, dropout: Share = 0.1) -> None:
        super().__init__()
        if width % self._HEADS:
            raise UnsuitableError(f"its width is not a multiple of its {self._HEADS} heads")
        patch = max(round(self._PATCH_SECONDS * layout.sampling_rate), -(-layout.samples // self._MOST_TOKENS))
        self.stem = nn.Sequential(
            SpatioTemporal(len(layout.channels), width // 2, 1, round(layout.sampling_rate / 4)),
            nn.BatchNorm1d(width // 2),
        )
        self.pool = nn.AvgPool1d(patch, ceil_mode=True)
        self.embedding = nn.Linear(width, width)
        self.positions = nn.Parameter(0.1 * torch.randn(-(-layout.samples // patch), width))
        layer = nn.TransformerEncoderLayer(width, self._HEADS, 2 * width, dropout, batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(layer, layers, nn.LayerNorm(width), enable_nested_tensor=False)

    def forward(self, eeg: torch.Tensor) -> torch.Tensor:
        sources = self.stem(eeg)
        # A patch's mean carries evoked waves, and its log power carries rhythms.
        patches = torch.cat([self.pool(sources), (self.pool(sources.square()) + 1e-4).log()], dim=1)
        tokens: torch.Tensor = self.encoder(self.embedding(patches.transpose(1, 2)) + self.positions)
        return tokens.mean(dim=1)
