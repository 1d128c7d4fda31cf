"""Every method on every test instance, at equal samples and equal search. Each solution is verified, and timed."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl
from pyvrp.stop import MaxRuntime

from studyline.kept import Kept
from studyline.learning.fit import repeatable
from studyline.learning.workers import share
from studyline.progress import counter
from studyline.settings import Compute
from studyline.sources.routing.instance import Walk
from studyline.studies.edisco.data.cases import Case, Sets, shards
from studyline.studies.edisco.data.generation import generate
from studyline.studies.edisco.data.peer import pyvrp_walk
from studyline.studies.edisco.method.denoiser import Denoiser
from studyline.studies.edisco.method.geometry import Plane
from studyline.studies.edisco.method.searching import Searcher, plain_start
from studyline.studies.edisco.method.solver import Solver
from studyline.studies.edisco.settings import MOST_LABELLED, Comparison, Generation, Sampling, Solving

FILE = "gaps.parquet"
_SCHEMA = {"set": pl.String, "number": pl.Int64, "instance": pl.String, "size": pl.Int64, "method": pl.String}
_SCHEMA |= {"search": pl.String, "reference": pl.Float64, "cost": pl.Float64, "gap": pl.Float64, "seconds": pl.Float64}
_SHARD_NODES = 2000
_Result = TypeVar("_Result")
_Outcome = tuple[str, str, Walk | None, float]
"""A method, its search, its solution and its seconds."""


@dataclass(frozen=True)
class Protocol:
    model: Path
    ablations: Path | None
    sampling: Sampling
    comparison: Comparison
    seed: int
    compute: Compute

    def store(self, folder: Path, sets: Sets, kept: Kept) -> None:
        tasks = [
            partial(self._kept_shard, name, cases[part], part.start, kept.under(name, str(part.start)))
            for name, cases in sets.items()
            for part in shards([case.instance.size for case in cases], _SHARD_NODES)
        ]
        _warm_up()  # here, so that the workers find the compiled code
        done = share(tasks, self.compute.per_core)
        pl.concat(counter("solutions", "shard", done, total=len(tasks))).write_parquet(folder / FILE)

    def _kept_shard(self, name: str, cases: Sequence[Case], first: int, kept: Kept) -> pl.DataFrame:
        if found := kept.find():
            return pl.read_parquet(found / FILE)
        _warm_up()
        rows = []
        with repeatable(self.seed, self.compute.per_core):
            for number, (case, outcomes) in enumerate(zip(cases, self._shard(name, cases, first), strict=True), first):
                instance = case.instance
                for method, search, walk, seconds in outcomes:
                    scored = (
                        (None, None)
                        if walk is None or instance.fault_of(walk)
                        else (instance.cost(walk), case.gap(walk))
                    )
                    rows.append(
                        (name, number, instance.name, instance.size, method, search, case.reference, *scored, seconds)
                    )
        frame = pl.DataFrame(rows, _SCHEMA, orient="row")
        kept.keep(lambda folder: frame.write_parquet(folder / FILE))
        return frame

    def _shard(self, name: str, cases: Sequence[Case], first: int) -> Iterator[list[_Outcome]]:
        solver, problem = Solver(self.model, self.compute.device), cases[0].instance.problem
        networks = {"model": (solver.denoiser(problem), self.sampling)}
        networks["one_call"] = (solver.denoiser(problem), self.sampling.model_copy(update={"steps": 0}))
        if self.ablations and name in (self.comparison.ablated_on or [name]):
            for file in sorted(self.ablations.glob(f"*/{problem}.safetensors")):
                arm = Solver(file.parent, self.compute.device).denoiser(problem)
                networks[file.parent.name] = (arm, self.sampling)
        sampled = {method: self._sampled(*each, cases, first) for method, each in networks.items()}
        for at, case in enumerate(cases):
            starts = {method: each[at] for method, each in sampled.items()}
            outcomes = list(self._searched(case, starts | self._other_starts(solver, case, first + at)))
            if first + at < self.comparison.solved and name in (self.comparison.solved_on or [name]):
                for method in ("model", "distance"):
                    options = Solving.model_validate({"method": method, "seed": self.seed})
                    outcomes.append((method, "solve", *_timed(partial(solver.solve, case.instance, options))))
            yield [*outcomes, *self._peer(case, outcomes)]

    def _sampled(
        self, denoiser: Denoiser, sampling: Sampling, cases: Sequence[Case], first: int
    ) -> list[tuple[list[Walk], float]]:
        """The instances go through the network together, and share its time by their sizes."""

        def starts() -> list[list[Walk]]:
            heatmaps = denoiser.heatmaps([Plane(case.instance) for case in cases], sampling, self.seed, first)
            return [each.decoded(sampling) for each in heatmaps]

        (walks, seconds), sizes = _timed(starts), np.array([case.instance.size for case in cases])
        return list(zip(walks, seconds * sizes / sizes.sum(), strict=True))

    def _other_starts(self, solver: Solver, case: Case, number: int) -> dict[str, tuple[list[Walk], float]]:
        def starts(method: str) -> list[Walk]:
            plane = Plane(case.instance)
            return [plain_start(plane)] if method == "savings" else solver.starts(plane, method, self.sampling, seed)

        methods, seed = ["distance"], self.seed + number
        if case.instance.problem == "cvrp":
            methods += ["savings", *["decomposed"] * (case.instance.size >= self.comparison.decomposed_from)]
        return {method: _timed(partial(starts, method)) for method in methods}

    def _searched(self, case: Case, starts: dict[str, tuple[list[Walk], float]]) -> Iterator[_Outcome]:
        searcher = Searcher(Plane(case.instance))
        _, listing = _timed(lambda: searcher.near)
        for method, (walks, seconds) in starts.items():
            yield method, "none", searcher.best(walks, "none"), seconds
            improved, searching = _timed(partial(searcher.best, walks, "2opt"))
            yield method, "2opt", improved, seconds + listing + searching

    def _peer(self, case: Case, outcomes: list[_Outcome]) -> Iterator[_Outcome]:
        """PyVRP gets the model's time. Its clock starts at its first solution, so it takes a little longer."""
        for method, search, _, seconds in outcomes:
            if method == "model" and search != "none" and case.instance.size < MOST_LABELLED:
                yield "pyvrp", search, *_timed(partial(pyvrp_walk, case.instance, MaxRuntime(seconds), self.seed))


def _timed(work: Callable[[], _Result]) -> tuple[_Result, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


@cache
def _warm_up() -> None:
    """Once in a process, so that no method is charged for loading compiled code."""
    for plan in (Generation(count=1, size=(9, 9)), Generation(count=1, size=(9, 9), problem="cvrp")):
        instance = next(generate(plan, ""))
        Solver().solve(instance, Solving(steps=0, samples=1, kicks=1))
        Solver().solve(instance, Solving(method="distance", search="2opt"))
