"""The report's sections on agreement."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from studyline.evidence.figures import GREY, blank, dot_plot
from studyline.evidence.report import Section
from studyline.studies.ecg_delineation.evaluation.raters import ABNORMALITY, BOUNDARY, RELIABLE
from studyline.studies.ecg_delineation.report.cells import cell

_MOST_SUBJECTS, _MOST_RECORDS = 30, 10
_READER_FIGURES = {
    "kappa": "Kappa with the others' majority",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ds_sensitivity": "Dawid–Skene sensitivity",
    "ds_specificity": "Dawid–Skene specificity",
}


def sections(agreement: Path, restricted: bool) -> Iterator[Section]:
    if not (agreement / "subjects.parquet").exists():
        return
    subjects, pairs, raters = (
        pl.read_parquet(agreement / f"{name}.parquet", glob=False) for name in ("subjects", "pairs", "raters")
    )
    for (dataset, is_rated), own in (
        subjects.with_columns(rated=pl.col("kind") == ABNORMALITY)
        .partition_by("dataset", "rated", as_dict=True)
        .items()
    ):
        related = (
            each.join(own, ["dataset", "kind", "subject"], how="semi", maintain_order="left")
            for each in (pairs, raters)
        )
        yield (_abnormalities if is_rated else _boundaries)(dataset, own, *related)
    if (agreement / "reread.parquet").exists():
        yield _reread(pl.read_parquet(agreement / "reread.parquet", glob=False), restricted)


def _abnormalities(dataset: str, subjects: pl.DataFrame, pairs: pl.DataFrame, raters: pl.DataFrame) -> Section:
    shown = subjects.sort("positives", descending=True, maintain_order=True).head(_MOST_SUBJECTS)
    shown = shown.sort("value", descending=True, nulls_last=True, maintain_order=True)
    figure = blank(1.2 + max(2.4, 0.3 * shown.height))
    left, right = figure.subplots(1, 2)
    dot_plot(left, shown.with_columns(name="subject"), contrast=False)
    left.axvline(RELIABLE, color=GREY, linestyle=":")
    left.set(title="By abnormality", xlabel="Krippendorff's alpha")
    _kappas(right, pairs)
    figures = [name for name in _READER_FIGURES if name in raters and raters[name].count()]
    means = raters.group_by("rater", maintain_order=True).agg(pl.max("items"), pl.col(figures).mean())
    table = [
        {"Rater": row["rater"], "Records": f"{row['items']:,}"}
        | {_READER_FIGURES[name]: cell(row[name], 3) for name in figures}
        for row in means.iter_rows(named=True)
    ]
    text = (
        "A rater who did not read a record has no say on it. Alpha is 0 by chance, and Krippendorff asks for 0.667 at "
        "least. The table sets each rater against the majority of the others, without ties, as a mean over the "
        "abnormalities. Dawid and Skene's figures take raters to err independently. The agreement folder has each "
        "abnormality's own."
    )
    data = shown.select("subject", "items", "readings", "positives", "value", "low", "high")
    return Section(f"agreement_{dataset}", f"Agreement on abnormalities: {dataset}", text, figure, data, table)


def _kappas(sheet: Axes, pairs: pl.DataFrame) -> None:
    names = sorted({*pairs["first"], *pairs["second"]})
    grid = np.full((len(names),) * 2, np.nan)
    for first, second, kappa in (
        pairs.group_by("first", "second").agg(pl.mean("kappa")).drop_nulls().sort("first", "second").iter_rows()
    ):
        grid[row := names.index(second), column := names.index(first)] = kappa
        if len(names) <= 10:
            sheet.text(
                column, row - 1, cell(kappa), ha="center", va="center", color="white" if kappa > 0.6 else "black"
            )
    sheet.imshow(grid[1:, :-1], cmap="Blues", vmin=0, vmax=1)
    sheet.set_xticks(range(len(names) - 1), [name[:24] for name in names[:-1]], rotation=30, ha="right")
    sheet.set_yticks(range(len(names) - 1), [name[:24] for name in names[1:]])
    sheet.set_title("By pair of raters: mean Cohen's kappa")


def _boundaries(dataset: str, subjects: pl.DataFrame, pairs: pl.DataFrame, raters: pl.DataFrame) -> Section:
    rows = raters.join(subjects.select("subject", alpha="value"), "subject", maintain_order="left")
    if rows["rater"].n_unique() == 2:  # the first's row would mirror the second's
        rows = rows.unique("subject", keep="last", maintain_order=True)
    table = [
        {
            "Subject": row["subject"] + " is there" * (row["kind"] != BOUNDARY),
            "Alpha": cell(row["alpha"]),
            "Rater": row["rater"],
            "Beats": f"{row['items']:,}",
            "Kappa with the others": cell(row["kappa"]),
            "Less the others, ms": f"{cell(row['mean_ms'], 1, '+')} ± {cell(row['sd_ms'], 1)}"
            if row["kind"] == BOUNDARY
            else "",
        }
        | ({"Dawid–Skene SD, ms": cell(row["ds_sd_ms"], 1)} if "ds_sd_ms" in rows and rows["ds_sd_ms"].count() else {})
        for row in rows.iter_rows(named=True)
    ]
    text = (
        "Over the beats that two raters or more marked. Times count from the beat's peak, alpha is the interval one, "
        "and kappa has quadratic weights. A wave that a rater never marks, and a boundary that they left out, were "
        "not read, and have no row. Where nearly every beat has a wave, one miss brings its alpha and kappa to 0."
    )
    return Section(f"marks_{dataset}", f"Agreement on boundaries: {dataset}", text, table=table)


def _reread(doubts: pl.DataFrame, restricted: bool) -> Section:
    text = (
        "For abnormalities, the doubt is the number of a record's labels that Dawid and Skene's model expects to have "
        "wrong. For boundaries, it is the mean range of the raters' marks at the worst one. All records are ranked in "
        "agreement/reread.csv."
    )
    first = doubts.filter(pl.int_range(pl.len()).over("dataset", "kind") < _MOST_RECORDS, pl.col("doubt") > 0)
    table = [
        {
            "Data set": row["dataset"],
            "Record": row["record"],
            "Readers": str(row["readers"]),
            "Most in doubt": row["subject"],
            "Doubt": f"{row['doubt']:.2f} labels" if row["kind"] == ABNORMALITY else f"{row['doubt']:.0f} ms",
        }
        for row in first.iter_rows(named=True)
    ]
    return Section("reread", "The records that most need another reader", text, table=[] if restricted else table)
