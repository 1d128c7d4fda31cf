"""The report on the evidence: baselines, outcomes, other cohorts and calibration."""

import re
from collections.abc import Iterator

import polars as pl

from studyline.evidence.report import Section
from studyline.evidence.results import Estimate, Results
from studyline.studies.elpac.data.cohort import FEW_PEOPLE
from studyline.studies.elpac.evaluation.claims import ABLATIONS, COVERAGE_BAND
from studyline.studies.elpac.evaluation.fits import Fits
from studyline.studies.elpac.evaluation.scoreboard import STAGING_METHODS, SUBTYPING_METHODS, hidden_levels, hidden_unit
from studyline.studies.elpac.report import figure_data, figures

_METHODS = {method.suffix: method.name for method in (*STAGING_METHODS.values(), *SUBTYPING_METHODS.values())}
_METHODS |= {f"_{ablation}": control for ablation, (control, _) in ABLATIONS.items()}


def validation_sections(fits: Fits, results: Results) -> Iterator[Section]:
    stages = figure_data.staged_visits(fits.cohort, fits.held_out)
    yield _baselines(fits, results)
    yield from _outcomes(fits, results, stages)
    if "stage_rises" in results.values:
        share = results.values["stage_rises"]
        text = (
            f"Each visit was staged on its own. Stage rose from first visit to last in {share:.0%} of people. "
            "Shown are the median change, the middle half and the middle 80%. Dates are counted in years."
        )
        data = figure_data.progression(fits.cohort, stages)
        yield Section("progression", "Stage over time", text, figures.progression(data), data)
    if fits.directions:
        yield _transfer(fits, results)
    yield from _groups(fits, stages)
    yield from _calibration(fits, results, stages)


def compared(fits: Fits, results: Results) -> dict[str, str]:
    """The out-of-fold metrics that a simple baseline also has, and their titles."""
    return {
        name: metric.meaning.removesuffix(": ELPAC")
        for name, metric in results.metrics.items()
        if metric.meaning.endswith(": ELPAC") and not name.startswith(tuple(fits.directions))
    }


def _methods_of(results: Results, name: str) -> dict[str, Estimate]:
    return {
        method: results.metrics[name + suffix]
        for suffix, method in _METHODS.items()
        if name + suffix in results.metrics
    }


def _baselines(fits: Fits, results: Results) -> Section:
    titles = compared(fits, results) | {"log_likelihood": "Held-out log-likelihood, nats a person"}
    panels = {title: _methods_of(results, name) for name, title in titles.items()}
    for name in results.metrics:
        if name.endswith("_cox_known") and not name.startswith(tuple(fits.directions)):
            added = {
                f"with {method}": found for method, found in _methods_of(results, name.removesuffix("_known")).items()
            }
            title = f"C-index for '{name.removesuffix('_cox_known')}', with known predictors"
            panels[title] = added | {"known predictors alone": results.metrics[name]}
    text = (
        "Higher is better. Each method was fitted on the same folds and covariate-adjusted features. These "
        "intervals can overlap where the paired difference under Claims is clear."
    )
    cautions, table = [], []
    if not any(column.startswith(("_true.", "_outcome.", "_time.")) for column in fits.cohort.visits.columns):
        cautions.append(
            "No outcome judges these stages. Name a column that the model never sees, such as a biopsy grade or a "
            "survival time, under source.outcomes. The table shows only how far the simple scores agree with ELPAC."
        )
        table = [
            {
                "Method": method.name,
                "Spearman with ELPAC's stage": f"{_agreement(fits.held_out, column):.3f}",
            }
            for column, method in STAGING_METHODS.items()
            if method.suffix and column in fits.held_out
        ]
    data = figure_data.estimates(panels)
    return Section("baselines", "Baselines", text, figures.comparisons(data), data, table, cautions)


def _agreement(held_out: pl.DataFrame, column: str) -> float:
    return float(held_out.select(pl.corr("stage", column, method="spearman")).item())


def _outcomes(fits: Fits, results: Results, stages: pl.DataFrame) -> Iterator[Section]:
    values = results.values
    timed = [column.removeprefix("_time.") for column in fits.cohort.visits.columns if column.startswith("_time.")]
    for name in (name for name in timed if f"{name}_c_index" in values):
        text = (
            f"Of {values[f'{name}_people']:,} people at risk, {values[f'{name}_events']:,} had the event. Kaplan–Meier "
            "curves follow them from the visit at which they were staged, by a model that never saw them."
        )
        data = figure_data.survival(fits.cohort, stages, name)
        figure = figures.survival(data) if data.height else None
        yield Section("outcome_" + re.sub(r"\W", "_", name), f"Time to {name}", text, figure, data)


def _transfer(fits: Fits, results: Results) -> Section:
    titles = compared(fits, results) | {
        name: f"Gain in C-index for '{name.removesuffix('_c_index_gain')}'"
        for name in results.metrics
        if name.endswith("_c_index_gain")
    }
    titles |= {"coverage": "Coverage of 90% intervals", "stage_agreement": "Spearman with the pooled model's stage"}
    rows = {f"{own} → {others}": prefix for prefix, (own, others) in fits.directions.items()} | {
        "pooled, out of fold": ""
    }
    panels = {
        title: {row: results.metrics[prefix + name] for row, prefix in rows.items() if prefix + name in results.metrics}
        for name, title in titles.items()
        if any(prefix + name in results.metrics for prefix in fits.directions)
    }
    text = (
        "A model, and all that is fitted before it, saw one cohort and was applied to the others as it stood. Their "
        "sites are unadjusted, and a tracer or assay that it never met counts as not measured. Only the numbers of "
        "subtypes and axes come from the pooled model."
    )
    data = figure_data.estimates(panels)
    return Section("transfer", "Across cohorts", text, figures.comparisons(data, contrast=False), data)


def _groups(fits: Fits, stages: pl.DataFrame) -> Iterator[Section]:
    design = fits.cohort.design
    if design.group and (data := figure_data.stage_by_group(fits.cohort, stages)).height:
        circular = (
            "This view is circular: these groups anchored the fit, so stages are expected to follow them. A person's "
            "own label never sets their out-of-fold stage, but agreement with it is no independent validation."
        )
        text = f"Groups of fewer than {FEW_PEOPLE} people are left out."
        cautions = [circular] * bool(design.healthy or design.endpoints)
        yield Section("groups", "Stage by diagnosis", text, figures.stage_by_group(data), data, cautions=cautions)


def _calibration(fits: Fits, results: Results, stages: pl.DataFrame) -> Iterator[Section]:
    design = fits.cohort.design
    levels = {"ELPAC": hidden_levels(fits.held_out, list(design.features))}
    if fits.model.axes:
        levels["ELPAC without axes"] = hidden_levels(fits.held_out, list(design.features), "no_axes.level")
    text = (
        f"Each {hidden_unit(design)} in turn was hidden from held-out people and predicted from the rest. "
        "Below the line, intervals are too narrow."
    )
    data = figure_data.calibration(levels, stages["weight"].to_numpy())
    yield Section("calibration", "Calibration", text, figures.calibration(data), data)

    by_modality = {name: results.metrics[f"coverage_of_{name}"] for name in design.modalities}
    data = figure_data.estimates({"Coverage of 90% intervals for hidden values": by_modality})
    text = "A Gaussian interval cannot match a binary or coarse feature."
    figure = figures.comparisons(data, contrast=False, band=COVERAGE_BAND)
    yield Section("coverage", "Coverage by modality", text, figure, data)
