"""The report: one HTML file that needs no network, with its figures and tables beside it for papers."""

import base64
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from studyline.evidence.provenance import Provenance
from studyline.evidence.results import Estimate, Results
from studyline.exports import write_table


@dataclass(frozen=True)
class Section:
    name: str
    """The anchor in the page, and the stem of its files."""
    title: str
    text: str
    figure: Figure | None = None
    data: pl.DataFrame | None = None
    """All that the figure shows."""
    table: list[dict[str, str]] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)


def write_report(
    folder: Path,
    *,
    title: str,
    summary: str,
    headline: dict[str, str],
    sections: list[Section],
    results: Results,
    provenance: Provenance,
) -> None:
    """Write `index.html`, `figures/` and `tables/`. `headline` names the metrics to show first, with captions."""
    for name in ("figures", "tables"):
        (folder / name).mkdir()
    images = {}
    for section in sections:
        if section.figure:
            images[section.name] = _save_figure(section.figure, section.data, folder / "figures" / section.name)
        if section.table:
            write_table(pl.DataFrame(section.table), folder / "tables" / f"{section.name}.csv")

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"number": _number, "interval": _interval}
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


def _save_figure(figure: Figure, data: pl.DataFrame | None, stem: Path) -> str:
    """As PNG, SVG and CSV. Returns the PNG in base 64."""
    figure.savefig(png := stem.with_suffix(".png"), dpi=150)
    figure.set_layout_engine("none")  # laying it out takes longer than drawing it
    figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
    if data is not None:
        write_table(data, stem.with_suffix(".csv"))
    return base64.b64encode(png.read_bytes()).decode()


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}".replace("-", "−")


def _interval(estimate: Estimate) -> str:
    return "" if estimate.low is None else f"{_number(estimate.low)} to {_number(estimate.high)}"
