"""Where the learner's rollouts come from."""

from collections.abc import Callable, Mapping
from typing import Protocol

from studyline.progress import Say
from studyline.studies.echo2.method.coordinator import Coordinator, Deployment, Order
from studyline.studies.echo2.method.fleet import Fleet
from studyline.studies.echo2.method.policy import Policy
from studyline.studies.echo2.method.record import Record
from studyline.studies.echo2.method.rollouts import Group, roll_out
from studyline.studies.echo2.settings import Staleness


class Supply(Protocol):
    staleness: Staleness

    def start(self, order: Order, policy: Policy, record: Record, now: Callable[[], float]) -> None: ...
    def publish(self, snapshots: Mapping[int, bytes]) -> None: ...
    def take(self) -> list[Group]: ...
    def written(self) -> Record: ...
    def stop(self) -> None: ...


class OwnRollouts:
    """Centralised synchronous training: the learner draws each batch itself, and then trains on it."""

    staleness = Staleness(bound=0)

    def start(self, order: Order, policy: Policy, record: Record, now: Callable[[], float]) -> None:
        self._order, self._policy, self._record = order, policy, record

    def publish(self, snapshots: Mapping[int, bytes]) -> None:
        """The policy that samples is the one that learns."""

    def take(self) -> list[Group]:
        record, order = self._record, self._order
        step, count = len(record.updates), record.jobs_per_step
        record.jobs["produced"] = record.jobs["consumed"] = (step + 1) * count
        jobs = list(map(order.job_at, range(step * count, (step + 1) * count)))
        together = max(1, order.training.rollouts_per_pass // record.rollouts_per_job)
        batches = (jobs[start : start + together] for start in range(0, count, together))
        return [group for batch in batches for group in roll_out(self._policy, step, batch, order.recipe.scorer)]

    def written(self) -> Record:
        return self._record

    def stop(self) -> None:
        """Nothing goes on beside the learner."""


class PoolRollouts:
    """ECHO-2: a coordinator on the fleet's thread keeps the workers going while the learner trains."""

    def __init__(self, fleet: Fleet, deployment: Deployment, say: Say) -> None:
        self._fleet, self._deployment, self._say = fleet, deployment, say
        self.staleness = deployment.staleness
        self._coordinator: Coordinator | None = None

    def start(self, order: Order, policy: Policy, record: Record, now: Callable[[], float]) -> None:
        self._say("waiting for the rollout workers")
        self._coordinator = Coordinator(self._fleet, self._deployment, order, record, self._say)
        self._fleet.run(self._coordinator.start(now))

    def publish(self, snapshots: Mapping[int, bytes]) -> None:
        assert self._coordinator
        self._fleet.run(self._coordinator.publish(snapshots))

    def take(self) -> list[Group]:
        assert self._coordinator
        return self._fleet.run(self._coordinator.take())

    def written(self) -> Record:
        assert self._coordinator
        return self._fleet.run(self._coordinator.written())

    def stop(self) -> None:
        if self._coordinator:
            self._fleet.run(self._coordinator.stop())
