"""Shots as they are stored: a row for each control step, in the files' units."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from safetensors.numpy import load_file, save_file

from studyline.evidence.rules import Rule, Suite
from studyline.evidence.splits import Rows
from studyline.sources.shots import Channel, Values
from studyline.stored import load_json, save_json

ROLES = ("state", "actuators", "replayed", "realtime")


def interpolation(radii: ArrayLike, wanted: ArrayLike) -> Values:
    """The matrix that takes a profile from its radii to the wanted ones."""
    known = np.asarray(radii, float)
    return np.array([np.interp(np.asarray(wanted, float), known, row) for row in np.eye(len(known))])


@dataclass(frozen=True)
class Layout:
    """The channels of each role."""

    state: tuple[Channel, ...]
    actuators: tuple[Channel, ...]
    replayed: tuple[Channel, ...]
    realtime: tuple[Channel, ...]
    measures: dict[str, str]
    """The signal of the state that each real-time one measures."""
    step: float

    @property
    def has_realtime(self) -> bool:
        return self.realtime != self.state

    def of(self, signal: str) -> list[int]:
        """Its places in the state."""
        return [place for place, channel in enumerate(self.state) if channel.signal == signal]

    def ideal_reading(self) -> Values:
        """State × real-time channels: what diagnostics without any fault would show."""
        matrix = np.zeros((len(self.state), len(self.realtime)))
        for column, channel in enumerate(self.realtime):
            places = self.of(self.measures[channel.signal])
            radii = [self.state[each].position or 0 for each in places]
            matrix[places, column] = interpolation(radii, channel.position or 0)
        return matrix


@dataclass(frozen=True)
class Discharges:
    layout: Layout
    table: pl.DataFrame
    """Each shot's `name`, `part`, `length` and `start` time."""
    state: Values
    actuators: Values
    """What was commanded from this step to the next."""
    replayed: Values
    realtime: Values
    """NaN where nothing arrived."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        layout, table = load_json(folder / "layout.json", Layout), pl.read_parquet(folder / "shots.parquet")
        return cls(layout, table, **load_file(folder / "steps.safetensors"))

    def save(self, folder: Path) -> None:
        save_json(folder / "layout.json", self.layout)
        self.table.write_parquet(folder / "shots.parquet")
        save_file({role: np.ascontiguousarray(getattr(self, role)) for role in ROLES}, folder / "steps.safetensors")

    def shots(self, *parts: str) -> pl.DataFrame:
        """With the `first` row of each."""
        located = self.table.with_columns(first=pl.col("length").cum_sum() - pl.col("length"))
        return located.filter(pl.col("part").is_in(parts))

    def rows(self, *parts: str) -> Rows:
        return np.flatnonzero(np.repeat(self.table["part"].is_in(parts).to_numpy(), self.table["length"]))

    def moves(self, part: str) -> Values:
        """The commands' changes from step to step, within shots."""
        later = np.setdiff1d(self.rows(part), self.shots(part)["first"])
        return np.asarray(self.actuators[later] - self.actuators[later - 1])


def suite(discharges: Discharges) -> list[Suite]:
    layout, rows = discharges.layout, discharges.rows("training")
    moves = (discharges.moves("training") != 0).sum(0)
    actuators = pl.DataFrame({"name": map(str, layout.actuators), "moves": moves})
    moving = Rule("moves", "actuators that vary within shots", "Its effect cannot be learnt. Remove it.", low=1)

    arrived, ideal = np.isfinite(discharges.realtime[rows]), discharges.state[rows] @ layout.ideal_reading()
    sizes = {"own": discharges.realtime[rows], "offline": ideal}
    signals = pl.DataFrame(
        {"name": map(str, layout.realtime), "signal": [each.signal for each in layout.realtime]}
        | {"arrived": arrived.mean(0), "outside": [_outside(layout, each) for each in layout.realtime]}
        | {name: np.abs(each).sum(0, where=arrived) for name, each in sizes.items()}
    ).with_columns(ratio=(pl.col("own").sum() / pl.col("offline").sum()).over("signal").fill_nan(1).clip(0, 1e30))
    rules = [
        Rule("arrived", "values in a tenth of the steps", "Remove the channel, or lengthen `step`.", low=0.1),
        Rule("arrived", "values in most steps", "The last one is held meanwhile.", low=0.5, blocking=False),
        Rule("outside", "real-time channels among the offline radii", "Name each channel by its radius.", high=0.25),
        Rule("ratio", "real-time signals in their offline signal's unit", "Convert one of them.", low=1 / 4, high=4),
    ]
    return [Suite("The shots", *each).naming(pl.col("name")) for each in ((actuators, [moving]), (signals, rules))]


def _outside(layout: Layout, channel: Channel) -> float:
    """How far it lies past the profile that it measures, as a share of that one's span."""
    radii = [layout.state[each].position or 0 for each in layout.of(layout.measures[channel.signal])]
    if channel.position is None or len(radii) < 2:
        return 0.0
    return max(0, radii[0] - channel.position, channel.position - radii[-1]) / (radii[-1] - radii[0])
