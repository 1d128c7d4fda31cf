"""Poses drawn on their images. A wrong convention puts the keypoints beside the craft."""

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
from studyline.studies.eclipse.estimates import ESTIMATE
from studyline.studies.eclipse.frames import Frames
from studyline.studies.eclipse.model.crops import Crop

_PIXELS, _COLUMNS, _MOST = 320, 4, 16
_AXES, _LABEL, _ESTIMATE = ("#ff5252", "#4cd964", "#5aa9ff"), "#ffd400", "#ff4fd8"


def drawable(frames: Frames, rows: pl.DataFrame) -> pl.DataFrame:
    has_camera = [frames.camera(*each) is not None for each in rows.select("dataset", "camera").iter_rows()]
    sound = (
        pl.all_horizontal(pl.col(POSE).is_not_null()) & (pl.col("tz") > 0) & pl.any_horizontal(pl.col(POSE[:4]) != 0)
    )
    return rows.filter(pl.Series(has_camera, dtype=pl.Boolean), sound, pl.col("width").is_not_null())


def examples(frames: Frames) -> pl.DataFrame:
    """Some of every domain and lighting. Those of one trajectory show the same moment."""
    rows = drawable(frames, frames.table.filter(pl.col("split") != UNLABELLED))
    rows = rows.sort(pl.col("split") != TEST, "trajectory", "frame", "image", maintain_order=True)
    group = "dataset", "domain", "lighting"
    place, size = (
        pl.int_range(pl.len()).over(*group, pl.col("split") == TEST),
        pl.len().over(*group, pl.col("split") == TEST),
    )
    spread = rows.with_columns(turn=(place * 7919 + size // 3) % size).sort(
        pl.col("split") != TEST, "turn", maintain_order=True
    )
    turns = spread.with_columns(turn=pl.int_range(pl.len()).over(group)).sort("turn", *group)
    count = min(_MOST, max(2 * _COLUMNS, -(-rows.select(group).n_unique() // _COLUMNS) * _COLUMNS))
    return turns.head(count).sort(*group, "turn")


def overlay(frames: Frames, rows: pl.DataFrame, titles: list[str]) -> Figure:
    """Labels, and estimates where the rows have them."""
    figure, plots = panels(max(rows.height, _COLUMNS), _COLUMNS, 2.45)
    for plot in plots:
        plot.set_axis_off()
    for plot, photo, row, title in zip(plots, frames.photos(rows), rows.iter_rows(named=True), titles, strict=False):
        label, estimate = (np.array([row.get(name) for name in names], float) for names in (POSE, ESTIMATE))
        try:
            _draw(
                plot,
                photo,
                frames.keypoints,
                Pose.of(label),
                Pose.of(estimate) if np.isfinite(estimate).all() else None,
            )
        except InputError:  # the checks say what is wrong with it
            title += "\ncannot be shown"
        plot.set_title(title, size=8)
    return figure


def captions(frames: Frames, rows: pl.DataFrame) -> list[str]:
    return [
        ", ".join(dict.fromkeys(["simulated" if frames.datasets[dataset].simulated else dataset, domain, lighting]))[
            :48
        ]
        for dataset, domain, lighting in rows.select("dataset", "domain", "lighting").iter_rows()
    ]


def _draw(plot: Axes, photo: Photo, keypoints: Array | None, label: Pose, estimate: Pose | None) -> None:
    camera = photo.camera
    crop = Crop.whole(camera.width, camera.height)
    if keypoints is not None:
        near = Crop.around(label, keypoints, camera)
        crop = (
            replace(near, side=max(1.15 * near.side, crop.side / 20))
            if np.abs(near.centre - crop.centre).max() < crop.side / 2
            else crop
        )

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
