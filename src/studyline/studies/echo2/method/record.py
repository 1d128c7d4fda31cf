"""What happened when, in a real or a simulated run. Times are seconds from when the workers were ready."""

import math
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from studyline.studies.echo2.settings import Staleness

_HOUR = 3600


@dataclass
class Update:
    """The learner waits from `asked` to `started`, and is busy from then until `ended`."""

    asked: float
    started: float
    ended: float
    staleness: list[int]
    """Of each group."""
    reward: float | None = None
    loss: float = 0
    deviation: float = 0
    """The mean distance of its tokens' ratios from 1."""
    clipped: float = 0
    """The share of its tokens that gave no gradient for that."""
    informative: float = 0
    """The share of its groups whose rewards differ."""
    failures: int = 0
    """Groups on which the reward function failed."""


@dataclass
class Span:
    worker: str
    doing: Literal["active", "generating", "receiving"]
    start: float
    end: float | None = None
    """None while it goes on."""

    def within(self, start: float, end: float) -> float:
        return max(0, min(end, math.inf if self.end is None else self.end) - max(start, self.start))


@dataclass
class Record:
    rollouts_per_step: int
    rollouts_per_job: int
    staleness: Staleness
    snapshot_bytes: int = 0
    updates: list[Update] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    prices: dict[str, float] = field(default_factory=dict)
    """Of each worker for an hour."""
    broadcasts: list[float] = field(default_factory=list)
    """Seconds until the last worker had each snapshot."""
    jobs: dict[str, int] = field(
        default_factory=lambda: dict.fromkeys(("produced", "consumed", "dropped", "queued"), 0)
    )
    notes: list[str] = field(default_factory=list)
    """On workers that were lost, and the like."""

    @property
    def jobs_per_step(self) -> int:
        return self.rollouts_per_step // self.rollouts_per_job

    def cost(self, start: float, end: float, learner_price: float) -> float:
        """A worker is paid while it is active, also when it has nothing to do."""
        hired = sum(self.prices[worker] * seconds for worker, seconds in self.active(start, end).items())
        return (learner_price * (end - start) + hired) / _HOUR

    def active(self, start: float, end: float) -> dict[str, float]:
        """Each worker's seconds."""
        seconds = dict.fromkeys(self.prices, 0.0)
        for span in (each for each in self.spans if each.doing == "active"):
            seconds[span.worker] += span.within(start, end)
        return seconds

    def periods(self) -> list[list[Update]]:
        """The updates from one snapshot to the next, without the first S + 1, which the first snapshot supplies."""
        size, count = self.staleness.period, len(self.updates)
        found = [self.updates[end - size : end] for end in range(count, self.staleness.bound + size, -size)]
        return found[::-1] or [self.updates]

    def steady(self) -> list[Update]:
        return [update for period in self.periods() for update in period]

    def rates(self) -> dict[str, float]:
        """Each worker's rollouts a second while it has a job."""
        times: dict[str, list[float]] = {}
        for span in self.spans:
            if span.doing == "generating" and span.end is not None:
                times.setdefault(span.worker, []).append(span.end - span.start)
        return {worker: self.rollouts_per_job / fmean(own) for worker, own in times.items()}


def busy_seconds(updates: list[Update]) -> float:
    """For one step."""
    return fmean(each.ended - each.started for each in updates)


def step_seconds(updates: list[Update]) -> float:
    return fmean(each.ended - each.asked for each in updates)


def utilisation(updates: list[Update]) -> float:
    return busy_seconds(updates) / step_seconds(updates)
