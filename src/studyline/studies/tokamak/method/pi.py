"""The classical baseline: multivariable PI with feedforward and anti-windup, identified from the same logs."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge

from studyline.sources.shots import Values
from studyline.studies.tokamak.data.discharges import Discharges
from studyline.studies.tokamak.method.runtime import Arrays
from studyline.studies.tokamak.method.scales import Scales
from studyline.studies.tokamak.method.task import Task


class Gains(NamedTuple):
    proportional: float
    integral: float
    feedforward: float
    damping: float
    """Of the decoupler's weak directions, as a share of the strongest."""
    smoothing: float
    """The share of each new estimate that the filtered one takes up."""


LOWEST, HIGHEST = Gains(0.1, 0.005, 0.05, 0.003, 0.2), Gains(10, 1, 2, 1, 1)


@dataclass(frozen=True)
class Identified:
    """A calibration from real-time signals to the profile, and the profile's steady response to each actuator."""

    task: Task
    scales: Scales
    calibration: Values
    offset: Values
    response: Values

    @classmethod
    def of(cls, discharges: Discharges, scales: Scales, task: Task) -> Self:
        rows, shots = discharges.rows("training"), discharges.shots("training")
        shot = np.repeat(np.arange(shots.height), shots["length"])
        signals = pl.DataFrame(scales.realtime(discharges.realtime[rows])).fill_nan(None)
        held = signals.select(pl.all().forward_fill().over(pl.Series(shot)).fill_null(0)).to_numpy()
        calibration = Ridge().fit(held, discharges.state[rows][:, task.channels])
        # A linear model of each shot's departures from its own mean, which its regime would otherwise confound.
        both = pl.DataFrame(
            np.hstack([scales.scores(discharges.state[rows]), scales.actuators(discharges.actuators[rows])])
        )
        departures = both.select(pl.all() - pl.all().mean().over(pl.Series(shot))).to_numpy()
        count, goes_on = len(scales.decoding), np.flatnonzero(np.diff(shot) == 0)
        linear = Ridge().fit(departures[goes_on], departures[goes_on + 1, :count]).coef_.reshape(count, -1)
        steady = np.zeros((count, len(task.low)))
        for _ in range(task.control.hold):
            steady = linear[:, :count] @ steady + linear[:, count:]
        coefficients = calibration.coef_.reshape(len(task.channels), -1)
        return cls(task, scales, coefficients.T, calibration.intercept_, scales.decoding[:, task.channels].T @ steady)


class PI:
    def __init__(self, plant: Identified, gains: Gains) -> None:
        self.plant, self.gains = plant, gains
        normal = plant.response.T @ plant.response
        damped = normal + gains.damping**2 * np.linalg.norm(normal, 2) * np.eye(len(normal))
        self.decoupler = np.linalg.solve(damped, plant.response.T).T * plant.scales.actuators.size

    def step(
        self, memory: Arrays | None, signals: Values, applied: Values, target: Any = None, replayed: Any = ()
    ) -> tuple[Values, Arrays]:
        plant, gains, task = self.plant, self.gains, self.plant.task
        held = np.where(np.isfinite(signals), plant.scales.realtime(signals), memory["held"] if memory else 0)
        estimate = held @ plant.calibration + plant.offset
        if memory:
            estimate = memory["estimate"] + gains.smoothing * (estimate - memory["estimate"])
        kept = {"held": held, "estimate": estimate, "integral": applied, "target": estimate}
        if target is None:
            return applied, kept
        memory, error = memory or kept, (target - estimate) @ self.decoupler
        ahead = gains.feedforward * (target - memory["target"]) @ self.decoupler
        integral = np.clip(memory["integral"] + ahead, task.low, task.high)
        wanted = integral + gains.proportional * error
        command = np.clip(np.clip(wanted, applied - task.rate, applied + task.rate), task.low, task.high)
        winding_up = (wanted - command) * error > 0
        return command, kept | {"integral": integral + gains.integral * error * ~winding_up, "target": target}
