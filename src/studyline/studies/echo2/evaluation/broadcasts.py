"""Timing a snapshot's way to real worker processes, along chains and from the learner alone."""

import asyncio
import random
from pathlib import Path

import polars as pl

from studyline.errors import UnavailableError
from studyline.progress import Say
from studyline.studies.echo2.method.broadcast import Assembly
from studyline.studies.echo2.method.capacity import arrival_times
from studyline.studies.echo2.method.crew import Crew, Member, Reachable
from studyline.studies.echo2.settings import BroadcastTrial, Links, Pool, WorkerKind

_FILE = "broadcasts.parquet"


def time_broadcasts(size: int, links: Links, trial: BroadcastTrial, say: Say) -> pl.DataFrame:
    """Each worker's measured and modelled arrival time, for each way and repeat."""
    from studyline.studies.echo2.method.fleet import open_fleet

    rows = []
    with open_fleet(Pool(), {"relay": WorkerKind(count=trial.workers)}) as fleet:
        for way in ("chains", "star"):
            own = links.model_copy(update={"broadcast": way})
            modelled, found = arrival_times(size, trial.workers, own), fleet.run(arrivals(fleet, size, own, trial, say))
            rows += [
                (way, repeat, place + 1, seconds, modelled[place])
                for repeat, times in enumerate(found)
                for place, seconds in enumerate(times)
            ]
    return pl.DataFrame(rows, ["way", "repeat", "workers", "seconds", "modelled"], orient="row")


async def arrivals(fleet: Reachable, size: int, links: Links, trial: BroadcastTrial, say: Say) -> list[list[float]]:
    """A first broadcast opens the connections, and is not counted."""
    crew, clock = Crew(fleet, Pool(), {"relay": WorkerKind()}, links, say), asyncio.get_running_loop().time

    async def no_model(_: Member) -> None: ...

    keeping = asyncio.create_task(crew.keep(no_model, no_model))
    try:
        deadline = clock() + crew.pool.wait_s
        while len(crew.ready) < trial.workers and not keeping.done() and clock() < deadline:
            await asyncio.sleep(0.1)
        found = []
        for version in range(trial.repeats + 1):
            source = Assembly.of(version, random.Random(version).randbytes(size), links)
            started, ends = clock(), list[float]()
            await crew.broadcast(source, crew.ready, version, lambda _, ends=ends: ends.append(clock()))  # type: ignore[misc]
            if len(ends) < trial.workers:
                raise UnavailableError(f"The snapshot reached {len(ends)} of {trial.workers} workers. Run it again.")
            found.append([end - started for end in ends])
        return found[1:]
    finally:
        keeping.cancel()
        await asyncio.gather(keeping, return_exceptions=True)


def save_broadcasts(folder: Path, table: pl.DataFrame) -> None:
    table.write_parquet(folder / _FILE)


def load_broadcasts(folder: Path) -> pl.DataFrame:
    return pl.read_parquet(folder / _FILE, glob=False)
