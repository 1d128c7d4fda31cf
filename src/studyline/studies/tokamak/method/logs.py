"""Stretches of logged shots, in the networks' units."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import torch
from torch import Tensor

from studyline.studies.tokamak.data.discharges import Discharges
from studyline.studies.tokamak.method.scales import Scales


class Stretch(NamedTuple):
    """Each is steps × shots × channels. Past a shot's end, its last step is repeated."""

    state: Tensor
    applied: Tensor
    """The commands that led to the state."""
    commands: Tensor
    replayed: Tensor
    realtime: Tensor
    real: Tensor
    """Steps × shots: whether the shot still lasts."""

    @property
    def known(self) -> Tensor:
        """What a controller has besides its diagnostics."""
        return torch.cat([self.applied, self.replayed], -1)


class Logs:
    def __init__(self, discharges: Discharges, scales: Scales, *parts: str, device: str = "cpu") -> None:
        self.discharges, self.scales, self.device = discharges, scales, device
        self._choose(discharges.shots(*parts))
        scaled = (getattr(scales, role)(getattr(discharges, role)) for role in ("actuators", "replayed", "realtime"))
        self.state, self.actuators, self.replayed, self.realtime = (
            torch.from_numpy(each.astype(np.float32)).to(device) for each in (scales.scores(discharges.state), *scaled)
        )

    def among(self, *parts: str, least: int = 0) -> Self:
        """The shots of other parts that have so many steps. The scaled values are shared."""
        other = copy(self)
        other._choose(self.discharges.shots(*parts).filter(pl.col("length") >= least))
        return other

    def _choose(self, shots: pl.DataFrame) -> None:
        self.shots = shots
        self.first, self.lengths = (torch.tensor(shots[name].to_list()) for name in ("first", "length"))

    def stretch(self, shots: Tensor, starts: Tensor | int, steps: int) -> Stretch:
        first, last = self.first[shots], self.first[shots] + self.lengths[shots] - 1
        wanted = first + starts + torch.arange(steps)[:, None]
        rows, before = wanted.minimum(last), (wanted - 1).clamp(first, last)
        arrays = (
            self.state[rows],
            self.actuators[before],
            self.actuators[rows],
            self.replayed[rows],
            self.realtime[rows],
        )
        return Stretch(*arrays, (wanted <= last).to(self.device))

    def whole(self, most: int) -> Stretch:
        """The first few shots, from their starts."""
        shots = torch.arange(min(most, len(self.first)))
        return self.stretch(shots, 0, int(self.lengths[shots].max()))

    def some(self, count: int, longer_than: int = 0) -> Tensor:
        return torch.multinomial(self.lengths.float() * (self.lengths > longer_than), count, replacement=True)

    def draw(self, shots: Tensor, steps: int) -> Stretch:
        steps = min(steps, int(self.lengths.max()))
        room = (self.lengths[shots] - steps).clamp(min=0) + 1
        return self.stretch(shots, (torch.rand(len(shots)) * room).long(), steps)

    def moments(self, shots: Tensor, count: int) -> Tensor:
        """Count × shots × scores: states that each shot had at random times."""
        return self.state[self.first[shots] + (torch.rand(count, len(shots)) * self.lengths[shots]).long()]
