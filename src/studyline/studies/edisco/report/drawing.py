"""Routes and heatmaps, on an instance's own axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from studyline.evidence.figures import PALETTE, SLATES, house_style
from studyline.sources.routing import metrics
from studyline.sources.routing.instance import Instance, Walk
from studyline.sources.routing.solutions import stated_cost


def route_figure(instance: Instance, walk: Walk) -> Figure:
    with house_style():
        figure = Figure(figsize=(8, 8), layout="constrained")
        draw_routes(plot := figure.subplots(), instance, walk)
        routes = f", {len(instance.routes(walk))} routes" * (instance.problem == "cvrp")
        plot.set_title(
            f"{instance.name}: {stated_cost(instance, walk):,.10g} ({metrics.NAMES[instance.metric]}){routes}"
        )
    return figure


def draw_routes(plot: Axes, instance: Instance, walk: Walk) -> None:
    """A depot's edges are faint, since they would hide the rest."""
    points = _draw_nodes(plot, instance)
    edges, route = np.column_stack([walk, np.roll(walk, -1)]), np.cumsum(walk == walk[0]) - 1
    faint = (edges == 0).any(1) & (instance.problem == "cvrp")
    colours, widths = np.array(PALETTE)[route % len(PALETTE)], _line_width(instance) * np.where(faint, 0.5, 1)
    lines = LineCollection(list(points[edges]), colors=colours, linewidths=widths, alpha=np.where(faint, 0.4, 1))
    plot.add_collection(lines)


def draw_heatmap(plot: Axes, instance: Instance, pairs: NDArray[np.int64], heat: NDArray[np.float64]) -> None:
    segments = list(_draw_nodes(plot, instance)[pairs.T])
    plot.add_collection(LineCollection(segments, colors=PALETTE[1], linewidths=_line_width(instance), alpha=heat))


def _draw_nodes(plot: Axes, instance: Instance) -> NDArray[np.float64]:
    points, aspect = instance.coordinates, 1.0
    if metrics.is_spherical(instance.metric):
        points = metrics.degrees(points, instance.metric)[:, ::-1]
        aspect = 1 / max(0.2, np.cos(np.radians(points[:, 1].mean())))
    plot.scatter(points[:, 0], points[:, 1], s=4 * _line_width(instance) ** 2, color=SLATES[0], linewidths=0, zorder=3)
    if instance.problem == "cvrp":
        plot.scatter(points[0, 0], points[0, 1], s=40, marker="s", color="black", zorder=4)
    plot.set_aspect(aspect, "datalim")
    plot.set_axis_off()
    return points


def _line_width(instance: Instance) -> float:
    return float(np.clip(6 / instance.size ** (1 / 3), 0.3, 1.5))
