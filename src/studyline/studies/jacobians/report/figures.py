"""Spectra in the complex plane, and curves over depth."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from studyline.evidence.figures import GREY, PALETTE, SILVER, panels

COLOURS = {"trained": PALETTE[0], "untrained": PALETTE[1]}
_MOST_PANELS, _SHOWN = 6, 0.995


def some_layers(count: int) -> list[int]:
    return sorted(set(np.linspace(0, count - 1, _MOST_PANELS).round().astype(int).tolist()))


def complex_planes(eigenvalues: pl.DataFrame) -> Figure:
    """From rows of `model, layer, real, imaginary`. A few far eigenvalues are counted, not drawn."""
    layers = eigenvalues.partition_by("layer")
    figure, plots = panels(len(layers), 3, 2.9)
    for plot, rows in zip(plots, layers, strict=True):
        reach = pl.max_horizontal((pl.col("real") - 1).abs(), pl.col("imaginary").abs())
        half = max(0.2, 1.1 * rows.select(reach.quantile(_SHOWN)).item())
        plot.add_patch(Circle((0, 0), 1, fill=False, color=SILVER))
        for (model,), own in rows.group_by("model", maintain_order=True):
            plot.plot(own["real"], own["imaginary"], ".", color=COLOURS[model], markersize=2, label=model)
        beyond = f" ({count} beyond the frame)" if (count := rows.filter(reach > half).height) else ""
        plot.set(xlim=(1 - half, 1 + half), ylim=(-half, half), aspect=1, title=f"Block {rows['layer'][0]}{beyond}")
    figure.supxlabel("real part", size=9)
    figure.supylabel("imaginary part", size=9)
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside upper right", ncols=2, markerscale=4)
    return figure


def depth_panels(curves: pl.DataFrame, titles: dict[str, str], chance: dict[str, float]) -> Figure:
    """From rows of `model, measure, layer, value, low, high, of_mean`."""
    figure, plots = panels(len(titles), 3, 2.3)
    for plot, (measure, title) in zip(plots, titles.items(), strict=True):
        over_depth(plot, curves.filter(measure=measure))
        plot.set_title(title)
        if measure in chance:
            plot.axhline(chance[measure], color=GREY, linestyle=":")
    figure.legend(*plots[0].get_legend_handles_labels(), loc="outside upper right", ncols=4)
    return figure


def over_depth(plot: Axes, curves: pl.DataFrame) -> None:
    for (model,), rows in curves.group_by("model", maintain_order=True):
        layer, value, low, high = rows.select("layer", "value", "low", "high").cast(pl.Float64).to_numpy().T
        plot.plot(layer, value, ".-", color=COLOURS[model], label=model)
        plot.fill_between(layer, low, high, color=COLOURS[model], alpha=0.2, linewidth=0)
        if "of_mean" in rows:
            plot.plot(layer, rows["of_mean"], "--", color=COLOURS[model], linewidth=0.8, label=f"{model}, mean J")
    plot.set_xlabel("block")
    plot.locator_params("x", integer=True)
