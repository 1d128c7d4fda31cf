"""From offline profiles to what the real-time diagnostics would have shown, with their delay, bias, noise and gaps."""

from collections import deque
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from studyline.learning.fit import repeatable
from studyline.learning.weights import load_weights, save_weights
from studyline.studies.tokamak.method.fitting import Fitting, bounded, gaussian_loss
from studyline.studies.tokamak.method.logs import Logs, Stretch
from studyline.studies.tokamak.settings import Conversion

_FILE = "converter.safetensors"
_WIDTH, _BATCH, _SEQUENCE, _RATE, _MOST_SHOTS = 32, 64, 24, 0.01, 500


class Converter(nn.Module):
    """A causal map of the last few states to a Gaussian, and a chain of dropouts."""

    ideal: Tensor
    ideal_offset: Tensor
    lasting: Tensor
    """The share of each channel's variance that is one error for a whole shot."""
    dropping: Tensor
    """The chance of a dropout after a value, and after a dropout."""

    def __init__(self, scores: int, channels: int, lags: int) -> None:
        super().__init__()
        self.sizes, self.lags = (scores, channels, lags), lags
        self.linear, self.hidden = nn.Linear(lags * scores, channels), nn.Linear(lags * scores, _WIDTH)
        self.last = nn.Linear(_WIDTH, 2 * channels)
        for weights in (*self.linear.parameters(), *self.last.parameters()):
            nn.init.zeros_(weights)
        shapes = {
            "ideal": (scores, channels),
            "ideal_offset": (channels,),
            "lasting": (channels,),
            "dropping": (2, channels),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))

    @classmethod
    def load(cls, folder: Path, device: str = "cpu") -> Self:
        tensors, sizes = load_weights(folder / _FILE, tuple[int, int, int])
        with torch.random.fork_rng([]):
            converter = cls(*sizes)
        converter.load_state_dict(tensors)
        return converter.requires_grad_(False).to(device)

    def save(self, folder: Path) -> None:
        save_weights(folder / _FILE, self.state_dict(), self.sizes)

    def unconverted(self, state: Tensor) -> Tensor:
        """The offline profiles at the channels' places."""
        return state @ self.ideal + self.ideal_offset

    def forward(self, recent: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log variance, from … × lags × scores with the newest last."""
        flat = recent.flatten(-2)
        bend, raw = self.last(nn.functional.silu(self.hidden(flat))).chunk(2, -1)
        return self.unconverted(recent[..., -1, :]) + self.linear(flat) + bend, bounded(3 * raw - 3)

    def along(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """For steps × shots × scores. Before the first step, the state is taken to have stood still."""
        padded = torch.cat([states[:1].expand(self.lags - 1, -1, -1), states])
        return self.forward(padded.unfold(0, self.lags, 1).mT)


class Diagnostics:
    """The signals of some shots, step by step. Without `converted`, they are the offline profiles as they are."""

    def __init__(self, converter: Converter, first: Tensor, converted: bool) -> None:
        self.converter, self.converted = converter, converted
        self.recent = deque([first] * converter.lags, maxlen=converter.lags)
        self.held = torch.zeros_like(converter.unconverted(first))
        self.bias, self.dropped = torch.randn_like(self.held) * converter.lasting.sqrt(), self.held.bool()

    def read(self, state: Tensor) -> Tensor:
        """Each channel's newest value."""
        converter = self.converter
        if not self.converted:
            return converter.unconverted(state)
        self.recent.append(state)
        mean, log_variance = converter(torch.stack(list(self.recent), -2))
        noise = self.bias + torch.randn_like(mean) * (1 - converter.lasting).sqrt()
        self.dropped = torch.rand_like(mean) < converter.dropping[1].where(self.dropped, converter.dropping[0])
        self.held = self.held.where(self.dropped, mean + noise * torch.exp(log_variance / 2))
        return self.held


def signals_along(converter: Converter, states: Tensor, converted: bool) -> Tensor:
    diagnostics = Diagnostics(converter, states[0], converted)
    return torch.stack([diagnostics.read(state) for state in states])


@torch.no_grad()
def _start_calibrated(converter: Converter, shots: Stretch) -> None:
    """At each channel's best gain and offset, which may lie further off than the optimiser's steps would reach."""
    real = shots.realtime[shots.real].cpu()
    ideal = converter.unconverted(shots.state[shots.real].cpu()).where(real.isfinite(), torch.nan)
    own, other = real - real.nanmean(0), ideal - ideal.nanmean(0)
    gain = ((own * other).nanmean(0) / other.square().nanmean(0)).nan_to_num(0, 0, 0)
    offset = (real.nanmean(0) - gain * ideal.nanmean(0)).nan_to_num()
    converter.linear.weight[:, -len(converter.ideal) :] = ((gain - 1) * converter.ideal).T
    converter.linear.bias[:] = (gain - 1) * converter.ideal_offset + offset


def train_converter(logs: Logs, conversion: Conversion, fitting: Fitting) -> tuple[Converter, list[float]]:
    with repeatable(fitting.seed, fitting.compute):
        converter = Converter(logs.state.shape[1], logs.realtime.shape[1], conversion.lags)
    scales, reading = logs.scales, logs.discharges.layout.ideal_reading()
    converter.ideal = torch.tensor(scales.decoding @ reading / scales.realtime.size).float()
    converter.ideal_offset = torch.tensor(scales.realtime(scales.centre @ reading)).float()
    shots = logs.whole(_MOST_SHOTS)
    _start_calibrated(converter, shots)

    def loss() -> Tensor:
        drawn = logs.draw(logs.some(_BATCH), conversion.lags + _SEQUENCE)
        mean, log_variance = converter.along(drawn.state)
        counted = drawn.realtime.isfinite() & drawn.real[..., None]
        counted[: min(conversion.lags, len(counted) // 2)] = False
        return gaussian_loss(drawn.realtime.nan_to_num() - mean, log_variance, counted)

    losses = fitting("converter", converter, loss, conversion.steps, _RATE)
    mean, log_variance = converter.along(shots.state)
    errors = ((shots.realtime - mean) * torch.exp(-log_variance / 2)).where(shots.real[..., None], torch.nan)
    # A shot's mean error also holds its noise, over the number of its steps.
    by_chance = (1 / errors.isfinite().sum(0).clamp(min=1)).mean(0)
    share = errors.nanmean(0).square().nanmean(0) / errors.square().nanmean((0, 1))
    converter.lasting = (share - by_chance).nan_to_num().clamp(0, 1)
    absent = shots.realtime.isnan()
    counted = shots.real[1:, :, None] & ~absent.all(0)  # a diagnostic that was off for a whole shot is no dropout
    for was_absent in (False, True):
        among = (absent[:-1] == was_absent) & counted
        converter.dropping[int(was_absent)] = (absent[1:] & among).sum((0, 1)) / among.sum((0, 1)).clamp(min=1)
    return converter, losses
