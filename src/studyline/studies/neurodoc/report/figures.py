"""The figures of the report and of the review page."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from studyline.evidence.figures import GREY, PALETTE, blank, panels
from studyline.studies.neurodoc.method.previews import SHOWN_AS, SPECTRUM
from studyline.studies.neurodoc.method.survey import Trace

_MOST_CHANNELS = 32
_MOST_LINES = 8


def leakage(pairs: pl.DataFrame) -> Figure:
    """Rows of `title, stated, shuffled`."""
    figure, (plot,) = panels(1, 1, 0.5 + 0.26 * pairs.height)
    rows = np.arange(pairs.height)
    plot.hlines(rows, pairs["stated"], pairs["shuffled"], color=GREY)
    plot.plot(pairs["stated"], rows, "o", label="the stated split")
    plot.plot(pairs["shuffled"], rows, "D", label="windows shuffled", markersize=5)
    plot.set_yticks(rows, pairs["title"])
    plot.set(ylim=(pairs.height - 0.5, -0.5), xlabel="balanced accuracy")
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def class_signals(previews: pl.DataFrame) -> Figure:
    """A panel for each task's spectra, and one for its waves if its windows are locked to events."""
    groups = previews.partition_by("task", "panel", as_dict=True)
    figure, plots = panels(len(groups), 2 if len(groups) in (1, 2, 4) else 3, 2.1)
    for plot, ((task, panel), rows) in zip(plots, groups.items(), strict=True):
        _lines(plot, rows)
        if panel == SPECTRUM:
            plot.set(title=f"{task}: spectrum", xlabel="Hz", ylabel="dB µV²/Hz")
        else:
            plot.set(title=f"{task}: mean wave at {panel}", xlabel="s from the event", ylabel="µV")
    return figure


def trace(shown: Trace) -> Figure:
    rows = np.unique(np.linspace(0, len(shown.labels) - 1, _MOST_CHANNELS).round().astype(int))
    eeg = np.nan_to_num(shown.eeg[rows])
    spacing = float(f"{6 * np.median(eeg.std(axis=1)) or 1:.1g}")
    figure = blank(1.4 + 0.22 * len(rows))
    plot, time = figure.subplots(), shown.start_s + np.arange(eeg.shape[1]) / SHOWN_AS.sampling_rate
    plot.plot(time, (eeg - spacing * np.arange(len(rows))[:, None]).T, color=PALETTE[0], linewidth=0.5)
    for onset, label in shown.events[:60]:
        plot.axvline(onset, color=PALETTE[1], linewidth=0.7)
        plot.text(onset, 1.01, label[:16], transform=plot.get_xaxis_transform(), color=PALETTE[1], size=7)
    plot.set_yticks(-spacing * np.arange(len(rows)), [shown.labels[row] for row in rows])
    plot.set(xlabel=f"s; the rows are {spacing:g} µV apart", ylim=(-spacing * len(rows), spacing), xmargin=0)
    return figure


def _lines(plot: Axes, rows: pl.DataFrame) -> None:
    lines = rows.partition_by("line", as_dict=True)
    for (name,), line in lines.items():
        plot.plot(line["x"], line["value"], linewidth=1, label=f" {name[:28]}")  # a leading _ would hide it
    if len(lines) <= _MOST_LINES:
        plot.legend(fontsize=7, title="class", title_fontsize=7)
