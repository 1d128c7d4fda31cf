"""The most calls that a run makes, from the queries and the settings alone."""

from collections.abc import Iterator
from typing import get_args

from studyline.learning.language.budget import Allowance
from studyline.learning.language.weights import Weights
from studyline.studies.egeo.data.listings import Part, Query, targets_of
from studyline.studies.egeo.settings import Heuristics, Lineup, Models, Optimiser, Robustness


def allowances(
    queries: list[Query],
    engines: Models,
    rewriters: Models,
    lineup: Lineup,
    heuristics: Heuristics,
    optimiser: Optimiser,
    robustness: Robustness | None,
) -> Iterator[Allowance]:
    """An engine ranks each rewrite once. In each step it also needs the originals, which are kept from the first."""
    size = {part: len(targets_of(queries, part)) for part in get_args(Part)}
    a_round, tested = (
        min(optimiser.batch_size, size["training"]) + size["validation"],
        len(heuristics.names) if heuristics.test_all else 1,
    )
    choosing = {
        "heuristics": len(heuristics.names) * size["validation"],
        "searches": len(optimiser.starts) * (optimiser.rounds + 1) * a_round,
    }
    main = rewriters[lineup.rewriter_name(rewriters)].label
    yield from (Allowance(main, purpose, calls) for purpose, calls in choosing.items())
    yield Allowance(main, "tests", (1 + tested) * size["test"])
    yield from (Allowance(rewriter.label, "tests", size["test"]) for rewriter in rewriters.values())
    if optimiser.proposer:
        rounds = len(optimiser.starts) * optimiser.rounds + (robustness.rounds if robustness else 0)
        yield Allowance(optimiser.proposer.label, "proposals", rounds)
    for name, engine in engines.items():
        scores, is_main = not engine.endpoint and Weights(engine).scores, name in lineup.engine_names(engines)
        first = {
            part: sum(len(each.listings) if scores else 1 for each in queries if each.part == part) for part in size
        }
        calls = {"tests": (1 + tested + len(rewriters)) * size["test"] + first["test"]}
        if is_main:
            calls["heuristics"] = choosing["heuristics"] + first["validation"]
            calls["searches"] = choosing["searches"] + first["validation"] + first["training"]
        if robustness:
            searching = len(robustness.styles) * size["validation"] + (robustness.rounds + 1) * a_round
            calls["robustness"] = ((len(robustness.styles) + 2) * size["test"] + first["test"]) * (1 if scores else 2)
            calls["robustness"] += (searching + first["validation"] + first["training"]) * is_main
        yield from (Allowance(engine.label, purpose, count) for purpose, count in calls.items())
