"""The workers of one run: taking them on as they join, dismissing those that fail, and getting snapshots to them."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol
from uuid import uuid4

from studyline.errors import UnavailableError
from studyline.studies.echo2.method.broadcast import Assembly, Link, WorkerError, send
from studyline.studies.echo2.method.capacity import chain_count
from studyline.studies.echo2.method.worker import BRIEF, CODE, Brief, Call
from studyline.studies.echo2.settings import Links, Pool, WorkerKind

_POLL_SECONDS = 0.5
_CHANCES = 3
_CLOSING_SECONDS = 2


class Reachable(Protocol):
    """What a crew needs of a `Fleet`."""

    call: Call

    async def members(self) -> dict[str, str]: ...
    def most_members(self) -> float: ...
    async def enlist(self, address: str) -> None: ...


@dataclass(eq=False)
class Member:
    address: str
    name: str
    kind: WorkerKind
    is_ready: bool = False
    versions: set[int] = field(default_factory=set)
    """Those that it has whole."""
    gone: asyncio.Future[str] = field(default_factory=asyncio.Future)
    """Why, once it is."""


Duty = Callable[[Member], Awaitable[None]]


class Crew:
    def __init__(
        self, fleet: Reachable, pool: Pool, kinds: Mapping[str, WorkerKind], links: Links, note: Callable[[str], None]
    ) -> None:
        self.fleet, self.pool, self.kinds, self.links, self.note = fleet, pool, kinds, links, note
        self.members: dict[str, Member] = {}
        self._run, self._uplink = uuid4().hex, Link(links.learner_mbit)
        self._dismissals = Counter[str]()
        self._broken_hops: set[tuple[str, str]] = set()
        self.last_fault = ""

    @property
    def ready(self) -> list[Member]:
        return [member for member in self.members.values() if member.is_ready]

    async def keep(self, prepare: Duty, work: Duty) -> None:
        """Until it is cancelled, have each worker that joins prepared and put to work. Raises when none is left."""
        clock = asyncio.get_running_loop().time
        last_staffed = clock()
        try:
            async with asyncio.TaskGroup() as tasks:
                while True:
                    present = await self.fleet.members()
                    for address in self.members.keys() - present.keys():
                        self.dismiss(self.members[address], "it left")
                    for address in sorted(present.keys() - self.members.keys(), key=present.__getitem__):
                        if member := self._admit(address, present[address]):
                            tasks.create_task(self._serve(member, prepare, work))
                    last_staffed = clock() if self.members else last_staffed
                    if clock() - last_staffed > self.pool.wait_s or not self.most_members(present):
                        raise UnavailableError(f"No rollout worker is left. {self.last_fault or 'None joined.'}")
                    await asyncio.sleep(_POLL_SECONDS)
        finally:
            closing = (self.fleet.call(address, self._run, "close") for address in self.members)
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*closing, return_exceptions=True), _CLOSING_SECONDS)

    def most_members(self, present: Mapping[str, str]) -> float:
        return self.fleet.most_members() - sum(self._dismissals[address] >= _CHANCES for address in present)

    def dismiss(self, member: Member, why: str) -> None:
        if not member.gone.done():
            member.gone.set_result(why)
            del self.members[member.address]
            self._dismissals[member.address] += 1
            for_good = " for good" * (self._dismissals[member.address] >= _CHANCES)
            self.last_fault = f"The worker {member.name} was dismissed{for_good}: {why}."
            self.note(self.last_fault)

    def forgive(self, member: Member) -> None:
        """It has done a job, so its earlier failures were passing ones."""
        del self._dismissals[member.address]

    async def call(self, member: Member, action: str, seconds: float | None = None, **arguments: Any) -> Any:
        """Raises WorkerError also if it is dismissed meanwhile."""
        return await self._awaited(member, self.fleet.call(member.address, self._run, action, **arguments), seconds)

    async def broadcast(
        self, source: Assembly, members: Sequence[Member], oldest: int, arrived: Callable[[Member], None]
    ) -> None:
        """Ends when each has the version or is dismissed. `oldest` is the first version that they still need."""
        chains = chain_count(len(members), self.links)

        async def feed(place: int, member: Member) -> None:
            try:
                await self._feed(source, member, members[place % chains : place : chains], oldest)
            except WorkerError as error:
                self.dismiss(member, str(error))
            else:
                member.versions = {each for each in member.versions if each >= oldest} | {source.version}
                arrived(member)

        await asyncio.gather(*(feed(place, member) for place, member in enumerate(members)))

    async def _feed(self, source: Assembly, member: Member, before: Sequence[Member], oldest: int) -> None:
        """From the nearest worker before it in its chain that can serve it, or else from the learner."""
        named: dict[str, Any] = {"version": source.version, "checksums": source.checksums}
        lacking = partial(self.call, member, "expect", oldest=oldest, **named)
        for relay in reversed(before):
            if relay.gone.done() or (hop := (relay.address, member.address)) in self._broken_hops:
                continue
            forwarding = self.call(relay, "forward", to=member.address, indices=await lacking(), **named)
            try:
                await self._awaited(member, forwarding)
                return
            except WorkerError as error:
                if member.gone.done():
                    raise
                self._broken_hops.add(hop)
                self.note(f"Snapshots to {member.name} go around {relay.name}: {error}.")

        async def put(index: int, chunk: bytes) -> bool:
            return bool(await self.call(member, "put", version=source.version, index=index, chunk=chunk))

        await send(source, await lacking(), put, self._uplink, self.links)

    def _admit(self, address: str, name: str) -> Member | None:
        if self._dismissals[address] >= _CHANCES:
            return None
        kind = self.kinds.get(name.partition("-")[0] if len(self.kinds) > 1 else next(iter(self.kinds)))
        self.members[address] = member = Member(address, name, kind or WorkerKind())
        if not kind:
            self._dismissals[address] = _CHANCES
            self.dismiss(member, f"its name starts with none of {', '.join(f'{each}-' for each in self.kinds)}")
        return member if kind else None

    async def _serve(self, member: Member, prepare: Duty, work: Duty) -> None:
        async def watch() -> None:
            while True:
                await self._awaited(member, asyncio.sleep(self.pool.silence_s / 4))
                await self.call(member, "ping", self.pool.silence_s)

        brief = Brief(CODE, member.kind, self.links, 3 * self.pool.silence_s)
        try:
            await self._awaited(member, self.fleet.enlist(member.address))
            await self.call(member, "open", brief=BRIEF.dump_json(brief))
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(watch())
                await prepare(member)
                member.is_ready = True
                await work(member)
        except* WorkerError as errors:
            self.dismiss(member, str(errors.exceptions[0]))

    async def _awaited(self, member: Member, work: Awaitable[Any], seconds: float | None = None) -> Any:
        task, seconds = asyncio.ensure_future(work), seconds or self.pool.job_s
        try:
            await asyncio.wait([task, member.gone], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if task.done() and (task.exception() or not member.gone.done()):
                return task.result()
            raise WorkerError(member.gone.result() if member.gone.done() else f"it did not answer in {seconds:g} s")
        finally:
            task.cancel()
