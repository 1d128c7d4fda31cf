"""The report: one HTML file that needs no network, with its figures beside it for papers and MLflow."""

import base64
from dataclasses import dataclass, field
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from studyline.evidence.provenance import Provenance
from studyline.evidence.results import Estimate, Results


@dataclass(frozen=True)
class Section:
    name: str
    """The anchor in the page, and the stem of the figure's file."""
    title: str
    text: str
    figure: Figure | None = None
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
    """Write `index.html` and `figures/`. `headline` names the metrics to show first, with their captions."""
    (folder / "figures").mkdir()
    images = {}
    for section in sections:
        if section.figure:
            path = folder / "figures" / f"{section.name}.png"
            section.figure.savefig(path, dpi=170)
            images[section.name] = base64.b64encode(path.read_bytes()).decode()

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


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}".replace("-", "−")


def _interval(estimate: Estimate) -> str:
    return "" if estimate.low is None else f"{_number(estimate.low)} to {_number(estimate.high)}"
