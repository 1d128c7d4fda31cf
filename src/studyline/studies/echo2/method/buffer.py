"""The bound on staleness. The real pool and the simulation both go by this one buffer.

Version v is the policy after v updates, so step t trains version t, and may use rollouts of the versions from t − S on.
"""

import heapq
from collections.abc import Collection
from typing import Generic, NamedTuple, TypeVar

from studyline.studies.echo2.settings import Staleness

_Result = TypeVar("_Result")


class Ticket(NamedTuple):
    """Leave to do one job with one version."""

    version: int
    number: int


class Buffer(Generic[_Result]):
    """Issues a job only if its result could still be used, and hands over a step's results once all are in."""

    def __init__(self, staleness: Staleness, jobs_per_step: int, steps: int, step: int = 0) -> None:
        self.staleness, self.jobs_per_step, self.steps = staleness, jobs_per_step, steps
        self.step = step
        """The next that will be taken."""
        self.produced = self.consumed = self.dropped = 0
        self.queued: dict[Ticket, _Result] = {}
        self._out: set[Ticket] = set()
        self._next_number = step * jobs_per_step
        self._returned: list[int] = []
        self._spares: int | None = None
        """While the learner waits: further jobs that idle workers may get, in place of those that are late."""

    def issue(self, versions: Collection[int]) -> Ticket | None:
        """A job for a worker that has these versions, if there is one."""
        number = self._returned[0] if self._returned else self._next_number
        if self.staleness.repeatable:
            due = number // self.jobs_per_step
            version = scheduled_version(due, self.staleness)
        else:
            due = self.step + (len(self.queued) + len(self._out)) // self.jobs_per_step
            version = max(versions, default=-1)
        if version not in versions:
            return None
        if due >= self.steps or version < due - self.staleness.bound:
            if not self._spares or version < self.step - self.staleness.bound:
                return None
            self._spares -= 1
        if self._returned:
            heapq.heappop(self._returned)
        else:
            self._next_number += 1
        self._out.add(ticket := Ticket(version, number))
        return ticket

    def withdraw(self, ticket: Ticket) -> None:
        """Its worker was lost, so another gets the job."""
        self._out.discard(ticket)
        heapq.heappush(self._returned, ticket.number)

    def deliver(self, ticket: Ticket, result: _Result) -> None:
        self._out.discard(ticket)
        self.produced += 1
        self.queued[ticket] = result
        if not self._is_fresh(ticket):
            self._drop(ticket)

    def take(self) -> dict[Ticket, _Result] | None:
        """The next step's results, oldest first, or None while some are lacking."""
        if (lacking := self.jobs_per_step - len(self.queued)) > 0:
            if self._spares is None and not self.staleness.repeatable:
                self._spares = min(lacking, len(self._out))
            return None
        tickets = heapq.nsmallest(self.jobs_per_step, self.queued)
        if self.staleness.repeatable and tickets[-1].number // self.jobs_per_step != self.step:
            return None
        taken = {ticket: self.queued.pop(ticket) for ticket in tickets}
        self.consumed += len(taken)
        self.step, self._spares = self.step + 1, None
        self._out = set(filter(self._is_fresh, self._out))  # the others will come too late, and hold no place
        for ticket in [each for each in self.queued if not self._is_fresh(each)]:
            self._drop(ticket)
        return taken

    def wanted(self, published: Collection[int]) -> list[int]:
        """The versions that a worker should have, oldest first."""
        usable = sorted(each for each in published if each >= self.step - self.staleness.bound)
        if not self.staleness.repeatable:
            return usable[-1:]
        return [each for each in usable if each <= scheduled_version(self.steps - 1, self.staleness)]

    def counts(self) -> dict[str, int]:
        """Of jobs. The first is the sum of the others."""
        return {
            "produced": self.produced,
            "consumed": self.consumed,
            "dropped": self.dropped,
            "queued": len(self.queued),
        }

    def _is_fresh(self, ticket: Ticket) -> bool:
        return ticket.version >= self.step - self.staleness.bound

    def _drop(self, ticket: Ticket) -> None:
        del self.queued[ticket]
        self.dropped += 1


def scheduled_version(step: int, staleness: Staleness) -> int:
    """The oldest published version that a step may use."""
    return -(-max(0, step - staleness.bound) // staleness.period) * staleness.period
