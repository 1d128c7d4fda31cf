"""The figures of the report."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from numpy.typing import NDArray

from studyline.evidence.figures import GREY, PALETTE, SILVER, blank, panels
from studyline.studies.eegx.data.scalp import CENTRE, RADIUS, Sites, interpolated

_EDGE = 1.3 * RADIUS
_MOST_NAMED_UNITS = 40


class ScalpMap(NamedTuple):
    title: str
    unit: str
    sites: Sites
    values: NDArray[np.floating]


def scalp_maps(maps: Sequence[ScalpMap]) -> Figure:
    """From above, nose up. A map is drawn only near its electrodes."""
    figure, plots = panels(len(maps), 4, 2.2)
    line = np.linspace(CENTRE - _EDGE, CENTRE + _EDGE, 120, dtype=np.float32)
    grid = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
    for plot, each in zip(plots, maps, strict=True):
        nearest = np.linalg.norm(grid[:, None] - each.sites[:, :2], axis=-1).min(axis=1)
        hidden = (nearest > 1.9) | (np.linalg.norm(grid - CENTRE, axis=1) > _EDGE)
        image = np.ma.masked_where(hidden, interpolated(each.values, each.sites, grid)).reshape(len(line), -1)
        shown = plot.imshow(image, origin="lower", extent=(line[0], line[-1]) * 2)
        shown.set_clim(min(0, each.values.min()), each.values.max() or 1)
        plot.add_patch(Circle((CENTRE, CENTRE), _EDGE, fill=False, color=GREY, clip_on=False))
        plot.plot(CENTRE + np.array([-0.6, 0, 0.6]), CENTRE + _EDGE + np.array([0, 0.6, 0]), color=GREY, linewidth=1)
        plot.plot(
            *each.sites[:, :2].T, "o", markersize=2.5, color="white", markeredgecolor="black", markeredgewidth=0.4
        )
        plot.set_title(each.title)
        plot.set_axis_off()
        figure.colorbar(shown, ax=plot, label=each.unit, shrink=0.65)
    return figure


def traces(signals: pl.DataFrame, lines: Mapping[str, str]) -> Figure:
    """Rows of `channel, time_s, masked` and a column for each of `lines`, which also gives its title."""
    channels = signals.partition_by("channel", as_dict=True)
    spacing = float(f"{8 * np.median([each['clean'].std() for each in channels.values()]) or 1:.1g}")
    figure = blank(1.1 + 0.5 * len(channels))
    plots = figure.subplots(1, len(lines), sharey=True, sharex=True)
    for plot, (column, title), colour in zip(plots, lines.items(), PALETTE, strict=False):
        for row, own in enumerate(channels.values()):
            plot.plot(own["time_s"], own[column] - row * spacing, color=colour, linewidth=0.6)
            if plot is not plots[1]:
                band = (-0.45 - row) * spacing, (0.45 - row) * spacing
                plot.fill_between(own["time_s"], *band, where=own["masked"], color=GREY, alpha=0.18, linewidth=0)
        plot.set(title=title, xlabel=f"s; the rows are {spacing:g} µV apart", xmargin=0)
    plots[0].set_yticks(-spacing * np.arange(len(channels)), [name for (name,) in channels])
    return figure


def by_unit(units: pl.DataFrame) -> Figure:
    """Rows of `task, unit, name, value`, with the units in the order of the first name's scores."""
    groups = units.partition_by("task", as_dict=True)
    figure, plots = panels(len(groups), 1, 2.4)
    for plot, ((task,), rows) in zip(plots, groups.items(), strict=True):
        wide = rows.pivot("name", index="unit", values="value")
        wide = wide.sort(wide.columns[1], "unit")
        plot.vlines(range(wide.height), wide.drop("unit").min_horizontal(), wide.drop("unit").max_horizontal(), SILVER)
        for name, marker in zip(wide.columns[1:], "oDs^", strict=False):
            plot.plot(wide[name], marker, label=name, markersize=6 if marker == "o" else 4)
        named = wide.height <= _MOST_NAMED_UNITS
        plot.set_xticks(range(wide.height * named), [unit[-12:] for unit in wide["unit"]] * named, size=7)
        plot.tick_params("x", labelrotation=90 * (max(map(len, wide["unit"])) > 3))
        plot.set(title=task, ylabel="balanced accuracy", ylim=(0, 1.04))
        plot.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def robustness(curves: pl.DataFrame) -> Figure:
    """Rows of `task, kind, name, level, value, low, high, chance`. The first name has its interval."""
    tasks = curves["task"].unique(maintain_order=True)
    figure, plots = panels(2 * len(tasks), 2, 2.4)
    for task, pair in zip(tasks, np.reshape(np.array(plots, object), (-1, 2)), strict=True):
        for plot, kind, label in zip(
            pair, ("channels", "noise"), ("channels left", "white noise, in deviations of the signal"), strict=True
        ):
            _curves(plot, curves.filter(task=task, kind=kind))
            plot.set(title=task, xlabel=label, ylabel="balanced accuracy")
        pair[0].invert_xaxis()
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def _curves(plot: Axes, rows: pl.DataFrame) -> None:
    for index, ((name,), line) in enumerate(rows.partition_by("name", as_dict=True).items()):
        line = line.sort("level")
        plot.plot(line["level"], line["value"], "o-", markersize=3, linewidth=1 + (not index), label=name)
        if not index and not line["low"].has_nulls():
            plot.fill_between(line["level"], line["low"], line["high"], alpha=0.12, linewidth=0)
    plot.axhline(rows["chance"][0], color=GREY, linestyle=":")
    plot.set_xticks(levels := rows["level"].unique().sort().to_list(), [f"{level:g}" for level in levels])


def losses(curve: pl.DataFrame) -> Figure:
    figure, (plot,) = panels(1, 1, 1.6)
    plot.plot(curve["done"], curve["loss"], marker=".")
    plot.set(xlabel="share of pretraining", ylabel="loss", xlim=(0, 1.02))
    return figure
