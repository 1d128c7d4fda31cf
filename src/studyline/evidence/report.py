"""The report: one HTML file that needs no network, with its figures and tables beside it for papers."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

import polars as pl
from jinja2 import Environment, StrictUndefined

from studyline.evidence.provenance import Provenance
from studyline.evidence.results import Estimate, Results, shown_number
from studyline.exports import write_table

if TYPE_CHECKING:  # matplotlib is imported where it is used, since a lab's asset module may import this one
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Case:
    """One of many examples, which opens when it is clicked."""

    summary: str
    text: str
    table: list[dict[str, str]] = field(default_factory=list)
    pictures: dict[str, bytes] = field(default_factory=dict)
    """Small JPEG files, by their captions."""


@dataclass(frozen=True)
class Section:
    """A part of a report: text, with any matplotlib figure and table."""

    name: str
    """The anchor in the page, and the stem of its files."""
    title: str
    text: str
    figure: "Figure | None" = None
    data: pl.DataFrame | None = None
    """All that the figure shows."""
    table: list[dict[str, str]] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)

    @classmethod
    def comparing(cls, name: str, title: str, text: str, estimates: Mapping[str, Estimate]) -> Self:
        """With a figure of the estimates and their intervals, in which the first stands out."""
        from studyline.evidence.figures import dot_plot, estimate_table, house_style, panels

        data = estimate_table(({"name": label}, each) for label, each in estimates.items())
        with house_style():
            figure, (plot,) = panels(1, 1, 0.4 + 0.35 * data.height)
            dot_plot(plot, data)
        return cls(name, title, text, figure, data)


def write_report(
    folder: Path,
    title: str,
    summary: str,
    sections: list[Section],
    results: Results,
    provenance: Provenance,
    headline: Mapping[str, str] | None = None,
) -> None:
    """Write `index.html`, `figures/` and `tables/`. `headline` names the metrics to show first, with captions."""
    from studyline.evidence.figures import house_style

    headline = headline or {}
    for name in ("figures", "tables"):
        (folder / name).mkdir()
    images = {}
    for section in sections:
        if section.figure:
            with house_style():
                images[section.name] = _save_figure(section.figure, section.data, folder / "figures" / section.name)
        if section.table:
            write_table(pl.DataFrame(section.table), folder / "tables" / f"{section.name}.csv")

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "number": shown_number,
        "interval": _interval,
        "base64": lambda raw: base64.b64encode(raw).decode(),
    }
    template = environment.from_string(Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8"))
    page = template.render(
        title=title,
        summary=summary,
        headline={caption: results.metrics[name] for name, caption in headline.items() if name in results.values},
        sections=sections,
        images=images,
        results=results,
        provenance=provenance,
    )
    (folder / "index.html").write_text(page, encoding="utf-8")


def _save_figure(figure: "Figure", data: pl.DataFrame | None, stem: Path) -> str:
    """As PNG, SVG and CSV. Returns the PNG in base 64."""
    figure.savefig(png := stem.with_suffix(".png"), dpi=150)
    figure.set_layout_engine("none")  # laying it out takes longer than drawing it
    figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
    if data is not None:
        write_table(data, stem.with_suffix(".csv"))
    return base64.b64encode(png.read_bytes()).decode()


def _interval(estimate: Estimate) -> str:
    return "" if estimate.low is None else f"{shown_number(estimate.low)} to {shown_number(estimate.high)}"
