"""How many rollouts a second keep the learner busy, which workers to use, and how long a snapshot takes to them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from studyline.studies.echo2.settings import Links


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


def activate(candidates: Sequence[Candidate], needed: Callable[[int], float]) -> list[Candidate]:
    """Those with the cheapest rollouts, until they reach the rate that so many workers need. If they never do, all."""
    ranked, rate = sorted(candidates, key=lambda each: (each.price / each.rate, -each.rate)), 0.0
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


def arrival_times(size: float, workers: int, links: Links) -> list[float]:
    """When each worker has a whole snapshot of so many bytes, as they are dealt to the chains in turn."""
    chains, chunk = chain_count(workers, links), min(size, links.chunk_kb * 1000)
    hop = bytes_per_second(links.worker_mbit)
    first = size / min(hop, bytes_per_second(links.learner_mbit) / chains)
    latency = links.latency_ms / 1000
    return [first + latency + place // chains * (chunk / hop + latency) for place in range(workers)]
