"""A simulator as a controller meets it: each shot has a hidden regime, and the diagnostics are imperfect."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from studyline.sources.shots import Values
from studyline.studies.tokamak.data.discharges import interpolation
from studyline.studies.tokamak.data.simulator import TRANSPORT, Simulator
from studyline.studies.tokamak.data.torax import TORAX
from studyline.studies.tokamak.settings import Simulated

SIMULATORS: dict[str, Simulator] = {"transport": TRANSPORT, "torax": TORAX}
_SETTLING = 10
_REGIME, _NOISE, _CALIBRATION = range(3)


def regimes(source: Simulated, shots: Sequence[int]) -> tuple[Values, Values]:
    """Each shot's level of transport, and its actuators' efficiencies. Its number alone fixes them."""
    count = len(SIMULATORS[source.simulator].actuators)
    draws = np.array([np.random.default_rng([_REGIME, shot]).uniform(-1, 1, 1 + count) for shot in shots])
    return source.transport ** draws[:, 0], source.efficiency ** draws[:, 1:]


def channel_radii(source: Simulated) -> Values:
    return np.linspace(0.1, 0.8, source.gap.channels).round(3)


class Machine:
    """Several shots side by side. A shot's noise depends only on its number and on `repeat`."""

    profiles: Values
    """The truth, as shots × profiles × radii."""

    def __init__(self, source: Simulated, shots: Sequence[int], first_commands: Values, repeat: int = 0) -> None:
        self._simulator, self._gap = SIMULATORS[source.simulator], source.gap
        self._transport, self._efficiency = regimes(source, shots)
        self._advance = self._simulator.start(len(shots))
        self._rngs = [np.random.default_rng([_NOISE, shot, repeat]) for shot in shots]
        self._reading = interpolation(self._simulator.radii, channel_radii(source))
        self._size = len(self._simulator.measured) * source.gap.channels
        fixed = source.gap.calibration * np.random.default_rng(_CALIBRATION).standard_normal(self._size)
        self._gain = 1 + fixed + source.gap.drift * self._normal()
        self._in_transit: deque[Values] = deque(maxlen=source.gap.delay + 1)
        for _ in range(_SETTLING):
            self.command(first_commands)

    def command(self, actuators: Values) -> None:
        self.profiles = self._advance(actuators * self._efficiency, self._transport)
        measured = [self._simulator.profiles.index(name) for name in self._simulator.measured]
        self._in_transit.append((self.profiles[:, measured] @ self._reading).reshape(len(actuators), -1))

    def signals(self) -> Values:
        """What arrives in this step, with NaN for what does not."""
        values = self._in_transit[0] * (self._gain + self._gap.noise * self._normal())
        return np.where(np.array([rng.random(self._size) for rng in self._rngs]) < self._gap.dropouts, np.nan, values)

    def _normal(self) -> Values:
        return np.array([rng.standard_normal(self._size) for rng in self._rngs])
