"""The learner, its buffer, the workers and the broadcast as SimPy processes. It leaves a record like a real run's."""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np
import simpy

from studyline.studies.echo2.method.buffer import Buffer, Ticket
from studyline.studies.echo2.method.capacity import Candidate, arrival_time
from studyline.studies.echo2.method.record import Record, Span, Update
from studyline.studies.echo2.settings import Workload

_Process = Generator[Any, Any, None]
_PERIODS = 8


def arrival(workload: Workload, workers: int, place: int | None = None) -> float:
    """When one of so many workers has a snapshot; by default the last. A measured time holds for all."""
    if workload.broadcast_s is not None:
        return workload.broadcast_s
    return arrival_time(workers - 1 if place is None else place, workload.snapshot_gb * 1e9, workers, workload.links)


def simulate(
    workload: Workload, workers: Sequence[Candidate], steps: int | None = None, jitter: float = 0, seed: int = 0
) -> Record:
    """With all these workers active. By default for a warm-up and eight snapshots."""
    steps = steps or workload.staleness.bound + 1 + _PERIODS * workload.staleness.period
    return _Simulation(workload, workers, steps, jitter, seed).run()


class _Simulation:
    def __init__(self, workload: Workload, workers: Sequence[Candidate], steps: int, jitter: float, seed: int) -> None:
        self.workload, self.workers, self.jitter = workload, workers, jitter
        self.clock, self.rng = simpy.Environment(), np.random.default_rng(seed)
        jobs = -(-workload.rollouts // workload.rollouts_per_job)
        self.buffer, self.job_size = Buffer[None](workload.staleness, jobs, steps), workload.rollouts / jobs
        self.record = Record(
            workload.rollouts,
            round(self.job_size),
            workload.staleness,
            prices={each.name: each.price for each in workers},
        )
        self.record.spans += [Span(each.name, "active", 0) for each in workers]
        self.versions: dict[Candidate, set[int]] = {each: set() for each in workers}
        self.idle = dict.fromkeys(workers)
        self.published = [0]
        self.delivery, self.publication = self.clock.event(), self.clock.event()

    def run(self) -> Record:
        self.clock.process(self._disseminate())
        self.clock.run(self.clock.process(self._learn()))
        self.record.jobs = self.buffer.counts()
        return self.record

    def _learn(self) -> _Process:
        for step in range(self.buffer.steps):
            asked = self.clock.now
            if (taken := self.buffer.take()) is None:
                self._offer_to_all()
            while taken is None:
                self.delivery = self.clock.event()
                yield self.delivery
                taken = self.buffer.take()
            self._offer_to_all()
            started = self.clock.now
            yield self.clock.timeout(self._varied(self.workload.update_s))
            self.record.updates.append(Update(asked, started, self.clock.now, [step - each.version for each in taken]))
            if (step + 1) % self.workload.staleness.period == 0:
                self.published.append(step + 1)
                _signal(self.publication)

    def _disseminate(self) -> _Process:
        sent, delays = -1, [arrival(self.workload, len(self.workers), place) for place in range(len(self.workers))]
        while True:
            while not (lacking := [each for each in self.buffer.wanted(self.published) if each > sent]):
                self.publication = self.clock.event()
                yield self.publication
            sent = lacking[0]
            receipts = zip(self.workers, delays, strict=True)
            yield self.clock.all_of([self.clock.process(self._receive(*each, sent)) for each in receipts])
            self.record.broadcasts.append(max(delays))

    def _receive(self, worker: Candidate, delay: float, version: int) -> _Process:
        yield self.clock.timeout(delay)
        self.versions[worker].add(version)
        self._offer(worker)

    def _offer_to_all(self) -> None:
        for worker in sorted(self.idle, key=lambda each: -each.rate):
            self._offer(worker)

    def _offer(self, worker: Candidate) -> None:
        if worker in self.idle and (ticket := self.buffer.issue(self.versions[worker])):
            del self.idle[worker]
            self.clock.process(self._generate(worker, ticket))

    def _generate(self, worker: Candidate, ticket: Ticket) -> _Process:
        yield self.clock.timeout(self._varied(self.job_size / worker.rate))
        self.buffer.deliver(ticket, None)
        self.idle[worker] = None
        self._offer(worker)
        _signal(self.delivery)

    def _varied(self, seconds: float) -> float:
        """With the same mean."""
        return seconds * float(self.rng.lognormal(-(self.jitter**2) / 2, self.jitter))


def _signal(event: simpy.Event) -> None:
    if not event.triggered:
        event.succeed()
