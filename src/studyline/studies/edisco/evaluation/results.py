"""Mean gaps with their intervals, and the claims. Every claim is a paired difference of gaps, with a margin of 0."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from studyline.evidence.intervals import Bootstrap
from studyline.evidence.results import Claim, Estimate, Metric, Results
from studyline.sections import Intervals
from studyline.studies.edisco.data.cases import Sets, problems_of
from studyline.studies.edisco.evaluation.protocol import FILE
from studyline.studies.edisco.method.fitting import ARMS
from studyline.studies.edisco.settings import InstanceSet

METHODS = {
    "model": "EDISCO",
    "one_call": "EDISCO, one call",
    "decomposed": "EDISCO, decomposed",
    "distance": "Distance only",
    "savings": "Savings",
    "pyvrp": "PyVRP, equal time",
}
TITLES = METHODS | {name: arm.title for name, arm in ARMS.items()}
SEARCHES = {"none": "without search", "2opt": "with 2-opt", "solve": "with the whole search"}
_FEWEST = 5
_ROUNDING = 0.05  # in percent: published optima of random instances were found with rounded lengths
_ON_EVERY_SET = [
    ("model", "distance", "2opt", "The model beats the distance-only heatmap"),
    ("model", "savings", "2opt", "The model beats Clarke and Wright's savings"),
    ("equivariant", "augmented", "none", "Equivariance beats augmentation"),
]
_ON_THE_FIRST_SET = [
    ("model", "distance", "none", "The model beats the distance-only heatmap"),
    ("model", "one_call", "none", "Multi-step sampling beats one call"),
    ("model", "one_call", "2opt", "Multi-step sampling beats one call"),
    ("model", "pyvrp", "2opt", "The model beats PyVRP at equal time"),
    ("equivariant", "coordinates", "none", "The equivariant network beats embedded coordinates"),
    ("equivariant", "both", "none", "It beats an augmented network that also sees distances"),
    ("equivariant_half", "coordinates_half", "none", "On half the data, it beats embedded coordinates"),
    ("equivariant_half", "augmented_half", "none", "On half the data, it beats augmentation"),
    ("equivariant_half", "augmented", "none", "On half the data, it beats augmentation on all of it"),
    ("equivariant", "no_probes", "none", "The probes, which are not the paper's, help"),
]
_ON_ALL_SETS_TOGETHER = [
    ("model", "distance", "solve", "The model beats the distance-only heatmap"),
    ("model", "pyvrp", "solve", "The model beats PyVRP at equal time"),
    ("decomposed", "model", "none", "Decomposition beats decoding a large instance whole"),
    ("decomposed", "model", "2opt", "Decomposition beats decoding a large instance whole"),
]


def metric_name(name: str, method: str, search: str) -> str:
    return f"{name}.{method}.gap" + f"_{search}" * (search != "none")


def described(source: InstanceSet) -> str:
    if not (plan := source.generate):
        return "from files"
    capacity = f", capacity {' to '.join(map(str, dict.fromkeys(plan.capacity)))}" if plan.capacity else ""
    return f"simulated, {plan.layout} layout{capacity}"


def evaluate(
    solutions: Path, sets: Sets, sources: Mapping[str, InstanceSet], evaluation: Intervals, seed: int
) -> tuple[Results, list[str]]:
    """With warnings."""
    gaps, metrics, warnings = pl.read_parquet(solutions / FILE), {}, []

    def mean(values: pl.Series) -> Estimate:
        found = Bootstrap(range(len(values)), evaluation.resamples, seed).mean(values.to_numpy())
        return (found if len(values) >= _FEWEST else found.without_interval()).estimate()

    def claims(rows: pl.DataFrame, wanted: list[tuple[str, str, str, str]]) -> Iterator[Claim]:
        for method, control, search, claim in wanted:
            ours, theirs = (rows.filter(method=each, search=search) for each in (method, control))
            pairs = ours.join(theirs, ["set", "number"], maintain_order="left")
            if len(lower := (pairs["gap_right"] - pairs["gap"]).drop_nulls()):
                data = "; ".join(f"{name}, {described(sources[name])}" for name in pairs["set"].unique().sort())
                text = f"{claim}, {SEARCHES[search]} (points of gap)"
                yield Claim.tested(text, mean(lower), control=TITLES[control], data=f"{data}; n = {len(lower):,}")

    for (name, method, search), rows in gaps.group_by("set", "method", "search", maintain_order=True):
        if failed := rows["gap"].null_count():
            warnings.append(
                f"{name}: {TITLES[method]}, {SEARCHES[search]}, found no feasible solution for {failed} of "
                f"{rows.height} instances. Its figures leave them out."
            )
        if failed < rows.height:
            meaning = f"Mean gap in %: {TITLES[method]}, {SEARCHES[search]}"
            metrics[metric_name(name, method, search)] = mean(rows["gap"].drop_nulls()).as_metric(meaning)
    for name, cases in sets.items():
        beaten = gaps.filter(pl.col("gap") < -_ROUNDING, set=name)["number"].unique()
        if count := sum(cases[number].origin == "given" for number in beaten):
            warnings.append(f"{name}: {count} of the given references were beaten, so gaps to them are too low.")
    found: list[Claim] = []
    for problem in problems_of(sets):
        names = [name for name, cases in sets.items() if cases[0].instance.problem == problem]
        ablated = gaps.filter(pl.col("set").is_in(names), method="equivariant")["set"].head(1).to_list()
        for name in names:
            wanted = [each for each in _ON_THE_FIRST_SET if [name] == (ablated if each[0] in ARMS else names[:1])]
            found += claims(gaps.filter(set=name), wanted + _ON_EVERY_SET)
        found += claims(gaps.filter(pl.col("set").is_in(names)), _ON_ALL_SETS_TOGETHER)
    lacks = "the other solvers' weights, and training at the paper's scale"
    found.append(Claim.untestable("EDISCO beats earlier learned solvers", lacks=lacks))
    metrics["instances"] = Metric(value=sum(map(len, sets.values())), meaning="Test instances")
    return Results(metrics=metrics, claims=found), warnings
