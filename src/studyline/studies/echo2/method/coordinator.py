"""Who works, on what, and with which snapshot. Generation, broadcast and training all go on at once."""

import asyncio
import copy
from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from statistics import median
from typing import TypeVar

from pydantic import ValidationError

from studyline.errors import UnavailableError
from studyline.progress import Say
from studyline.studies.echo2.method.broadcast import Assembly, WorkerError
from studyline.studies.echo2.method.buffer import Buffer, Ticket
from studyline.studies.echo2.method.capacity import Candidate, activate, lead_seconds, least_rate
from studyline.studies.echo2.method.crew import Crew, Member, Reachable
from studyline.studies.echo2.method.record import Record, Span
from studyline.studies.echo2.method.rollouts import Group, Job, Recipe
from studyline.studies.echo2.method.worker import GROUPS, JOB, RECIPE
from studyline.studies.echo2.settings import Links, Pool, Staleness, Training, WorkerKind

_Found = TypeVar("_Found")
_ATTEMPTS = 8
"""At one job. A cluster that restarts its workers would otherwise try for ever."""
_RECENT = 5
"""Timings whose median decides who works."""


@dataclass(frozen=True)
class Deployment:
    staleness: Staleness
    workers: Mapping[str, WorkerKind]
    pool: Pool
    links: Links


@dataclass(frozen=True)
class Order:
    """What the learner wants of its supply."""

    recipe: Recipe
    weights: str
    """The version of the pretrained ones."""
    job_at: Callable[[int], Job]
    training: Training


class Coordinator:
    """It goes on from the steps that its record holds."""

    def __init__(self, fleet: Reachable, deployment: Deployment, order: Order, record: Record, say: Say) -> None:
        self.deployment, self.order, self.record, self._say = deployment, order, record, say
        self.crew = Crew(fleet, deployment.pool, deployment.workers, deployment.links, self._note)
        self.buffer = Buffer[list[Group]](
            deployment.staleness, record.jobs_per_step, order.training.steps, len(record.updates)
        )
        self.buffer.produced, self.buffer.consumed = record.jobs["produced"], record.jobs["consumed"]
        self.buffer.dropped = record.jobs["dropped"] + record.jobs["queued"]  # those died with the learner
        self._snapshots: dict[int, Assembly] = {}
        self._active: dict[Member, Span] = {}
        self._durations: dict[Member, deque[float]] = {}
        self._idle: dict[Member, asyncio.Future[Ticket]] = {}
        self._losses = Counter[int]()
        self._changed, self._is_started = asyncio.Event(), False

    async def start(self, now: Callable[[], float]) -> None:
        """Returns when the workers are ready. `now` is the record's clock, and is not read until `publish`."""
        self._now, self._main = now, asyncio.create_task(self._run())
        self._main.add_done_callback(lambda _: self._wake())
        expected = sum(kind.count for kind in self.deployment.workers.values())
        clock = asyncio.get_running_loop().time
        deadline = clock() + self.deployment.pool.wait_s
        while (ready := len(self.crew.ready)) < expected:
            if ready and (clock() > deadline or ready >= self.crew.most_members(await self.crew.fleet.members())):
                self._note(f"Of the {expected} workers, {ready} were ready at the start.")
                break
            await asyncio.wait([self._main], timeout=0.1)
            self._raise_if_failed()

    async def publish(self, snapshots: Mapping[int, bytes]) -> None:
        for version, snapshot in snapshots.items():
            self._snapshots[version] = Assembly.of(version, snapshot, self.deployment.links)
        self._is_started = True
        self._activate()

    async def take(self) -> list[Group]:
        if (taken := self.buffer.take()) is None:
            self._wake()  # idle workers may now get spare jobs
            taken = await self._until(self.buffer.take)
        self._wake()
        return [group for groups in taken.values() for group in groups]

    async def written(self) -> Record:
        """A copy of the record as it stands, with what is going on cut off."""
        record, now = self.record, self._now()
        spans = [replace(each, end=now) if each.end is None else each for each in record.spans]
        copies = {name: copy.copy(getattr(record, name)) for name in ("updates", "prices", "broadcasts", "notes")}
        return replace(record, spans=spans, jobs=self.buffer.counts(), **copies)

    async def stop(self) -> None:
        self._main.cancel()
        await asyncio.gather(self._main, return_exceptions=True)

    async def _run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.crew.keep(self._load, self._work))
            tasks.create_task(self._disseminate())

    async def _load(self, member: Member) -> None:
        await self.crew.call(member, "load", recipe=RECIPE.dump_json(self.order.recipe), weights=self.order.weights)

    async def _work(self, member: Member) -> None:
        self.record.prices[member.name], self._durations[member] = member.kind.price, deque(maxlen=_RECENT)
        member.gone.add_done_callback(lambda _: self._activate())
        self._activate()
        while True:
            self._idle[member] = offer = asyncio.Future[Ticket]()
            self._wake()
            try:
                ticket, started = await offer, self._now()
                groups = await self._roll(member, ticket)
            except BaseException:
                self._idle.pop(member, None)
                if not offer.cancelled():
                    self._withdraw(offer.result())
                raise
            self.buffer.deliver(ticket, groups)
            self.crew.forgive(member)
            self._durations[member].append((ended := self._now()) - started)
            self.record.spans.append(Span(member.name, "generating", started, ended))

    def _withdraw(self, ticket: Ticket) -> None:
        self._losses[ticket.number] += 1
        if self._losses[ticket.number] == _ATTEMPTS:
            raise UnavailableError(
                f"{self.order.job_at(ticket.number).prompts[0].where}: its job was lost {_ATTEMPTS} times. It may need "
                f"more memory than the workers have, or crash the reward function. {self.crew.last_fault}"
            )
        self.buffer.withdraw(ticket)
        self._wake()

    async def _roll(self, member: Member, ticket: Ticket) -> list[Group]:
        job = self.order.job_at(ticket.number)
        answer = await self.crew.call(member, "roll", version=ticket.version, job=JOB.dump_json(job))
        await asyncio.sleep(2 * self.deployment.links.latency_ms / 1000)
        try:
            groups: list[Group] = GROUPS.validate_json(answer)
        except ValidationError:
            groups = []
        size, asked = self.order.recipe.sampling.group, [(ticket.version, each.tokens) for each in job.prompts]
        if [(group.version, group.prompt) for group in groups if group.is_whole(size)] != asked:
            raise WorkerError("its groups were not those asked for, or not whole")
        return groups

    async def _disseminate(self) -> None:
        """One version at a time, to every active worker that lacks it. That also serves those that come later."""
        while True:
            version, members = await self._until(self._next_broadcast)
            started, oldest = self._now(), self.buffer.step - self.deployment.staleness.bound
            source = self._snapshots[version]
            self._snapshots = {each: own for each, own in self._snapshots.items() if each >= oldest}

            def arrived(member: Member, started: float = started) -> None:
                self.record.spans.append(Span(member.name, "receiving", started, self._now()))
                self._wake()

            await self.crew.broadcast(source, members, oldest, arrived)
            self.record.broadcasts.append(self._now() - started)

    def _next_broadcast(self) -> tuple[int, list[Member]] | None:
        for version in self.buffer.wanted(self._snapshots):
            if members := [each for each in self._active if version not in each.versions and not each.gone.done()]:
                return version, members
        return None

    def _activate(self) -> None:
        if self._is_started:
            chosen, now = self._chosen(), self._now()
            for member in self._active.keys() - chosen:
                self._active.pop(member).end = now
            for member in (each for each in chosen if each not in self._active):
                self._active[member] = Span(member.name, "active", now)
                self.record.spans.append(self._active[member])
        self._wake()

    def _chosen(self) -> list[Member]:
        """A worker is active until its rate has been measured, and from then on if the rule needs it."""
        members, record = [each for each in self.crew.ready if each in self._durations], self.record
        if self.deployment.pool.activate == "all" or not record.updates or not record.broadcasts:
            return members
        update = median(each.ended - each.started for each in record.updates[-_RECENT:])
        timings, staleness = (update, median(record.broadcasts[-_RECENT:])), self.deployment.staleness
        needed = self.deployment.pool.margin * least_rate(record.rollouts_per_step, *timings, staleness.period)
        lead = lead_seconds(staleness, *timings)
        measured = {each: median(self._durations[each]) for each in members if self._durations[each]}
        candidates = [
            Candidate(each.address, each.kind.price, record.rollouts_per_job / seconds)
            for each, seconds in measured.items()
        ]
        chosen = activate(candidates, lambda _: needed, lambda each: each.rate * lead >= record.rollouts_per_job)
        taken = {candidate.name for candidate in chosen}
        return [each for each in members if each.address in taken or each not in measured]

    async def _until(self, find: Callable[[], _Found | None]) -> _Found:
        while (found := find()) is None:
            self._raise_if_failed()
            await self._changed.wait()
        return found

    def _wake(self) -> None:
        """After any change. Jobs go to the fastest idle workers, but first to those that are yet to be measured."""
        for member in sorted(
            self._idle.keys() & self._active.keys(), key=lambda each: (median(self._durations[each] or [0]), each.name)
        ):
            if not self._idle[member].done() and (ticket := self.buffer.issue(member.versions)):
                self._idle.pop(member).set_result(ticket)
        self._changed.set()
        self._changed.clear()

    def _raise_if_failed(self) -> None:
        if self._main.done():
            error = self._main.exception()
            while isinstance(error, BaseExceptionGroup):
                error = error.exceptions[0]
            assert error
            raise error

    def _note(self, line: str) -> None:
        if line not in self.record.notes:
            self.record.notes.append(line)
            self._say(line)
