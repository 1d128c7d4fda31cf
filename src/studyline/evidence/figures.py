"""The look that all studies' figures share. Figures are built without pyplot, so they need no display."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import matplotlib as mpl
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from studyline.evidence.results import Estimate, shown_number

PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]  # Okabe and Ito's
GREY, SILVER, PALE = "#7a828c", "#c5cad1", "#e8ecf0"
SLATES = ["#33475b", "#8fa9bf"]
"""For marks that alternate, or that stand for no method or group."""
PALE_GREEN = "#e8f4ee"
"""The range in which a figure should lie."""
WIDTH = 9.5


@contextmanager
def house_style() -> Iterator[None]:
    """Within it, matplotlib draws in the reports' colours and fonts."""
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rc("font", size=9)
        mpl.rc("axes", titlesize=9, edgecolor=GREY, prop_cycle=cycler(color=PALETTE))
        mpl.rc("axes.spines", top=False, right=False)
        mpl.rc("legend", frameon=False)
        mpl.rc("text", parse_math=False)  # a $ in a user's column name is a dollar sign
        mpl.rc("svg", fonttype="none", hashsalt="studyline")  # editable text, and the same bytes each time
        yield


class _WrappingLayout(ConstrainedLayoutEngine):
    """matplotlib makes no room for the length of a title or an axis label, so a long one is cut off or overlaps."""

    def execute(self, fig: Figure) -> None:
        super().execute(fig)
        for _ in range(5):  # a wrapped label takes room from its plot, which may then be too small for another
            if not sum(_wrap_labels(plot) for plot in fig.axes):
                return
            super().execute(fig)


def _wrap_labels(plot: Axes) -> int:
    """Break the labels that overhang the plot by more than the gap to the next. Returns how many."""
    room, slack = plot.get_position(original=True).transformed(plot.figure.transFigure), 0.1 * plot.figure.dpi
    across = [
        _wrap(label, label.get_window_extent().width, room.width + slack) for label in (plot.title, plot.xaxis.label)
    ]
    return sum(across) + _wrap(plot.yaxis.label, plot.yaxis.label.get_window_extent().height, room.height + slack)


def _wrap(label: Text, length: float, room: float) -> bool:
    if length <= room:
        return False
    lines = label.get_text().splitlines()
    letters = max(int(max(map(len, lines)) * room / length), 12)
    wrapped = textwrap.wrap(" ".join(lines), letters, break_long_words=False, break_on_hyphens=False)
    label.set_text("\n".join(wrapped))
    return wrapped != lines


def blank(height: float) -> Figure:
    """As wide as the report, and `height` inches tall."""
    return Figure(figsize=(WIDTH, height), layout=_WrappingLayout(hspace=0.05))


def panels(
    count: int, columns: int, height: float, *, share_x: bool = False, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """A grid of `count` plots, each `height` inches tall."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = blank(rows * height + 0.6)
    grid = list(figure.subplots(rows, columns, squeeze=False, sharex=share_x, sharey=share_y).flat)
    for spare in grid[count:]:
        spare.remove()
    return figure, grid[:count]


def plain_log_ticks(plot: Axes, which: str, *, sparse: bool = False) -> None:
    """The house style reads no mathematics, which powers of ten are written in."""
    axis = plot.xaxis if which == "x" else plot.yaxis
    axis.set_major_locator(LogLocator(subs=(1,), numticks=5) if sparse else LogLocator(subs=(1, 3)))
    axis.set_major_formatter(FormatStrFormatter("%g"))
    axis.set_minor_formatter(NullFormatter())


def estimate_table(rows: Iterable[tuple[Mapping[str, str], Estimate]]) -> pl.DataFrame:
    """Each estimate's `value`, `low` and `high`, after the columns given for it."""
    figures = dict.fromkeys(("value", "low", "high"), pl.Float64)
    records = [{**columns, **each.model_dump(include=set(figures))} for columns, each in rows]
    return pl.DataFrame(records, schema_overrides=figures, infer_schema_length=None)


def dot_plot(plot: Axes, estimates: pl.DataFrame, *, contrast: bool = True) -> None:
    """Rows of `name, value, low, high`, one under another. With `contrast`, the first stands out."""
    clear = {"facecolor": "white", "linewidth": 0, "pad": 0, "alpha": 0.8}  # of any line that runs behind a value
    for position, (value, low, high) in enumerate(estimates.select("value", "low", "high").iter_rows()):
        colour = GREY if position and contrast else PALETTE[0]
        if low is not None and high is not None:
            plot.hlines(position, low, high, color=colour)
        if value is not None:
            plot.plot(value, position, "o", color=colour)
            label = shown_number(value)
            plot.annotate(label, (value, position), (0, 5), textcoords="offset points", ha="center", size=8, bbox=clear)
    plot.set_yticks(
        range(estimates.height), [textwrap.fill(name, 40, max_lines=2, placeholder="…") for name in estimates["name"]]
    )
    plot.set_ylim(estimates.height - 0.5, -0.8)
    plot.locator_params("x", nbins=5)
