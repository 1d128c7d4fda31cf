"""Choosing a prompt: the heuristics on the validation queries, and a search from each start."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from studyline.learning.language.client import Client, Connect
from studyline.progress import Say
from studyline.studies.egeo.data.listings import Query, Target, targets_of
from studyline.studies.egeo.method.arena import Arena, open_arena
from studyline.studies.egeo.method.optimiser import Plan, Proposer, Search, is_usable, mean_gain, optimise
from studyline.studies.egeo.method.prompts import CLAUSES, HEURISTICS
from studyline.studies.egeo.method.proposers import REWRITING_BRIEF, editing, reflecting
from studyline.studies.egeo.method.rewriting import rewrite
from studyline.studies.egeo.settings import Heuristic, Lineup, Models, Optimiser, Ranking, Rewriting


@dataclass(frozen=True)
class Bench:
    """One rewriter before some engines."""

    rewriter: Client
    rewriting: Rewriting
    arena: Arena

    def score(self, prompt: str, targets: Sequence[Target]) -> pl.DataFrame:
        originals = [each.original for each in targets]
        return self.arena.shifts(targets, rewrite(self.rewriter, prompt, originals, self.rewriting))


@contextmanager
def open_bench(
    lineup: Lineup, rewriters: Models, engines: Models, rewriting: Rewriting, ranking: Ranking, connect: Connect
) -> Iterator[Bench]:
    """With the engines that prompts are chosen on."""
    chosen = {name: engines[name] for name in lineup.engine_names(engines)}
    with connect(rewriters[lineup.rewriter_name(rewriters)]) as client, open_arena(chosen, ranking, connect) as arena:
        yield Bench(client, rewriting, arena)


def score_heuristics(bench: Bench, queries: list[Query], names: Sequence[Heuristic], say: Say) -> pl.DataFrame:
    """Their shifts on the validation queries, under `prompt`."""
    found = []
    for name in dict.fromkeys(names):
        found.append(bench.score(HEURISTICS[name], targets_of(queries, "validation")).with_columns(prompt=pl.lit(name)))
        say(f"{name}: validation {mean_gain(found[-1]):+.2f}")
    return pl.concat(found)


def best_heuristic(shifts: pl.DataFrame) -> Heuristic:
    own = shifts.sort("prompt", maintain_order=True).partition_by("prompt")
    best: Heuristic = max(own, key=lambda rows: (is_usable(rows), mean_gain(rows)))["prompt"][0]
    return best


def run_searches(
    bench: Bench, queries: list[Query], best: Heuristic, optimiser: Optimiser, connect: Connect, seed: int, say: Say
) -> list[Search]:
    plan = Plan(
        targets_of(queries, "training"), targets_of(queries, "validation"), optimiser.rounds, optimiser.batch_size
    )
    starts = dict.fromkeys(best if start == "best" else start for start in optimiser.starts)
    with proposers(optimiser, REWRITING_BRIEF, CLAUSES, connect) as proposer:
        return [
            optimise(start, HEURISTICS[start], bench.score, proposer(own), plan, own, say)
            for own, start in enumerate(starts, seed)
        ]


@contextmanager
def proposers(
    optimiser: Optimiser, brief: str, clauses: Sequence[str], connect: Connect
) -> Iterator[Callable[[int], Proposer]]:
    """One for each seed."""
    if not optimiser.proposer:
        yield lambda seed: editing(clauses, seed)
        return
    with connect(optimiser.proposer) as client:
        yield lambda _: reflecting(client, brief)
