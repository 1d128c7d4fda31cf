"""The `control` section in numbers: which channels are tracked, and the actuators' limits."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from studyline.errors import InputError, suggestion
from studyline.evidence.splits import PARTS
from studyline.sources.shots import Values
from studyline.studies.tokamak.data.discharges import Discharges
from studyline.studies.tokamak.method.scales import Scales
from studyline.studies.tokamak.settings import Control, Limit


@dataclass(frozen=True)
class Task:
    control: Control
    channels: list[int]
    """The target's, in the state."""
    low: Values
    high: Values
    rate: Values
    """The greatest change in a step."""

    @classmethod
    def of(cls, discharges: Discharges, control: Control) -> Self:
        layout, rows = discharges.layout, discharges.rows("training")
        names, faults = list(map(str, layout.actuators)), []
        if not (channels := layout.of(control.target)):
            known = dict.fromkeys(channel.signal for channel in layout.state)
            faults.append(f"control.target: the state has no '{control.target}'. {suggestion(control.target, known)}")
        elif not np.ptp(discharges.state[rows][:, channels], axis=0).any():
            faults.append(f"control.target: '{control.target}' never varies in the training shots. Choose another.")
        faults += [
            f"control.limits: there is no actuator '{name}'. {suggestion(name, names)}"
            for name in control.limits
            if name not in names
        ]
        if (most := min(discharges.shots(part)["length"].sort()[-2] for part in PARTS) - 2) < control.lead_in:
            faults.append(f"control.lead_in: too few shots last longer. Set it to {most} or less.")
        changes = np.abs(discharges.moves("training"))
        found = []
        for name, logged, moved in zip(names, discharges.actuators[rows].T, changes.T, strict=True):
            limit = control.limits.get(name, Limit())
            low, high = (
                logged.min() if limit.low is None else limit.low,
                logged.max() if limit.high is None else limit.high,
            )
            found.append((low, high, limit.rate * layout.step if limit.rate else moved.max() or high - low))
            if low >= high:
                faults.append(
                    f"control.limits.{name}: expected `low` to be under `high`, and they are {low:g}, {high:g}."
                )
        if faults:
            raise InputError(*faults)
        return cls(control, channels, *np.array(found).T)

    def scores(self, scales: Scales) -> list[int]:
        """The target's, among the state's."""
        return np.flatnonzero(scales.decoding[:, self.channels].any(1)).tolist()

    def beyond_the_logs(self, discharges: Discharges) -> list[str]:
        """The actuators that may go where the model has seen nothing."""
        logged = discharges.actuators[discharges.rows("training")]
        slack = 0.05 * np.ptp(logged, axis=0)
        beyond = (self.low < logged.min(0) - slack) | (self.high > logged.max(0) + slack)
        return [str(name) for name, is_beyond in zip(discharges.layout.actuators, beyond, strict=True) if is_beyond]
