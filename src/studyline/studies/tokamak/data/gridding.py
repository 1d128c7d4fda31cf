"""From signals at their own times to the control period's grid. Only the offline ones are interpolated."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from studyline.errors import InputError, listing
from studyline.progress import Say
from studyline.sources.shots import Channel, Shot, Values
from studyline.studies.tokamak.data.discharges import Layout
from studyline.studies.tokamak.settings import Signals

MOST_STEPS = 100_000
_LONGEST_GAP = 3.5  # times a signal's usual spacing
_ROUNDING = 0.02  # of a step, since times are often stored in single precision
_FAR_OFF, _OTHER_UNIT = 10, 100


def layout_of(shots: Mapping[str, Shot], signals: Signals, warn: Say) -> Layout:
    """Of a profile, the channels that at least half of its shots have."""
    counts = Counter(channel for shot in shots.values() for channel in shot)

    def of_signal(name: str) -> list[Channel]:
        own = sorted((each for each in counts if each.signal == name), key=lambda channel: channel.position or 0)
        usual = max(counts[each] for each in own) / 2
        if rare := [each for each in own if counts[each] < usual]:
            warn(f"Most shots lack {listing(rare)}, which were left out.")
        places = [each.position or 0 for each in own]
        if len(own) > 3 and places[-1] - places[-2] > _FAR_OFF * (places[-2] - places[0]):
            raise InputError(f"shots: '{own[-1]}' lies far from the other radii of '{name}'. List it as a signal too.")
        return [each for each in own if each not in rare]

    def channels(names: Iterable[str]) -> tuple[Channel, ...]:
        return tuple(channel for name in names for channel in of_signal(name))

    state, actuators = channels(signals.state), channels(signals.actuators)
    if not (times := [each for shot in shots.values() if len(each := _present(shot, state[0])[0]) > 1]):
        raise InputError(f"shots: '{state[0]}' has one time in each shot. Expected a row for each time.")
    for channel in actuators:
        ends = [own[-1] for shot in shots.values() if len(own := _present(shot, channel)[0])]
        reach = np.median(ends or [np.nan]) / np.median([each[-1] for each in times])
        if reach > _OTHER_UNIT:
            raise InputError(
                f"shots: '{channel}' lasts {reach:,.0f} times as long as '{state[0]}'. Use one unit of time."
            )
        if reach < 1 / 2:
            warn(
                f"The record of {channel} ends early in most shots, and its last value is held. Check its unit of time."
            )
    step = signals.step or float(f"{np.median([spacing(each) for each in times]):.5g}")
    measures = signals.realtime or {name: name for name in signals.state}
    return Layout(state, actuators, channels(signals.replayed), channels(signals.realtime) or state, measures, step)


def spacing(times: Values) -> float:
    """The mean of the usual gaps, in which the times' rounding cancels."""
    gaps = np.diff(times)
    usual = np.quantile(gaps, 0.5, method="lower")
    return float(gaps[np.abs(gaps - usual) < usual / 4].mean())


def grid_over(shot: Shot, channels: Sequence[Channel], step: float, *, of_any: bool = False) -> Values:
    """The times at which all of these channels, or any of them, have begun and not yet ended."""
    times = [each for channel in channels if len(each := _present(shot, channel)[0])]
    if len(times) < (1 if of_any else len(channels)):
        return np.zeros(0)
    firsts, lasts = sorted(each[0] for each in times), sorted(each[-1] for each in times)
    first, last = (firsts[0], lasts[-1]) if of_any else (firsts[-1], lasts[0])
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
        if not (len(times) and len(grid)):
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
