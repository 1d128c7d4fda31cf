"""ELPAC's figures. They show curves, bins and counts, never one person."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from studyline.evidence.figures import GREY, PALETTE, WIDTH, dot_plot, panels
from studyline.evidence.results import Estimate
from studyline.studies.elpac.settings import Design
from studyline.studies.elpac.standardise import FEW_PEOPLE, Array

DETERMINED = 0.7
"""The probability from which a subtype is shown as assigned."""
_STAGE_BINS = np.linspace(0, 1, 21)
_TENTHS = np.linspace(0, 1, 11)


def trajectories(curves: pl.DataFrame, design: Design, x: Array, stages: pl.DataFrame) -> Figure:
    figure, plots = panels(len(design.features), 5, 1.55)
    modalities = list(design.modalities)
    for plot, name, modality, values in zip(plots, design.features, design.membership, x.T, strict=True):
        _bands(plot, curves.filter(feature=name))
        binned = (
            stages.with_columns(value=pl.Series(values, nan_to_null=True))
            .drop_nulls("value")
            .group_by("subtype", tenth=(pl.col("stage") * 10).floor())
            .agg(pl.mean("stage", "value"), people=pl.col("id").n_unique())
            .filter(pl.col("people") >= FEW_PEOPLE)
            .sort("subtype", "tenth")
        )
        plot.scatter(binned["stage"], binned["value"], 7, [PALETTE[k - 1] for k in binned["subtype"]], linewidths=0)
        plot.set_title(f"{_short(name)}\n{_short(modalities[modality])}", loc="left", size=8.5)
    figure.supylabel("standard deviations from " + ("health" if design.healthy else "the mean"), size=9)
    figure.supxlabel("stage", size=9)
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside upper right", ncols=6)
    return figure


def stage_by_subtype(stages: pl.DataFrame, timing: Array, design: Design) -> Figure:
    figure, (counts, order) = panels(2, 2, 2.5)
    assigned = stages.filter(pl.col("subtype_probability") >= DETERMINED)
    groups = [assigned.filter(subtype=k + 1) for k in range(len(timing))]
    groups.append(stages.filter(pl.col("subtype_probability") < DETERMINED))
    counts.hist(
        [group["stage"].to_numpy() for group in groups],
        _STAGE_BINS.tolist(),
        weights=[group["weight"].to_numpy() for group in groups],
        stacked=True,
        rwidth=0.9,
        color=[*PALETTE[: len(timing)], "#c5cad1"],
        label=[*(f"subtype {k + 1}" for k in range(len(timing))), "undetermined"],
    )
    counts.set(xlabel="stage, out of fold", ylabel="people", xlim=(0, 1))
    figure.legend(loc="outside upper left", ncols=7)
    for subtype, when in enumerate(timing):
        order.plot(when, np.arange(len(when)) + 0.12 * (subtype - (len(timing) - 1) / 2), "o", color=PALETTE[subtype])
    order.set_yticks(range(len(design.modalities)), [_short(name) for name in design.modalities])
    order.set(
        xlabel="mean stage at which a modality changes",
        xlim=(0, 1),
        ylim=(len(design.modalities) - 0.5, -0.5),
    )
    order.grid(axis="y", color="#e8ecf0")
    return figure


def stage_by_group(groups: dict[str, pl.DataFrame]) -> Figure:
    figure, (plot,) = panels(1, 1, 0.4 * len(groups) + 0.2)
    for position, group in enumerate(groups.values()):
        levels = [0.1, 0.25, 0.5, 0.75, 0.9]
        ends = np.quantile(group["stage"].to_numpy(), levels, weights=group["weight"].to_numpy(), method="inverted_cdf")
        plot.hlines(position, ends[0], ends[4], color=PALETTE[0])
        plot.hlines(position, ends[1], ends[3], color=PALETTE[0], linewidth=9)
        plot.plot(ends[2], position, "|", color="white", markeredgewidth=2, markersize=9)
    plot.set_yticks(range(len(groups)), list(groups))
    plot.set(
        xlabel="stage, out of fold: median, middle half and middle 80%",
        xlim=(0, 1),
        ylim=(len(groups) - 0.5, -0.5),
    )
    return figure


def loadings(table: pl.DataFrame, design: Design) -> Figure:
    features = list(design.features)
    figure, plots = panels(table["axis"].n_unique(), 8, 0.17 * len(features) + 0.4, share_x=True, share_y=True)
    colours = [["#33475b", "#8fa9bf"][modality % 2] for modality in design.membership]
    boundaries = np.flatnonzero(np.diff(design.membership)) + 0.5
    for axis, plot in enumerate(plots, start=1):
        plot.barh(range(len(features)), table.filter(axis=axis)["loading"], color=colours)
        plot.axvline(0, color=GREY, linewidth=0.6)
        plot.hlines(boundaries, -1, 1, color="#dde2e8", linewidth=0.8)
        plot.set(title=f"axis {axis}", xlabel="loading", xlim=(-1, 1), ylim=(len(features) - 0.5, -0.5))
    plots[0].set_yticks(range(len(features)), [_short(name) for name in features])
    for modality, members in design.modalities.items():
        plots[-1].text(
            1.03,
            float(np.mean([features.index(name) for name in members])),
            _short(modality),
            va="center",
            color=GREY,
        )
    return figure


def activations(curves: pl.DataFrame) -> Figure:
    figure, plots = panels(curves["axis"].n_unique(), 4, 2.1, share_y=True)
    for axis, plot in enumerate(plots, start=1):
        _bands(plot, curves.filter(axis=axis))
        plot.set(title=f"axis {axis}", xlabel="stage")
    plots[0].set_ylabel("standard deviation along the axis")
    plots[0].set_ylim(bottom=0)
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside upper right", ncols=6)
    return figure


def calibration(levels: dict[str, Array], weights: Array, by_modality: dict[str, Estimate]) -> Figure:
    figure, (curve, modalities) = panels(2, 2, max(2.7, 0.35 * len(by_modality)))
    nominal = np.linspace(0.05, 0.95, 19)
    curve.axhline(0, color="black", linewidth=0.7)
    for (name, level), colour in zip(levels.items(), (PALETTE[0], GREY), strict=False):
        measured = weights @ np.isfinite(level).sum(1)
        covered = np.array([weights @ (np.abs(level - 0.5) <= share / 2).sum(1) for share in nominal]) / measured
        curve.plot(nominal, covered - nominal, color=colour, label=name)
    reach = max(0.06, *np.abs(curve.get_ylim()))
    curve.set(xlabel="nominal coverage", ylabel="actual less nominal coverage", ylim=(-reach, reach))
    curve.legend()
    dot_plot(modalities, {_short(name): found for name, found in by_modality.items()}, contrast=False)
    modalities.axvspan(0.87, 0.93, color="#e8f4ee", zorder=0)
    modalities.set_xlabel("coverage of 90% intervals for hidden values")
    return figure


def missingness(design: Design, x: Array, stages: pl.DataFrame) -> Figure:
    figure = Figure(figsize=(WIDTH, 0.17 * len(design.features) + 1.1), layout="constrained")
    by_feature, by_stage = figure.subplots(1, 2)
    weights, absent = stages["weight"].to_numpy(), np.isnan(x)
    by_feature.barh(range(x.shape[1]), 100 * np.average(absent, axis=0, weights=weights), color="#8fa9bf")
    by_feature.set_yticks(range(x.shape[1]), [_short(name) for name in design.features])
    by_feature.set(xlabel="missing, % of people", xlim=(0, 100), ylim=(x.shape[1] - 0.5, -0.5))
    people = np.histogram(stages["stage"], _TENTHS, weights=weights)[0]
    for index, modality in enumerate(design.modalities):
        lacking = absent[:, np.array(design.membership) == index].all(1)
        counts = np.histogram(stages["stage"], _TENTHS, weights=weights * lacking)[0]
        share = 100 * counts / np.where(people >= FEW_PEOPLE, people, np.nan)
        by_stage.plot(
            _TENTHS[1:] - 0.05,
            share,
            ["o-", "s--", "^:"][index // 6 % 3],
            markersize=3,
            label=_short(modality),
        )
    by_stage.set(xlabel="stage, out of fold", ylabel="whole modality missing, %", xlim=(0, 1), ylim=(-2, 102))
    by_stage.legend(ncols=2)
    return figure


def baselines(comparisons: dict[str, dict[str, Estimate]]) -> Figure:
    figure, plots = panels(len(comparisons), 2, 1.7)
    for plot, (title, estimates) in zip(plots, comparisons.items(), strict=True):
        dot_plot(plot, estimates)
        plot.set_title(title, loc="right")
    return figure


def _bands(plot: Axes, curves: pl.DataFrame) -> None:
    for (subtype,), curve in curves.group_by("subtype", maintain_order=True):
        colour = PALETTE[subtype - 1]
        plot.fill_between(curve["stage"], curve["low"], curve["high"], color=colour, alpha=0.2, linewidth=0)
        plot.plot(curve["stage"], curve["value"], color=colour, label=f"subtype {subtype}")
    plot.set_xlim(0, 1)


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:12]}…{name[-11:]}"
