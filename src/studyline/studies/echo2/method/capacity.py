"""How many rollouts a second keep the learner busy, which workers to use, and how long a snapshot takes to them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from studyline.studies.echo2.settings import Links, Staleness

IN_FLIGHT = 32
"""Chunks on one hop that are not yet acknowledged."""


class Candidate(NamedTuple):
    name: str
    price: float
    """For an hour."""
    rate: float
    """Rollouts a second."""


def least_rate(rollouts: int, update_s: float, broadcast_s: float, publish_every: int) -> float:
    """The capacity rule: the rollouts a second with which generation and broadcast hide behind training.

    It is κR / (κ·update − broadcast), and infinite where no pool is enough.
    """
    spare = publish_every * update_s - broadcast_s
    return publish_every * rollouts / spare if spare > 0 else math.inf


def lead_seconds(staleness: Staleness, update_s: float, broadcast_s: float) -> float:
    """From when workers have a snapshot until its first rollouts are needed. The rule assumes that a job fits."""
    return (staleness.bound - staleness.period + 1) * update_s - broadcast_s


def activate(
    candidates: Sequence[Candidate], needed: Callable[[int], float], is_timely: Callable[[Candidate], bool]
) -> list[Candidate]:
    """Those with the cheapest rollouts, until they reach the rate that so many workers need. If they never do, all.

    Those whose jobs would come late are the last resort, the fastest first.
    """
    ranked = sorted(candidates, key=lambda each: (each.price / each.rate if is_timely(each) else math.inf, -each.rate))
    rate = 0.0
    for count, candidate in enumerate(ranked, 1):
        if (rate := rate + candidate.rate) >= needed(count):
            return ranked[:count]
    return ranked


def chain_count(workers: int, links: Links) -> int:
    """As many as the learner's uplink feeds at full speed. In a star, each worker is a chain."""
    if links.broadcast == "star":
        return workers
    fed = links.learner_mbit / links.worker_mbit if links.learner_mbit and links.worker_mbit else 1
    return max(1, min(workers, math.floor(round(fed, 9))))


def bytes_per_second(mbit: float | None) -> float:
    return mbit * 1e6 / 8 if mbit else math.inf


def arrival_time(place: int, size: float, workers: int, links: Links) -> float:
    """When a worker has a whole snapshot of so many bytes. They are dealt to the chains in turn, from place 0."""
    chains, chunk = chain_count(workers, links), links.chunk_kb * 1000
    hop, latency = bytes_per_second(links.worker_mbit), links.latency_ms / 1000
    window = IN_FLIGHT * chunk / (2 * latency) if latency and size > IN_FLIGHT * chunk else math.inf
    first = size / min(hop, window, bytes_per_second(links.learner_mbit) / chains)
    return first + latency + place // chains * (min(size, chunk) / hop + latency)


def arrival_times(size: float, workers: int, links: Links) -> list[float]:
    return [arrival_time(place, size, workers, links) for place in range(workers)]
