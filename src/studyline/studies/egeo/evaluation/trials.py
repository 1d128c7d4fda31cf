"""The one pass over the test queries: the chosen prompts, and the grid of rewriters and engines."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from studyline.learning.language.client import Connect
from studyline.progress import Say
from studyline.studies.egeo.data.listings import Query, targets_of
from studyline.studies.egeo.method.arena import Arena
from studyline.studies.egeo.method.prompts import HEURISTICS, SIMPLE
from studyline.studies.egeo.method.searching import Bench
from studyline.studies.egeo.settings import Heuristic, Models, Rewriting


def run_trials(
    queries: list[Query],
    optimised: str,
    heuristics: Sequence[Heuristic],
    rewriters: Models,
    main: str,
    rewriting: Rewriting,
    arena: Arena,
    connect: Connect,
    say: Say,
) -> pl.DataFrame:
    """Shifts, under `rewriter` and `prompt`. Every rewriter gets the simple prompt, and the main one the others too."""
    targets, found = targets_of(queries, "test"), []
    chosen = {"optimised": optimised} | {str(name): HEURISTICS[name] for name in heuristics}
    for rewriter in sorted(rewriters):
        with connect(rewriters[rewriter]) as client:
            for name, prompt in ({"simple": SIMPLE} | (chosen if rewriter == main else {})).items():
                say(f"Testing {rewriter} with the {name} prompt")
                shifts = Bench(client, rewriting, arena).score(prompt, targets)
                found.append(shifts.with_columns(rewriter=pl.lit(rewriter), prompt=pl.lit(name)))
    return pl.concat(found)


def save_submission(folder: Path, shifts: pl.DataFrame) -> None:
    """The optimised rewrites, as E-GEO's scorer takes them."""
    rows = shifts.filter(prompt="optimised", engine=shifts["engine"][0])
    named = rows.select(query_id="query", rand_idx="slot", initial_product="original", optimized_product="rewrite")
    named.write_ndjson(folder / "rewrites.jsonl")
