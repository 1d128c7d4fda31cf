"""A cluster in memory and on a clock of its own, on which the real coordinator, crew and hosts run."""

import asyncio
import math
import selectors
from types import SimpleNamespace

import pytest

from studyline.studies.echo2.data.prompts import Prompt
from studyline.studies.echo2.method import worker
from studyline.studies.echo2.method.broadcast import WorkerError
from studyline.studies.echo2.method.coordinator import Coordinator, Deployment, Order
from studyline.studies.echo2.method.record import Record, Update
from studyline.studies.echo2.method.rewards import Scorer
from studyline.studies.echo2.method.rollouts import Group, Job, Recipe
from studyline.studies.echo2.settings import SMOL, Adapter, Links, Pool, Sampling, Staleness, Training, WorkerKind

SIZE = 100_000


class InstantLoop(asyncio.SelectorEventLoop):
    """Where another loop would sleep, this one moves its clock on."""

    def __init__(self):
        self.now = 0.0

        class Skipping(selectors.SelectSelector):
            def select(_, timeout=None):  # noqa: N805
                assert timeout is not None, "everything waits for ever"
                self.now += timeout
                assert self.now < 20_000, "it does not end"
                return []

        super().__init__(Skipping())

    def time(self):
        return self.now


def snapshot(version):
    return bytes((version + place) % 251 for place in range(251)) * (SIZE // 251) + bytes(SIZE % 251)


class Sampler:
    """Takes no time, and refuses weights that are not the learner's."""

    def __init__(self, *_): ...

    def roll(self, source, job):
        assert source.snapshot() == snapshot(source.version)
        return [Group(source.version, each.tokens, [[1], [2]], [[-1], [-1]], [0, 1]) for each in job.prompts]


class Network:
    def __init__(self, names):
        self.stations, self.frozen, self.chunks = {}, set(), []
        self.alter = lambda sender, receiver, chunk: chunk
        self.call = self._caller("learner")
        for name in names:
            self.join(name)

    def join(self, name):
        async def at_once(work):
            return work()

        self.stations[name] = worker.Station(self._caller(name), at_once)

    def kill(self, name):
        station = self.stations.pop(name)
        for run in list(station.hosts):
            station._close(run)

    def _caller(self, sender):
        async def call(address, run, action, **arguments):
            if {sender, address} & self.frozen:
                await asyncio.Event().wait()
            if address not in self.stations:
                raise WorkerError("the connection to it failed")
            if action == "put":
                self.chunks.append((sender, address, arguments["version"]))
                arguments["chunk"] = self.alter(sender, address, arguments["chunk"])
            return worker.answer_of(await self.stations[address].handle(run, action, arguments))

        return call

    async def members(self):
        return {name: name for name in self.stations}

    def most_members(self):
        return math.inf

    async def enlist(self, address): ...


@pytest.fixture
def instantly(monkeypatch):
    monkeypatch.setattr(worker, "Sampler", Sampler)

    def run(work):
        with asyncio.Runner(loop_factory=InstantLoop) as runner:
            return runner.run(work)

    run.network = Network
    return run


@pytest.fixture
def rehearse(instantly):
    """A training whose updates take 10 s, of 8 jobs of 2 rollouts. Workers are given as `kind=(count, price, rate)`."""

    async def train(network, deployment, steps, events):
        clock, staleness, used = asyncio.get_running_loop().time, deployment.staleness, []
        recipe = Recipe(SMOL, Adapter(), Sampling(group=2), Scorer("number"))
        order = Order(recipe, "", lambda number: Job([Prompt("", "", {}, [number])], number), Training(steps=steps))
        record = Record(16, 2, staleness, SIZE)
        coordinator = Coordinator(network, deployment, order, record, lambda _: None)
        try:
            await coordinator.start(clock)
            for when, event in events:
                asyncio.get_running_loop().call_later(when, event, network)
            await coordinator.publish({0: snapshot(0)})
            for step in range(steps):
                asked, groups, started = clock(), await coordinator.take(), clock()
                await asyncio.sleep(10)
                used.append([(each.prompt[0], each.version) for each in groups])
                record.updates.append(Update(asked, started, clock(), [step - each.version for each in groups]))
                if (step + 1) % staleness.period == 0:
                    await coordinator.publish({step + 1: snapshot(step + 1)})
            return SimpleNamespace(
                record=await coordinator.written(), used=used, network=network, links=deployment.links
            )
        finally:
            await coordinator.stop()

    def run(steps=16, staleness=None, pool=None, links=None, events=(), **kinds):
        workers = {name: WorkerKind(count=n, price=price, most_rate=rate) for name, (n, price, rate) in kinds.items()}
        network = Network(f"{name}-{number}" for name, kind in workers.items() for number in range(kind.count))
        deployment = Deployment(
            Staleness(**{"repeatable": False} | (staleness or {})),
            workers,
            Pool(**{"activate": "all"} | (pool or {})),
            Links(**{"learner_mbit": 0.2, "worker_mbit": 0.2, "chunk_kb": 5} | (links or {})),
        )
        return instantly(train(network, deployment, steps, events))

    return run
