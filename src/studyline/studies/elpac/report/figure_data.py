"""The table behind each figure. They hold curves, bins and counts, never one person."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.stats import CensoredData, ecdf

from studyline.evidence.figures import estimate_table
from studyline.evidence.results import Estimate
from studyline.evidence.statistics import Array
from studyline.sources.table import fold_labels
from studyline.studies.elpac.data.cohort import FEW_PEOPLE, Cohort, visit_weights
from studyline.studies.elpac.evaluation.outcomes import first_to_last
from studyline.studies.elpac.method import structure
from studyline.studies.elpac.method.estimator import Elpac
from studyline.studies.elpac.settings import Design

_MOST_GROUPS = 15
_QUANTILES = {"p10": 0.1, "p25": 0.25, "median": 0.5, "p75": 0.75, "p90": 0.9}
_THIRDS = ("earliest third", "middle third", "latest third")
_ENOUGH = pl.col("people") >= FEW_PEOPLE


def staged_visits(cohort: Cohort, held_out: pl.DataFrame) -> pl.DataFrame:
    people = cohort.visits[cohort.design.id]
    return held_out.select("stage", "subtype", "subtype_call", id=people, weight=visit_weights(people))


def estimates(panels: Mapping[str, Mapping[str, Estimate]]) -> pl.DataFrame:
    return estimate_table(
        ({"panel": panel, "name": name}, each) for panel in panels for name, each in panels[panel].items()
    )


def trajectories(fitted: pl.DataFrame, design: Design, x: Array, stages: pl.DataFrame) -> pl.DataFrame:
    """The `fitted` curves, and the `observed` means in each tenth of the stages."""
    observed = [
        stages.with_columns(value=pl.Series(values, nan_to_null=True))
        .drop_nulls("value")
        .group_by("subtype", tenth=_bin(10))
        .agg(_weighted_mean("stage"), _weighted_mean("value"), feature=pl.lit(name), people=pl.n_unique("id"))
        .filter(_ENOUGH)
        .sort("subtype", "tenth")
        .select(pl.exclude("tenth"), series=pl.lit("observed"))
        for name, values in zip(design.features, x.T, strict=True)
    ]
    return pl.concat([fitted.with_columns(series=pl.lit("fitted")), *observed], how="diagonal_relaxed")


def stage_by_subtype(stages: pl.DataFrame) -> pl.DataFrame:
    counts = stages.group_by(stage=_bin(20), subtype="subtype_call").agg(people=pl.sum("weight").round(3))
    return counts.sort("subtype", "stage")


def ordering(model: Elpac) -> pl.DataFrame:
    rows = [
        (subtype, modality, stage)
        for subtype, stages in enumerate(structure.timing(model).tolist(), start=1)
        for modality, stage in zip(model.design.modalities, stages, strict=True)
    ]
    return pl.DataFrame(rows, ["subtype", "modality", "stage"], orient="row")


def stage_by_group(cohort: Cohort, stages: pl.DataFrame) -> pl.DataFrame:
    design = cohort.design
    roles = dict.fromkeys(fold_labels(design.healthy), "healthy anchor")
    roles |= dict.fromkeys(fold_labels(design.endpoints), "endpoint")
    labelled = stages.with_columns(
        group=cohort.visits[str(design.group)].fill_null("blank"), spelling=cohort.visits["_group"].fill_null("blank")
    )
    rows = [
        {"group": part["spelling"][0], "role": roles.get(group, "unlabelled"), "people": part["id"].n_unique()}
        | _quantiles(part["stage"].to_numpy(), part["weight"].to_numpy())
        for (group,), part in labelled.sort("group").group_by("group", maintain_order=True)
    ]
    largest = pl.DataFrame(rows).filter(_ENOUGH).sort("people", descending=True, maintain_order=True).head(_MOST_GROUPS)
    return largest.sort("median", "group")


def calibration(levels: dict[str, Array], weights: Array) -> pl.DataFrame:
    rows = [
        (name, nominal, weights @ (np.abs(level - 0.5) <= nominal / 2).sum(1) / (weights @ np.isfinite(level).sum(1)))
        for name, level in levels.items()
        for nominal in np.arange(1, 20) / 20
    ]
    return pl.DataFrame(rows, ["method", "nominal", "covered"], orient="row")


def missingness(design: Design, x: Array, stages: pl.DataFrame) -> pl.DataFrame:
    """The percentage who lack each `feature` and, in each tenth of the stages, each whole `modality`."""
    absent, weights = np.isnan(x), stages["weight"].to_numpy()
    parts = [pl.DataFrame({"feature": list(design.features), "percent": 100 * np.average(absent, 0, weights)})]
    for index, modality in enumerate(design.modalities):
        lacking = stages.with_columns(
            percent=100 * pl.lit(absent[:, np.array(design.membership) == index].all(1)).cast(pl.Float64)
        )
        tenths = lacking.group_by(stage=_bin(10)).agg(_weighted_mean("percent"), people=pl.n_unique("id"))
        parts.append(tenths.filter(_ENOUGH).sort("stage").with_columns(modality=pl.lit(modality)))
    return pl.concat(parts, how="diagonal")


def survival(cohort: Cohort, stages: pl.DataFrame, outcome: str) -> pl.DataFrame:
    """Kaplan–Meier curves by thirds of stage, on a grid of times, while five people or more are at risk."""
    followed = stages.with_columns(time=cohort.visits[f"_time.{outcome}"], event=cohort.visits[f"_event.{outcome}"])
    followed = followed.drop_nulls(["time", "event"]).sort("time", descending=True, maintain_order=True)
    followed = followed.unique("id", keep="first", maintain_order=True)
    third = (3 * (followed["stage"].rank("ordinal") - 1) // followed.height).to_numpy()
    grid = np.linspace(0, np.quantile(followed["time"].to_numpy(), 0.98), 41)
    curves = []
    for index, name in enumerate(_THIRDS):
        time, event = (followed[column].to_numpy()[third == index] for column in ("time", "event"))
        curve = ecdf(CensoredData.right_censored(time, ~event)).sf
        columns = {"time": grid, "event_free": curve.evaluate(grid), "people": (time >= grid[:, None]).sum(1)}
        curves.append(pl.DataFrame({"outcome": outcome, "stage": name, **columns}).filter(_ENOUGH))
    return pl.concat(curves)


def progression(cohort: Cohort, stages: pl.DataFrame) -> pl.DataFrame:
    """Changes of stage from first visit to last, in up to six groups of people by the time between the two."""
    changes = first_to_last(cohort, stages["stage"].to_numpy()).sort("years", maintain_order=True)
    count = min(6, max(1, changes.height // (4 * FEW_PEOPLE)))
    groups = changes.with_columns(group=pl.int_range(pl.len()) * count // pl.len()).partition_by("group")
    return pl.DataFrame(
        {"time": part["years"].mean(), "people": part.height}
        | _quantiles(part["change"].to_numpy(), np.ones(part.height))
        for part in groups
    )


def _bin(count: int) -> pl.Expr:
    """The centre of a stage's bin."""
    return (((pl.col("stage") * count).floor().clip(0, count - 1) + 0.5) / count).round(3)


def _weighted_mean(column: str) -> pl.Expr:
    return (pl.col(column) * pl.col("weight")).sum() / pl.sum("weight")


def _quantiles(values: Array, weights: Array) -> dict[str, float]:
    found = np.quantile(values, list(_QUANTILES.values()), weights=weights, method="inverted_cdf")
    return dict(zip(_QUANTILES, found.round(3).tolist(), strict=True))
