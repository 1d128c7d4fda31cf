"""Poses drawn on their images. A wrong convention puts the keypoints beside the craft."""

import math
import textwrap
from dataclasses import replace

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from studyline.errors import InputError
from studyline.evidence.figures import panels
from studyline.sources.pose.images import Photo
from studyline.sources.pose.labels import TEST, UNLABELLED
from studyline.sources.pose.poses import POSE, Array, Pose
from studyline.studies.eclipse.data.frames import Frames
from studyline.studies.eclipse.evaluation.estimates import ESTIMATE
from studyline.studies.eclipse.method.crops import Crop

_PIXELS, _COLUMNS, _MOST = 320, 4, 16
_GROUP = ("dataset", "domain", "lighting")
_AXES, _LABEL, _ESTIMATE = ("#ff5252", "#4cd964", "#5aa9ff"), "#ffd400", "#ff4fd8"


def drawable(frames: Frames, rows: pl.DataFrame) -> pl.DataFrame:
    has_camera = [frames.camera(*each) is not None for each in rows.select("dataset", "camera").iter_rows()]
    sound = (
        pl.all_horizontal(pl.col(POSE).is_not_null()) & (pl.col("tz") > 0) & pl.any_horizontal(pl.col(POSE[:4]) != 0)
    )
    return rows.filter(pl.Series(has_camera, dtype=pl.Boolean), sound, pl.col("width").is_not_null())


def examples(frames: Frames) -> pl.DataFrame:
    """Some of every domain and lighting, in turn. The lightings of one domain show the same moments."""
    rows = drawable(frames, frames.table.filter(pl.col("split") != UNLABELLED))
    shuffled = pl.coalesce(pl.concat_str("trajectory", "frame"), "image").hash()
    rows = rows.sort(pl.col("split") != TEST, shuffled).with_columns(turn=pl.int_range(pl.len()).over(_GROUP))
    lines = max(2, math.ceil(rows.select(_GROUP).n_unique() / _COLUMNS))
    return rows.sort("turn", *_GROUP).head(min(_MOST, lines * _COLUMNS)).sort(*_GROUP, "turn")


def overlay(frames: Frames, rows: pl.DataFrame) -> Figure:
    """Labels, and estimates where the rows have them."""
    figure, plots = panels(max(rows.height, _COLUMNS), _COLUMNS, 2.45)
    for plot in plots:
        plot.set_axis_off()
    for plot, photo, row in zip(plots, frames.photos(rows), rows.iter_rows(named=True), strict=False):
        title = ", ".join(dict.fromkeys([frames.title(row["dataset"]), row["domain"], row["lighting"]]))
        label, estimate = Pose.of(np.array([row[name] for name in POSE])), None
        if "rotation_deg" in row:
            title += f": {row['rotation_deg']:.0f}° wrong"
            estimate = Pose.of(np.array([row[name] for name in ESTIMATE]))
        try:
            _draw(plot, photo, frames.keypoints, label, estimate)
        except InputError:  # the checks say what is wrong with it
            title += " cannot be shown"
        plot.set_title(textwrap.fill(title, 32), size=8)
    return figure


def _draw(plot: Axes, photo: Photo, keypoints: Array | None, label: Pose, estimate: Pose | None) -> None:
    camera = photo.camera
    crop = Crop.whole(camera.width, camera.height)
    if keypoints is not None:
        near = Crop.around(label, keypoints, camera)
        if np.abs(near.centre - crop.centre).max() < crop.side / 2:
            crop = replace(near, side=max(1.15 * near.side, crop.side / 20))

    def seen(pose: Pose, points: Array) -> Array:
        return crop.from_image(camera.project(pose.apply(points)), _PIXELS)

    pixels = crop.cut(photo.open(), _PIXELS)
    plot.imshow(pixels, cmap="gray", vmin=0, vmax=max(0.4, float(np.quantile(pixels, 0.999))))
    origin, *tips = seen(label, np.eye(4, 3, -1) * 0.2 * crop.side * label.position[2] / camera.focal[0])
    for tip, colour in zip(tips, _AXES, strict=True):
        plot.plot(*np.transpose([origin, tip]), color=colour, linewidth=1.2)
    if keypoints is not None:
        plot.plot(*seen(label, keypoints).T, "o", color=_LABEL, markerfacecolor="none", markersize=5)
        for pair in np.stack([seen(label, keypoints), seen(estimate, keypoints)], 1) if estimate else []:
            plot.plot(*pair.T, "x-", color=_ESTIMATE, linewidth=0.5, markersize=4, markevery=[1])
    plot.set(xlim=(0, _PIXELS - 1), ylim=(_PIXELS - 1, 0))
