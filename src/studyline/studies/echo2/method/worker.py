"""What runs on a Dask worker. Its event loop receives and relays chunks while a thread draws rollouts.

The learner and other workers reach it through one handler on the worker's own server, so under the cluster's TLS.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from studyline.errors import InputError, UnavailableError
from studyline.hashing import hash_text
from studyline.learning.language.weights import Weights
from studyline.settings import Compute
from studyline.studies.echo2.method.broadcast import Assembly, Link, WorkerError, send
from studyline.studies.echo2.method.rollouts import Group, Job, Recipe, roll_out
from studyline.studies.echo2.settings import Links, WorkerKind

Call = Callable[..., Awaitable[Any]]
"""From a worker's address, a run, an action of its `Host` and that action's keywords, to the answer."""

HANDLER = "studyline_echo2"
CODE = hash_text("".join(file.read_text("utf-8") for file in sorted(Path(__file__).parent.glob("*.py"))))
"""As it was when this process imported it."""
_ACTIONS = ("load", "ping", "expect", "put", "forward", "roll")


@dataclass(frozen=True)
class Brief:
    """What a worker is told when it joins a run."""

    code: str
    kind: WorkerKind
    links: Links
    lease_s: float
    """After so long without a word, it takes the learner for dead and frees its memory."""


BRIEF, RECIPE, JOB, GROUPS = map(TypeAdapter[Any], (Brief, Recipe, Job, list[Group]))


class Sampler:
    """The model on a worker. Its methods block."""

    def __init__(self, recipe: Recipe, weights: str, kind: WorkerKind) -> None:
        import torch

        if Weights(recipe.pretrained).version != weights:
            raise WorkerError("its pretrained weights are not the learner's. Pin pretrained.revision")
        torch.set_num_threads(kind.threads)
        self.scorer, self.policy, self.version = recipe.scorer, recipe.policy(Compute(device=kind.device)), -1
        _ = self.scorer.function  # its imports may be lacking here
        self.policy.sample([self.policy.decoder.tokens.prompt("")], 0)  # a first pass is slow, and would be measured

    def roll(self, source: Assembly, job: Job) -> list[Group]:
        if self.version != source.version:
            self.policy.install(source.snapshot())
            self.version = source.version
        return roll_out(self.policy, self.version, [job], self.scorer)


class Host:
    """A worker's part in one run."""

    def __init__(self, brief: Brief, call: Call, offload: Callable[..., Awaitable[Any]]) -> None:
        self.brief, self._call, self._offload = brief, call, offload
        self._uplink = Link(brief.links.worker_mbit)
        self._versions: dict[int, Assembly] = {}

    async def load(self, recipe: bytes, weights: str) -> None:
        self._sampler = await self._offload(lambda: Sampler(RECIPE.validate_json(recipe), weights, self.brief.kind))

    async def ping(self) -> None:
        """It renews the lease, as any action does."""

    async def expect(self, version: int, checksums: Sequence[bytes], oldest: int) -> list[int]:
        """The chunks that it lacks of a version. It forgets those before the oldest that the learner still has."""
        self._versions = {each: own for each, own in self._versions.items() if each >= oldest}
        return self._assembly(version, checksums).missing()

    async def put(self, version: int, index: int, chunk: bytes) -> bool:
        return self._versions[version].accept(index, chunk)

    async def forward(self, version: int, checksums: Sequence[bytes], to: str, indices: Sequence[int]) -> None:
        async def put(index: int, chunk: bytes) -> bool:
            return bool(await self._call(to, action="put", version=version, index=index, chunk=chunk))

        await send(self._assembly(version, checksums), indices, put, self._uplink, self.brief.links)

    async def roll(self, version: int, job: bytes) -> bytes:
        clock = asyncio.get_running_loop().time
        started = clock()
        groups = await self._offload(partial(self._sampler.roll, self._versions[version], JOB.validate_json(job)))
        if rate := self.brief.kind.most_rate:
            await asyncio.sleep(started + sum(len(group.rewards) for group in groups) / rate - clock())
        return GROUPS.dump_json(groups)

    def _assembly(self, version: int, checksums: Sequence[bytes]) -> Assembly:
        if version not in self._versions:
            self._versions[version] = Assembly(version, checksums)
        return self._versions[version]


class Station:
    """The hosts of all the runs that one worker serves."""

    def __init__(self, call: Call, offload: Callable[..., Awaitable[Any]]) -> None:
        self._call, self._offload = call, offload
        self.hosts: dict[str, Host] = {}
        self._tasks: dict[str, set[asyncio.Task[Any]]] = {}
        self._leases: dict[str, asyncio.TimerHandle] = {}

    async def handle(self, run: str, action: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The `answer`, or a `fault` in words. No exception is pickled back."""
        try:
            return {"answer": await self._act(run, action, arguments)}
        except (WorkerError, InputError, UnavailableError) as error:
            return {"fault": str(error).rstrip(".")}
        except Exception as error:  # noqa: BLE001 - the learner goes on with the other workers, and says why
            return {"fault": f"{type(error).__name__}: {str(error)[:300].rstrip('.')}"}

    async def _act(self, run: str, action: str, arguments: dict[str, Any]) -> Any:
        if action == "close":
            return self._close(run)
        if action == "open":
            self._open(run, BRIEF.validate_json(arguments["brief"]))
            action, arguments = "ping", {}
        if run not in self.hosts or action not in _ACTIONS:
            raise WorkerError("it has left the run")
        host, tasks = self.hosts[run], self._tasks[run]
        if lease := self._leases.get(run):
            lease.cancel()
        self._leases[run] = asyncio.get_running_loop().call_later(host.brief.lease_s, self._close, run)
        tasks.add(task := asyncio.create_task(getattr(host, action)(**arguments)))
        task.add_done_callback(tasks.discard)
        await asyncio.wait([task])
        if task.cancelled():
            raise WorkerError("it has left the run")
        return task.result()

    def _open(self, run: str, brief: Brief) -> None:
        if brief.code != CODE:
            raise WorkerError("it has other code than the learner. Install the same Studyline there, and restart it")
        self._close(run)
        self.hosts[run], self._tasks[run] = Host(brief, partial(self._call, run=run), self._offload), set()

    def _close(self, run: str) -> None:
        self.hosts.pop(run, None)
        for pending in filter(None, [self._leases.pop(run, None), *self._tasks.pop(run, ())]):
            pending.cancel()


def answer_of(reply: dict[str, Any]) -> Any:
    if "fault" in reply:
        raise WorkerError(reply["fault"])
    return reply["answer"]


def caller(connections: Any) -> Call:
    """Through a Dask client's or worker's pool of connections."""

    async def call(address: str, run: str, action: str, **arguments: Any) -> Any:
        try:
            reply = await getattr(connections(address), HANDLER)(run=run, action=action, arguments=arguments)
        except OSError:
            raise WorkerError("the connection to it failed") from None
        return answer_of(reply)

    return call


async def install(dask_worker: Any) -> None:
    """For `Client.run`."""
    if HANDLER not in dask_worker.handlers:
        offload = partial(asyncio.get_running_loop().run_in_executor, dask_worker.executors["default"])
        dask_worker.handlers[HANDLER] = Station(caller(dask_worker.rpc), offload).handle
