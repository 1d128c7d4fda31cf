"""The report's gaps: by method and search, through `solve`, and in the ablations."""

from collections.abc import Iterable, Iterator

import polars as pl

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import estimate_table
from studyline.evidence.report import Section
from studyline.evidence.results import Results
from studyline.studies.edisco.evaluation.results import METHODS, SEARCHES, TITLES, metric_name
from studyline.studies.edisco.method.fitting import ARMS
from studyline.studies.edisco.settings import EdiscoSettings, Training

_MOST_LISTED = 100


def sections(gaps: pl.DataFrame, results: Results, settings: EdiscoSettings) -> Iterator[Section]:
    names, sampling = list(settings.test_sets), settings.sampling
    text = (
        f"Mean gap to the reference, with 95% intervals, and mean time. Each heatmap gives {sampling.samples} "
        f"sample{'s' * (sampling.samples > 1)}, and the model takes {sampling.steps} steps of {sampling.sampler}. "
        "Distance only is the same decoder on a constant heatmap, which is what an untrained network gives. "
        "Savings is Clarke and Wright's one solution."
    )
    data = _estimates(results, names, METHODS, "2opt")
    figure = dot_panels(data, title="set", axis=pl.lit("gap with 2-opt, %"), line=pl.lit(0), contrast=True)
    yield Section("gaps", "Gaps with 2-opt", text, figure, data, _table(gaps, results, names, "2opt"))
    text = "The decoded solutions as they are. PyVRP is all search, so it is absent."
    yield Section("decoded", "Gaps without search", text, table=_table(gaps, results, names, "none"))
    if solved := _table(gaps, results, names, "solve"):
        text = (
            f"The defaults of the solve command on up to {settings.comparison.solved} instances of each set, "
            "the same search from the distance-only heatmap, and PyVRP with the model's time."
        )
        yield Section("solve", "With the whole search", text, table=solved)
    files = [name for name, source in settings.test_sets.items() if source.path and source.path.is_dir()]
    if not settings.restricted and (listed := _instances(gaps.filter(pl.col("set").is_in(files), search="solve"))):
        yield Section("instances", "By instance", "Costs are in each file's own metric.", table=listed)
    if settings.ablations:
        yield from _ablations(results, names, settings.ablations)


def _estimates(results: Results, names: list[str], methods: Iterable[str], search: str) -> pl.DataFrame:
    keys = ((name, method, metric_name(name, method, search)) for name in names for method in methods)
    rows = (({"set": name, "name": TITLES[method]}, results.metrics.get(key)) for name, method, key in keys)
    return estimate_table((columns, metric) for columns, metric in rows if metric)


def _table(gaps: pl.DataFrame, results: Results, names: list[str], search: str) -> list[dict[str, str]]:
    """Each cell holds a gap, and the mean time for an instance."""
    gaps = gaps.filter(search=search)
    methods = [method for method in METHODS if method in gaps["method"]]

    def cell(name: str, method: str) -> str:
        if (gap := results.values.get(metric_name(name, method, search))) is None:
            return "–"
        seconds = gaps.filter(set=name, method=method)["seconds"].to_numpy().mean()
        return f"{gap:.2f}% ({1000 * seconds:,.0f}\N{NO-BREAK SPACE}ms)"

    return [
        {"Set": name, "Instances": f"{count:,}"} | {METHODS[method]: cell(name, method) for method in methods}
        for name in names
        if (count := gaps.filter(set=name, method="model").height)
    ]


def _instances(solved: pl.DataFrame) -> list[dict[str, str]]:
    table = []
    for rows in solved.partition_by("set", "number")[:_MOST_LISTED]:
        found = {row["method"]: row for row in rows.iter_rows(named=True) if row["gap"] is not None}
        name, size, reference = rows.select("instance", "size", "reference").row(0)
        cost = f"{found['model']['cost']:,.8g}" if "model" in found else "–"
        row = {"Instance": name, "Size": f"{size:,}", "Reference": f"{reference:,.8g}", "EDISCO's cost": cost}
        for method in ("model", "distance", "pyvrp"):
            row[METHODS[method]] = f"{found[method]['gap']:.2f}%" if method in found else "–"
        table.append(row)
    return table


def _ablations(results: Results, names: list[str], training: Training) -> Iterator[Section]:
    if (data := _estimates(results, names, ARMS, "none")).is_empty():
        return
    figure = dot_panels(data, title="set", axis=pl.lit("gap without search, %"), line=pl.lit(0), contrast=True)
    table = [
        {"Network": arm.title}
        | {
            f"{name}, {SEARCHES[search]}": f"{results.values[key]:.2f}%"
            for name in names
            for search in ("none", "2opt")
            if (key := metric_name(name, method, search)) in results.values
        }
        for method, arm in ARMS.items()
        if arm.title in data["name"]
    ]
    samples = training.epochs * training.steps_per_epoch * training.batch_size
    text = (
        f"Networks of one size, each trained from the same seed on {samples:,} samples. Those with coordinates embed "
        "them and see no distances, unless their name says so. Augmentation turns and mirrors every sample."
    )
    caution = "Each network was trained once, so the intervals cover the instances and not the seeds."
    yield Section("ablations", "Ablations", text, figure, data, table, [caution])
