"""ELPAC's figures. Each is drawn from one table alone, which is saved beside it."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from studyline.evidence.figures import GREY, PALE, PALE_GREEN, PALETTE, SILVER, SLATES, dot_plot, panels
from studyline.studies.elpac.method.estimator import UNDETERMINED
from studyline.studies.elpac.settings import Design


def comparisons(data: pl.DataFrame, contrast: bool = True, band: tuple[float, float] | None = None) -> Figure:
    parts = data.partition_by("panel")
    figure, plots = panels(len(parts), 2, 0.75 + 0.27 * max(part.height for part in parts))
    for plot, part in zip(plots, parts, strict=True):
        dot_plot(plot, part, contrast=contrast)
        plot.set_title(part["panel"][0])
        if band:
            plot.axvspan(*band, color=PALE_GREEN, zorder=0)
    return figure


def trajectories(data: pl.DataFrame, design: Design) -> Figure:
    figure, plots = panels(len(design.features), 5, 1.55)
    modalities = list(design.modalities)
    for plot, name, modality in zip(plots, design.features, design.membership, strict=True):
        _bands(plot, data.filter(feature=name, series="fitted"))
        means = data.filter(feature=name, series="observed")
        plot.scatter(means["stage"], means["value"], 7, [PALETTE[k - 1] for k in means["subtype"]], linewidths=0)
        plot.set_title(f"{_short(name)}\n{_short(modalities[modality])}", loc="left", size=8.5)
        plot.set_xticks([0, 0.5, 1])
        plot.locator_params("y", nbins=4)
    figure.supylabel("standard deviations from " + ("health" if design.healthy else "the mean"), size=9)
    figure.supxlabel("stage", size=9)
    _legend_above(figure, plots[0])
    return figure


def stage_by_subtype(data: pl.DataFrame) -> Figure:
    figure, (plot,) = panels(1, 1, 2.2)
    stacked = data.with_columns(below=pl.col("people").cum_sum().over("stage") - pl.col("people"))
    for (call,), part in stacked.group_by("subtype", maintain_order=True):
        colour, label = (SILVER, call) if call == UNDETERMINED else (PALETTE[int(call) - 1], f"subtype {call}")
        plot.bar(part["stage"], part["people"], 0.045, part["below"], color=colour, label=label)
    plot.set(xlabel="stage, out of fold", ylabel="people", xlim=(0, 1))
    _legend_above(figure, plot)
    return figure


def ordering(data: pl.DataFrame) -> Figure:
    modalities, subtypes = data["modality"].unique(maintain_order=True), data["subtype"].n_unique()
    figure, (plot,) = panels(1, 1, 0.3 * len(modalities) + 0.4)
    for (subtype,), part in data.group_by("subtype", maintain_order=True):
        rows = np.arange(len(modalities)) + 0.12 * (subtype - (subtypes + 1) / 2)
        plot.plot(part["stage"], rows, "o", color=PALETTE[subtype - 1], label=f"subtype {subtype}")
    _name_rows(plot, [_short(name) for name in modalities])
    plot.set(xlabel="mean stage at which a modality changes", xlim=(0, 1))
    plot.grid(axis="y", color=PALE)
    _legend_above(figure, plot)
    return figure


def stage_by_group(data: pl.DataFrame) -> Figure:
    figure, (plot,) = panels(1, 1, 0.3 * data.height + 0.2)
    rows = range(data.height)
    plot.hlines(rows, data["p10"], data["p90"], color=PALETTE[0])
    plot.hlines(rows, data["p25"], data["p75"], color=PALETTE[0], linewidth=9)
    plot.plot(data["median"], rows, "|", color="white", markeredgewidth=2, markersize=9)
    _name_rows(plot, [f"{group[:30]} ({role}, {people:,} people)" for group, role, people, *_ in data.iter_rows()])
    plot.set(xlabel="stage, out of fold: median, middle half and middle 80%", xlim=(0, 1))
    return figure


def loadings(data: pl.DataFrame, design: Design) -> Figure:
    features = list(design.features)
    figure, plots = panels(data["axis"].n_unique(), 8, 0.17 * len(features) + 0.4, share_x=True, share_y=True)
    colours = [SLATES[modality % 2] for modality in design.membership]
    boundaries = np.flatnonzero(np.diff(design.membership)) + 0.5
    for axis, plot in enumerate(plots, start=1):
        plot.barh(range(len(features)), data.filter(axis=axis)["loading"], color=colours)
        plot.axvline(0, color=GREY, linewidth=0.6)
        plot.hlines(boundaries, -1, 1, color=PALE, linewidth=0.8)
        plot.set(title=f"axis {axis}", xlabel="loading", xlim=(-1, 1))
    _name_rows(plots[0], [_short(name) for name in features])
    for modality, members in design.modalities.items():
        middle = float(np.mean([features.index(name) for name in members]))
        plots[-1].text(1.03, middle, _short(modality), va="center", color=GREY)
    return figure


def activations(data: pl.DataFrame) -> Figure:
    figure, plots = panels(data["axis"].n_unique(), 4, 2.1, share_y=True)
    for axis, plot in enumerate(plots, start=1):
        _bands(plot, data.filter(axis=axis))
        plot.set(title=f"axis {axis}", xlabel="stage")
    plots[0].set_ylabel("standard deviation along the axis")
    plots[0].set_ylim(bottom=0)
    _legend_above(figure, plots[0])
    return figure


def selection(data: pl.DataFrame) -> Figure:
    across, lines = ("axes", "subtypes") if data["axes"].n_unique() > 1 else ("subtypes", "axes")
    figure, (plot,) = panels(1, 1, 2.4)
    for (count,), part in data.group_by(lines, maintain_order=True):
        plot.errorbar(part[across], part["gain"], part["standard_error"], fmt="o-", label=f"{lines}: {count}")
    plot.plot(data.filter("chosen")[across], [0], "o", color="black", fillstyle="none", markersize=14, label="chosen")
    plot.axhline(0, color=GREY, linewidth=0.6)
    plot.set(xlabel=across, ylabel="held-out nats a person,\nless the chosen model's", xticks=data[across].unique())
    _legend_above(figure, plot)
    return figure


def stability(data: pl.DataFrame) -> Figure:
    measures = {"stage": "Spearman", "subtypes": "adjusted Rand index", "subtype": "Jaccard", "axis": "cosine"}
    parts = data.partition_by("part", "number", as_dict=True)
    figure, (plot,) = panels(1, 1, 0.28 * len(parts) + 0.2)
    for row, part in enumerate(parts.values()):
        plot.plot(part["agreement"], [row] * part.height, "o", color=PALETTE[0], alpha=0.45, clip_on=False)
    _name_rows(plot, [f"{part} {number or ''} ({measures[part]})".replace("  ", " ") for part, number in parts])
    plot.set(xlabel="agreement of each refit with the model", xlim=(min(0, *data["agreement"]), 1))
    plot.grid(axis="y", color=PALE)
    return figure


def survival(data: pl.DataFrame) -> Figure:
    figure, (plot,) = panels(1, 1, 2.6)
    for (stage,), part in data.group_by("stage", maintain_order=True):
        plot.step(part["time"], part["event_free"], where="post", label=f"{stage} of stages ({part['people'][0]:,})")
    plot.set(xlabel="time from the visit", ylabel="share without the event", xlim=(0, None), ylim=(0, 1.02))
    _legend_above(figure, plot)
    return figure


def progression(data: pl.DataFrame) -> Figure:
    figure, (plot,) = panels(1, 1, 2.2)
    plot.axhline(0, color=GREY, linewidth=0.6)
    plot.vlines(data["time"], data["p10"], data["p90"], color=PALETTE[0])
    plot.vlines(data["time"], data["p25"], data["p75"], color=PALETTE[0], linewidth=9)
    plot.plot(data["time"], data["median"], "_", color="white", markeredgewidth=2, markersize=9)
    plot.set(xlabel="time from first visit to last", ylabel="change of stage", xlim=(0, None))
    return figure


def calibration(data: pl.DataFrame) -> Figure:
    figure, (plot,) = panels(1, 1, 2.2)
    plot.axhline(0, color="black", linewidth=0.7)
    for part, colour in zip(data.partition_by("method"), (PALETTE[0], GREY), strict=False):
        plot.plot(part["nominal"], part["covered"] - part["nominal"], color=colour, label=part["method"][0])
    reach = max(0.06, *np.abs(plot.get_ylim()))
    plot.set(xlabel="nominal coverage", ylabel="actual less nominal coverage", ylim=(-reach, reach))
    _legend_above(figure, plot)
    return figure


def missingness(data: pl.DataFrame) -> Figure:
    features = data.drop_nulls("feature")
    figure, (by_feature, by_stage) = panels(2, 2, 0.17 * features.height + 0.5)
    by_feature.barh(range(features.height), features["percent"], color=SLATES[1])
    _name_rows(by_feature, [_short(name) for name in features["feature"]])
    by_feature.set(xlabel="missing, % of people", xlim=(0, 100))
    for index, part in enumerate(data.drop_nulls("modality").partition_by("modality")):
        style = ["o-", "s--", "^:"][index // 6 % 3]
        by_stage.plot(part["stage"], part["percent"], style, markersize=3, label=_short(part["modality"][0]))
    by_stage.set(xlabel="stage, out of fold", ylabel="whole modality missing, %", xlim=(0, 1), ylim=(-2, 102))
    _legend_above(figure, by_stage)
    return figure


def _bands(plot: Axes, curves: pl.DataFrame) -> None:
    for (subtype,), curve in curves.group_by("subtype", maintain_order=True):
        colour = PALETTE[subtype - 1]
        plot.fill_between(curve["stage"], curve["low"], curve["high"], color=colour, alpha=0.2, linewidth=0)
        plot.plot(curve["stage"], curve["value"], color=colour, label=f"subtype {subtype}")
    plot.set_xlim(0, 1)


def _name_rows(plot: Axes, names: list[str]) -> None:
    plot.set_yticks(range(len(names)), names)
    plot.set_ylim(len(names) - 0.5, -0.5)


def _legend_above(figure: Figure, plot: Axes) -> None:
    figure.legend(*plot.get_legend_handles_labels(), loc="outside upper right", ncols=7)


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:12]}…{name[-11:]}"
