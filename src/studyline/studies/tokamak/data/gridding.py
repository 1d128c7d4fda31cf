"""From signals at their own times to the control period's grid. Only the offline ones are interpolated."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from studyline.errors import InputError
from studyline.sources.shots import Channel, Shot, Values
from studyline.studies.tokamak.data.discharges import Layout
from studyline.studies.tokamak.settings import Signals

MOST_STEPS = 100_000
_LONGEST_GAP = 3.5  # times a signal's usual spacing
_ROUNDING = 1e-3  # of a step


def layout_of(shots: Mapping[str, Shot], signals: Signals) -> Layout:
    known = {channel for shot in shots.values() for channel in shot}

    def channels(names: Iterable[str]) -> tuple[Channel, ...]:
        own = ([each for each in known if each.signal == name] for name in names)
        return tuple(channel for each in own for channel in sorted(each, key=lambda channel: channel.position or 0))

    state = channels(signals.state)
    spacings = np.concatenate([np.diff(_present(shot, state[0])[0]) for shot in shots.values()])
    if not len(spacings):
        raise InputError(f"shots: '{state[0]}' has one time in each shot. Expected a row for each time.")
    return Layout(
        state,
        channels(signals.actuators),
        channels(signals.replayed),
        channels(signals.realtime) or state,
        signals.realtime or {name: name for name in signals.state},
        signals.step or float(f"{np.median(spacings):.6g}"),
    )


def grid_over(shot: Shot, channels: Sequence[Channel], step: float) -> Values:
    """The times at which all of these channels have begun, and none has ended."""
    times = [_present(shot, channel)[0] for channel in channels]
    if not all(map(len, times)):
        return np.zeros(0)
    first, last = max(each[0] for each in times), min(each[-1] for each in times)
    if (steps := (last - first) / step + _ROUNDING) > MOST_STEPS:
        raise InputError(f"shots.step: a shot would have more than {MOST_STEPS:,} steps. Give it in the files' unit.")
    return np.asarray(first + step * np.arange(np.floor(steps) + 1))


def offline(shot: Shot, channels: Sequence[Channel], grid: Values, step: float) -> Values:
    """NaN within a gap that is too long to bridge."""

    def one(times: Values, values: Values) -> Values:
        if len(times) < 2:
            return np.full(len(grid), np.nan)
        before, after = _latest(times, grid, step).clip(0), np.searchsorted(times, grid - _ROUNDING * step)
        bridged = times[after.clip(max=len(times) - 1)] - times[before] < _LONGEST_GAP * np.median(np.diff(times))
        return np.where(bridged, np.interp(grid, times, values), np.nan)

    return _stacked([one(*_present(shot, channel)) for channel in channels], grid)


def commanded(shot: Shot, channels: Sequence[Channel], grid: Values, step: float) -> Values:
    """Each step's mean, so that a modulated beam counts as its average. A value holds until the next."""

    def one(times: Values, values: Values) -> Values:
        if not len(times):
            return np.full(len(grid), np.nan)
        now, last = _latest(times, grid, step), _latest(times, grid + step * (1 - 2 * _ROUNDING), step)
        ends = np.r_[times, max(times[-1], grid[-1]) + step]
        integral = np.r_[0, (values * np.diff(ends)).cumsum()]
        mean = (np.interp(grid + step, ends, integral) - np.interp(grid, ends, integral)) / step
        return np.where(now < 0, np.nan, np.where(now == last, values[now], mean))

    return _stacked([one(*_present(shot, channel)) for channel in channels], grid)


def arrived(shot: Shot, channels: Sequence[Channel], grid: Values, step: float, *, held: bool = False) -> Values:
    """The newest value since the step before, or NaN. If `held`, the newest of any age."""

    def one(times: Values, values: Values) -> Values:
        now = _latest(times, grid, step)
        fresh = now >= 0 if held else now > _latest(times, grid - step, step)
        return np.where(fresh, np.r_[values, np.nan][now], np.nan)

    return _stacked([one(*_present(shot, channel)) for channel in channels], grid)


def longest_whole(values: Values) -> slice:
    """The longest run of rows that lack nothing."""
    edges = np.flatnonzero(np.diff(np.r_[False, np.isfinite(values).all(1), False])).reshape(-1, 2)
    return slice(*edges[np.argmax(edges[:, 1] - edges[:, 0])]) if len(edges) else slice(0)


def _present(shot: Shot, channel: Channel) -> tuple[Values, Values]:
    times, values = shot.get(channel, (np.zeros(0), np.zeros(0)))
    return times[np.isfinite(values)], values[np.isfinite(values)]


def _latest(times: Values, grid: Values, step: float) -> np.ndarray:
    return np.searchsorted(times, grid + _ROUNDING * step) - 1


def _stacked(columns: list[Values], grid: Values) -> Values:
    return np.array(columns).reshape(len(columns), len(grid)).T
