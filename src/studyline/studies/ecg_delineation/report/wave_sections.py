"""The report's sections on waves and measurements."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from studyline.evidence.dot_panels import dot_panels
from studyline.evidence.figures import GREY, estimate_table, panels
from studyline.evidence.report import Section
from studyline.evidence.results import Results
from studyline.studies.ecg_delineation.data.records import KEY, TEST, Records
from studyline.studies.ecg_delineation.evaluation.boundaries import TALLIES, figures
from studyline.studies.ecg_delineation.evaluation.delineation import (
    CONTROLS,
    INTERVALS,
    INTERVALS_FILE,
    OURS,
    TALLIES_FILE,
)
from studyline.studies.ecg_delineation.evaluation.names import metric_name
from studyline.studies.ecg_delineation.method.surveying import MEASUREMENTS_FILE, WAVES_FILE
from studyline.studies.ecg_delineation.report.cells import cell
from studyline.studies.ecg_delineation.report.paper import plot

_CSE_MS = {"P onset": 10.2, "P offset": 12.7, "QRS onset": 6.5, "QRS offset": 11.6, "T offset": 30.6}
_TITLES = {"rate_bpm": "Rate, bpm", "pr_ms": "PR, ms", "qrs_ms": "QRS, ms", "qt_ms": "QT, ms"}
_TITLES |= {"qtc_fridericia_ms": "QTc (Fridericia), ms", "axis_deg": "Axis, degrees"}


def examples(records: Records, waves: Path, evaluation: Path) -> Iterator[Section]:
    beating = records.table.filter(pl.read_parquet(waves / MEASUREMENTS_FILE, glob=False)["beats"] > 0)
    if records.restricted or beating.is_empty():
        return
    row = beating.sort(pl.col("part") != TEST, maintain_order=True).row(0, named=True)
    text = "The first test record, with the waves that the delineator found in each lead."
    yield Section("example", "A delineated record", text, _drawn(records, waves, row, 0))
    if not (evaluation / TALLIES_FILE).exists():
        return
    tallies = pl.read_parquet(evaluation / TALLIES_FILE, glob=False).filter(method=OURS)
    sums = tallies.group_by(KEY, maintain_order=True).agg(pl.sum(*TALLIES))
    worst = (
        sums.with_columns(f1=figures(sums.select(TALLIES).to_numpy().T)["f1"]).sort("f1", maintain_order=True).head(1)
    )
    row = records.table.join(worst, KEY).row(0, named=True)
    start = max(0, records.marks.join(worst, KEY).select(pl.min("peak")).item() // row["rate"] - 1)
    text = f"Its F1 is {row['f1']:.1f}. The marks may be at fault as well as the delineator."
    yield Section("worst", "The record that scores worst", text, _drawn(records, waves, row, start, 3))


def _drawn(records: Records, waves: Path, row: dict[str, Any], start: float, most_leads: int = 12) -> Figure:
    record = records.open(row)
    found = pl.scan_parquet(waves / WAVES_FILE, glob=False).filter(**{name: row[name] for name in KEY}).collect()
    leads = record.leads[1::4][:most_leads] if len(record.leads) > most_leads else ()
    return plot(record, found, start=start, leads=leads, title=record.name)


def boundaries(evaluation: Path, results: Results, tolerance_ms: float) -> Iterator[Section]:
    if not (evaluation / TALLIES_FILE).exists():
        return
    tallies = pl.read_parquet(evaluation / TALLIES_FILE, glob=False)
    sums = (
        tallies.filter(method=OURS).group_by("dataset", "wave", "boundary", maintain_order=True).agg(pl.sum(*TALLIES))
    )
    sums = sums.with_columns(**figures(sums.select(TALLIES).to_numpy().T)).filter(
        pl.col("matched") + pl.col("missed") > 0
    )
    table = [
        {
            "Data set": row["dataset"],
            "Boundary": (name := f"{row['wave']} {row['boundary']}"),
            "Marks": f"{row['matched'] + row['missed']:,.0f}",
            "Sensitivity, %": cell(row["sensitivity"], 1),
            "PPV, %": cell(row["ppv"], 1),
            "F1, %": cell(row["f1"], 1),
            "Error, ms": f"{cell(row['mean_ms'], 1, '+')} ± {cell(row['sd_ms'], 1)}",
            "CSE limit on SD, ms": cell(_CSE_MS.get(name), 1),
        }
        for row in sums.iter_rows(named=True)
    ]
    estimates = estimate_table(
        ({"panel": f"{dataset}: {axis}", "axis": axis, "name": method.replace("_", " ")}, results.metrics[key])
        for dataset in sums["dataset"].unique(maintain_order=True)
        for name, axis in (("f1", "F1, %"), ("sd_ms", "SD of the error, ms"))
        for method in (OURS, *CONTROLS)
        if (key := metric_name(dataset, method, name)) in results.metrics
    )
    text = (
        f"In each lead, a found boundary and a marked one pair up if they lie within {tolerance_ms:g} ms. A found one "
        "is false only where the rater was marking. An error is found less marked. The CSE limits were set for marks "
        "of all leads together, and people miss them too. Bars are 95% intervals from resampling patients, if there "
        "are five."
    )
    line = pl.when(pl.col("axis").str.starts_with("F1")).then(100).otherwise(0)
    figure = dot_panels(estimates, title="panel", axis=pl.col("axis"), line=line, contrast=True)
    yield Section("boundaries", "Boundaries against the marks", text, figure, estimates, table)
    yield from _intervals(pl.read_parquet(evaluation / INTERVALS_FILE, glob=False))


def _intervals(measured: pl.DataFrame) -> Iterator[Section]:
    names = [name for name in INTERVALS if name in measured["interval"]]
    if not names:
        return
    errors = measured.with_columns(error=pl.col("found") - pl.col("marked"))
    # Binned, since a point would be one patient's measurement.
    counts = errors.group_by("interval", error_ms=(pl.col("error") / 4).round() * 4).len().sort("interval", "error_ms")
    figure, plots = panels(len(names), 3, 1.7)
    for sheet, name in zip(plots, names, strict=True):
        own, (mean, sd) = (
            counts.filter(interval=name),
            errors.filter(interval=name).select(a=pl.mean("error"), b=pl.std("error")).row(0),
        )
        sheet.bar(own["error_ms"], own["len"], 3.6)
        sheet.axvline(0, color=GREY, linestyle=":")
        sheet.set(
            title=f"{name[:-3].upper()}: {cell(mean, 1, '+')} ± {cell(sd, 1)} ms",
            xlabel="found less marked, ms",
            ylabel="records",
        )
        sheet.locator_params("y", integer=True)
    text = "Each record's median interval, from the found waves and from the marks, over the same beats and leads."
    yield Section("intervals", "Intervals against the marks", text, figure, counts)


def measurements(waves: Path) -> Iterator[Section]:
    measured = pl.read_parquet(waves / MEASUREMENTS_FILE, glob=False)
    if not measured["beats"].sum():
        return
    table = [
        {"Data set": dataset, "Records": f"{rows.height:,}"}
        | {title: _quartiles(rows[name]) for name, title in _TITLES.items()}
        for (dataset,), rows in measured.partition_by("dataset", as_dict=True).items()
    ]
    text = "The median record, with the quartiles. Each record's own figures are in waves/measurements.parquet."
    yield Section("measurements", "Measurements", text, table=table)


def _quartiles(values: pl.Series) -> str:
    low, middle, high = (cell(values.quantile(share, "linear"), 0) for share in (0.25, 0.5, 0.75))
    return f"{middle} ({low} to {high})" if values.count() else "–"
