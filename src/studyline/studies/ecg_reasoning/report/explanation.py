"""A chain of criteria, each shown on the trace."""

import base64
from io import BytesIO
from pathlib import Path

import polars as pl
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from studyline.evidence.figures import house_style
from studyline.sources.ecg.signal import Ecg
from studyline.studies.ecg_delineation import plot
from studyline.studies.ecg_reasoning.method.explaining import Chain, Link

_SHOWN = {"r_avl": ("aVL",), "tall_r": ("V1",), "sokolow": ("V1", "V5", "V6"), "cornell": ("aVL", "V3")}
_SHOWN |= dict.fromkeys(("lbbb", "rbbb", "wide_qrs"), ("I", "V1", "V6"))
_SHOWN |= dict.fromkeys(("left_axis", "right_axis", "axis_over_100", "axis_over_60"), ("I", "II", "aVF"))
_RHYTHM_LEADS = ("II", "V1")


def draw(ecg: Ecg, link: Link) -> Figure:
    """The leads that the criterion is about. Where only some show it, only those are coloured."""
    finding, leads = link.finding, link.criterion.leads or _SHOWN.get(link.criterion.key, _RHYTHM_LEADS)
    coloured = [lead for lead in leads if lead in finding.leads] or leads
    label = f"{finding.wave}: {'shows it' if set(leads) & set(finding.leads) else 'where it was judged'}"
    rows = [
        (ecg.leads[ecg.rows[lead]], label, round(span.low * ecg.rate), round(span.high * ecg.rate))
        for lead in coloured
        for span in finding.spans
    ]
    waves = pl.DataFrame(
        rows, {"lead": pl.String, "wave": pl.String, "onset": pl.Int64, "offset": pl.Int64}, orient="row"
    )
    return plot(ecg, waves if rows else None, leads=leads, title=link.criterion.name)


def write_explanation(ecg: Ecg, chains: list[Chain], others: list[Chain], file: Path) -> None:
    """One HTML page. The `others` are given in words alone."""

    def image(link: Link) -> str:
        with house_style():
            draw(ecg, link).savefig(drawn := BytesIO(), format="png", dpi=130)
        return base64.b64encode(drawn.getvalue()).decode()

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string(Path(__file__).with_name("explanation.html.jinja").read_text(encoding="utf-8"))
    file.write_text(template.render(name=ecg.name, chains=chains, others=others, image=image), encoding="utf-8")
