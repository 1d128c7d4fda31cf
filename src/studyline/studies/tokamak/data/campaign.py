"""A simulated campaign: shots run by random ramps or a noisy PI controller, and logged as a long table."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter1d

from studyline.exports import write_table
from studyline.sources.shots import Channel, Values
from studyline.studies.tokamak.data.machine import SIMULATORS, Machine, channel_radii
from studyline.studies.tokamak.settings import Signals, Simulated

FIRST_SHOT = 1001
_RATE, _DITHER, _HOLDS = 0.15, 0.03, (4, 35)  # the first two are shares of an actuator's range
_PI_EVERY, _PROPORTIONAL, _INTEGRAL = 3, 0.5, 0.1


def signals_of(source: Simulated) -> Signals:
    simulator = SIMULATORS[source.simulator]
    realtime = {f"{name}_rt": name for name in simulator.measured}
    return Signals(state=simulator.profiles, actuators=tuple(simulator.actuators), realtime=realtime)


def write_campaign(file: Path, source: Simulated) -> None:
    """As Parquet or CSV, by the suffix."""
    simulator, gap, shots = SIMULATORS[source.simulator], source.gap, FIRST_SHOT + np.arange(source.simulated)
    truth, commands, realtime = _run(source, shots.tolist())
    fits = truth * (1 + gap.fit_noise * np.random.default_rng(0).standard_normal(truth.shape))
    if gap.smoothing:
        fits = gaussian_filter1d(fits, gap.smoothing, axis=1, mode="nearest")
    channels = [Channel(name, radius) for name in simulator.profiles for radius in simulator.radii]
    channels += map(Channel, simulator.actuators)
    channels += [Channel(name, radius) for name in signals_of(source).realtime for radius in channel_radii(source)]
    values = np.concatenate([fits, commands, realtime], -1).reshape(-1, len(channels))
    times = (simulator.step * np.arange(source.steps)).round(6)
    table = pl.DataFrame({"shot": shots.repeat(source.steps), "time": np.tile(times, len(shots))}).hstack(
        pl.DataFrame(values, list(map(str, channels)), orient="row").fill_nan(None)
    )
    write_table(table, file)


def _run(source: Simulated, shots: list[int]) -> tuple[Values, Values, Values]:
    """The true profiles, the commands and the real-time signals, each as shots × steps × channels."""
    low, high = np.array(list(SIMULATORS[source.simulator].actuators.values())).T
    plans = np.array([_levels(shot, source.steps, len(low)) for shot in shots])
    now, has_pi = plans[:, 0].clip(0, 1), np.array(shots) % _PI_EVERY == 0
    machine = Machine(source, shots, low + (high - low) * now)
    log: list[tuple[Values, Values, Values]] = []
    core = usual = machine.profiles[:, 0, 0]
    integral = now[:, 0]
    for wanted in plans.swapaxes(0, 1).copy():
        signals = machine.signals()
        core = np.where(np.isnan(signals[:, 0]), core, signals[:, 0])
        error = 0.6 + 0.8 * wanted[:, 0] - core / usual
        integral = (integral + _INTEGRAL * error).clip(0, 1)
        wanted[has_pi, 0] = (integral + _PROPORTIONAL * error)[has_pi]
        now = wanted.clip(now - _RATE, now + _RATE).clip(0, 1) if log else now
        log.append((machine.profiles.reshape(len(shots), -1), low + (high - low) * now, signals))
        machine.command(log[-1][1])
    truth, commands, realtime = (np.stack(each, 1) for each in zip(*log, strict=True))
    return truth, commands, realtime


def _levels(shot: int, steps: int, count: int) -> Values:
    """From 0 to 1. Each actuator holds random levels for random times."""
    rng = np.random.default_rng(shot)
    held = [rng.random(steps).repeat(rng.integers(*_HOLDS, steps))[:steps] for _ in range(count)]
    return np.column_stack(held) + _DITHER * rng.standard_normal((steps, count))
