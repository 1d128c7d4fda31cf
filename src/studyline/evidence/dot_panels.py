"""Estimates side by side, such as methods' scores on each of several tasks."""

import polars as pl
from matplotlib.figure import Figure

from studyline.evidence.figures import GREY, dot_plot, panels


def dot_panels(
    estimates: pl.DataFrame, *, title: str, axis: pl.Expr, line: pl.Expr, columns: int = 2, contrast: bool = False
) -> Figure:
    """A `dot_plot` of the rows of `name, value, low, high` for each value in the column `title`.

    Args:
        axis: What a panel's values are, as its first row says.
        line: Where its dotted line lies, such as at chance.
    """
    parts = estimates.with_columns(_axis=axis, _line=line).partition_by(title)
    figure, plots = panels(len(parts), columns, 0.7 + 0.3 * max(map(len, parts)))
    are_alike = all(rows["name"].equals(parts[0]["name"]) for rows in parts)
    for index, (plot, rows) in enumerate(zip(plots, parts, strict=True)):
        dot_plot(plot, rows, contrast=contrast)
        plot.tick_params(labelleft=not (are_alike and index % columns))  # said again, the names would crowd the plots
        plot.axvline(rows["_line"][0], color=GREY, linestyle=":")
        plot.margins(x=0.15)
        if (ends := plot.get_xlim())[1] - ends[0] < 1e-12:  # equal values would be drawn on the scale of rounding
            plot.set_xlim(ends[0] - 0.05, ends[1] + 0.05)
        plot.set(title=rows[title][0], xlabel=rows["_axis"][0])
    return figure
