"""What instances must meet before they are labelled, trained on or scored."""

import polars as pl

from studyline.evidence.rules import Rule, Suite
from studyline.studies.edisco.data.cases import Case, Sets
from studyline.studies.edisco.settings import MOST_LABELLED

_SCHEMA = {"name": pl.String, "infeasible": pl.Int8, "reference": pl.Float64, "extent": pl.Float64}
_SCHEMA |= {"to_label": pl.Int64, "below_optimum": pl.Int8, "trained_on": pl.Int8}
_RULES = [
    Rule(
        "infeasible", "each given solution to visit every node once, within the capacity", "Mend or remove it.", high=0
    ),
    Rule("extent", "nodes in more than one place", "Remove the instance.", low=0, above=True),
    Rule("reference", "a best cost above 0", "Check `optima`, and the coordinates' unit.", low=0, above=True),
    Rule("below_optimum", "no solution to cost less than its optimum", "Check `optima`.", high=0),
    Rule(
        "to_label",
        f"at most {MOST_LABELLED:,} nodes where PyVRP must label",
        "Give a solution, or leave it out with `size`.",
        high=MOST_LABELLED,
    ),
    Rule("trained_on", "no test instance in a training set", "Remove it from one of them.", high=0),
]


def suites(section: str, sets: Sets, training: Sets | None = None) -> list[Suite]:
    """With `training`, the sets are for testing, where a best cost will do without its solution."""
    trained_on = {case.instance.digest for cases in (training or {}).values() for case in cases}

    def row(case: Case) -> tuple[object, ...]:
        instance, walk, reference, _ = case
        infeasible = walk is not None and bool(instance.fault_of(walk))
        unlabelled = walk is None and (training is None or reference is None)
        below = walk is not None and not infeasible and instance.cost(walk) < (reference or 0) * (1 - 1e-4)
        extent = float(abs(instance.coordinates - instance.coordinates[0]).max())
        to_label = len(instance.coordinates) * unlabelled
        return instance.name, infeasible, reference, extent, to_label, below, instance.digest in trained_on

    frames = {name: pl.DataFrame(list(map(row, cases)), _SCHEMA, orient="row") for name, cases in sets.items()}
    return [Suite(f"{section}.{name}", frame, _RULES).naming(pl.col("name")) for name, frame in frames.items()]
