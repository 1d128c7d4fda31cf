"""The report's sections on the classifier."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from sklearn.metrics import roc_curve

from studyline.evidence.figures import GREY, PALETTE, panels
from studyline.evidence.report import Section
from studyline.evidence.results import Estimate, Results
from studyline.studies.ecg_delineation.evaluation.classification import BINS, LOGISTIC, OURS, PROBABILITIES_FILE
from studyline.studies.ecg_delineation.evaluation.names import metric_name

_FEW_CASES = 10


def sections(evaluation: Path, results: Results) -> Iterator[Section]:
    if (evaluation / PROBABILITIES_FILE).exists():
        table = pl.read_parquet(evaluation / PROBABILITIES_FILE, glob=False)
        yield from (
            _section(name, rows, results) for (name,), rows in table.partition_by("dataset", as_dict=True).items()
        )


def _section(dataset: str, rows: pl.DataFrame, results: Results) -> Section:
    def shown(method: str, *key: str) -> str:
        return results.metrics.get(metric_name(dataset, method, *key), Estimate(value=None)).shown()

    counts = rows.group_by("abnormality", maintain_order=True).agg(read=pl.len(), cases=pl.sum("truth").cast(int))
    lines: list[tuple[str, str, tuple[str, ...]]] = [
        (name, f"{cases:,} of {read:,}", ("auroc", name)) for name, read, cases in counts.iter_rows()
    ]
    lines += [
        ("Mean AUROC", "", ("auroc",)),
        ("Brier score", "", ("brier",)),
        ("Calibration error", "", ("calibration_error",)),
    ]
    table = [
        {
            "AUROC for": name,
            "Cases": cases,
            "Classifier": shown(OURS, *key),
            "Logistic regression": shown(LOGISTIC, *key),
        }
        for name, cases, key in lines
    ]
    figure, (curves, reliability) = panels(2, 2, 3.2)
    common = counts.filter(pl.col("cases").is_between(1, pl.col("read") - 1)).sort(
        "cases", descending=True, maintain_order=True
    )
    for name in common["abnormality"].head(len(PALETTE)):
        own = rows.filter(abnormality=name)
        curves.plot(*roc_curve(own["truth"], own[OURS])[:2], label=name[:30])
    bins = (
        rows.group_by(bin=(pl.col(OURS) * BINS).floor().clip(0, BINS - 1))
        .agg(predicted=pl.mean(OURS), seen=pl.mean("truth"), labels=pl.len())
        .sort("bin")
    )
    reliability.plot(bins["predicted"], bins["seen"], "o-")
    for _, predicted, seen, count in bins.iter_rows():
        reliability.annotate(f"{count:,}", (predicted, seen), (0, 6), textcoords="offset points", ha="center", size=8)
    for sheet in (curves, reliability):
        sheet.plot([0, 1], [0, 1], color=GREY, linestyle=":")
    if common.height:
        curves.legend(loc="lower right")
    curves.set(title="The commonest abnormalities", xlabel="1 − specificity", ylabel="sensitivity")
    reliability.set(
        title="Calibration, with the labels in each bin", xlabel="predicted", ylabel="seen", ylim=(-0.05, 1.1)
    )
    text = (
        "On the test patients, against the adjudicated decision or, without one, the raters' majority. The mean AUROC "
        "takes the abnormalities with three cases or more. Intervals come from resampling patients."
    )
    few = common.filter(pl.col("cases") < _FEW_CASES).height
    cautions = [
        f"{few} abnormalities have fewer than {_FEW_CASES} cases. Their intervals are narrower than the truth."
    ] * bool(few)
    return Section(f"classifier_{dataset}", f"Abnormalities: {dataset}", text, figure, bins, table, cautions)
