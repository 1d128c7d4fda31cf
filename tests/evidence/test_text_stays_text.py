"""Users' text is never markup, mathematics or a formula in what Studyline writes."""

import csv
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import polars as pl
import pytest

from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Case, Section, write_report
from studyline.evidence.results import Claim, Estimate, Results
from studyline.exports import table_writer, write_table

TEXT = '="><marquee>$x^$ **a** {{7*7}}'
FORMULAS = ["=1+1", "+a", "-a", "@a", "\t=a", "-inf"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.texts += [value or "" for _, value in attrs]

    def handle_data(self, data):
        self.texts.append(data)


def cells(file):
    with file.open(newline="", encoding="utf-8") as opened:
        return [cell for row in csv.reader(opened) for cell in row]


def test_every_field_of_a_report(tmp_path):
    found, table = Estimate(value=1.0, low=0.5, high=2.0), [{TEXT: TEXT}]
    drawn = Section.comparing("drawn", TEXT, TEXT, {TEXT: found})
    told = Section("told", TEXT, TEXT, table=table, cautions=[TEXT], cases=[Case(TEXT, TEXT, table, {TEXT: b""})])
    claim = Claim.tested(TEXT, found, control=TEXT, data=TEXT)
    results = Results(metrics={TEXT: found.as_metric(TEXT)}, claims=[claim])
    provenance = Provenance(TEXT, {TEXT: TEXT}, [TEXT], [TEXT], {TEXT: TEXT})
    write_report(tmp_path, TEXT, TEXT, [drawn, told], results, provenance, {TEXT: TEXT})

    page = Page(html := (tmp_path / "index.html").read_text(encoding="utf-8"))
    assert "marquee" not in page.tags
    assert sum(text.count(TEXT) for text in page.texts) == html.count("marquee") > 30
    assert TEXT in ElementTree.parse(tmp_path / "figures/drawn.svg").getroot().itertext()
    assert cells(tmp_path / "tables/told.csv") == [f"'{TEXT}"] * 2
    assert f"'{TEXT}" in cells(tmp_path / "figures/drawn.csv")


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
@pytest.mark.parametrize("text", FORMULAS)
def test_a_spreadsheet_gets_no_formula(text, kind, tmp_path):
    frame = pl.Series(text, [text, "-1.5"], kind).to_frame()
    write_table(frame, tmp_path / "whole.csv")
    with table_writer(tmp_path / "parts.csv") as write:
        write(frame)
    assert cells(tmp_path / "whole.csv") == cells(tmp_path / "parts.csv") == [f"'{text}", f"'{text}", "-1.5"]


def test_nothing_writes_around_the_escaping(checkout):
    """The exceptions write no file for people, or only numbers. Simulators write no text of a user's."""
    exceptions = {
        "exports.py",
        "evidence/validation.py",
        "orchestration/scaffold/studies.py",
        "sources/delimited.py",
        "sources/eeg/formats/bids.py",
        "sources/pose/keypoints.py",
        "studies/eclipse/evaluation/choice.py",
        "studies/elpac/data/ingestion.py",
    }
    around = re.compile(
        r"\.(write_csv|sink_csv|to_csv|write_excel|to_excel)\(|csv\.(writer|DictWriter)\(|\bMarkup\(|\|\s*safe\b(?![|)])"
        r"|autoescape\W+[Ff]alse|parse_math=True|Environment\((?!autoescape=True).*undefined"
    )
    source = checkout / "src/studyline"
    files = [*source.rglob("*.py"), *source.rglob("*.jinja"), *(checkout / "assets").glob("*.py")]
    found = {
        file.relative_to(checkout).as_posix().removeprefix("src/studyline/")
        for file in files
        if around.search(file.read_text(encoding="utf-8"))
    }
    assert {name for name in found if "simulation" not in name} == exceptions
