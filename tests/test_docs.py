"""The docs against the code."""

import re
import subprocess
import sys
from importlib import import_module
from pkgutil import resolve_name

import pytest
from ruamel.yaml import YAML

from studyline.orchestration.catalogue import shipped_names


def names_in(cell):
    return re.findall(r"`(\w+)`", cell)


def test_the_api_page_lists_exactly_the_public_names(checkout):
    _, shared, studies, _ = (checkout / "docs/api.md").read_text().split("\n## ")
    listed = {"studyline": [name for cell in re.findall(r"^\| (`.*?) \|", shared, re.M) for name in names_in(cell)]}
    listed |= {module: names_in(cell) for module, cell in re.findall(r"^\| \[`(.*?)`\].*? \| (.*)", studies, re.M)}
    assert listed.keys() == {"studyline", *(f"studyline.studies.{name}" for name in shipped_names())}
    for name, names in listed.items():
        module = import_module(name)
        assert sorted(names) == sorted(module.__all__)
        assert [each for each in names if not getattr(module, each).__doc__] == []


def test_the_formats_page_has_the_versions_that_are_written(checkout):
    written = {
        "Manifest": "orchestration.store:FORMAT",
        "Inputs": "orchestration.inputs:FORMAT",
        "Weights": "learning.weights:_FORMAT",
        "Review history": "review.history:FORMAT",
        "EEG release": "studies.neurodoc.tools.release:FORMAT",
        "EDITORS card": "studies.editors.method.storing:_FORMAT",
        "ECHO-2 card": "studies.echo2.method.model:_FORMAT",
        "E-GEO card": "studies.egeo.method.storing:_FORMAT",
        "Kept replies": "learning.language.cache:_FORMAT",
    }
    declaring = [file for file in checkout.glob("src/**/*.py") if re.search(r"\b_?FORMAT = ", file.read_text())]
    assert len(declaring) == len(written)
    versions = {name: str(resolve_name(f"studyline.{where}")) for name, where in written.items()}
    versions["EEG rulebook"] = str(len(list(checkout.glob("src/**/neurodoc/method/rulebook_*.yaml"))))
    assert dict(re.findall(r"^\| ([\w -]+) \| (\d+) \|", (checkout / "docs/formats.md").read_text(), re.M)) == versions


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere(checkout):
    broken = []
    for page in [*checkout.glob("*.md"), *checkout.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_claims_page_is_that_of_the_results_and_has_every_study(checkout):
    page = subprocess.check_output([sys.executable, checkout / "benchmarks/claims.py"], encoding="utf-8")
    assert (checkout / "docs/claims.md").read_text() == page
    assert re.findall(r"^## (.*)", page, re.M) == shipped_names()


def test_every_study_s_paper_is_credited(checkout):
    references = YAML(typ="safe").load(checkout / "CITATION.cff")["references"]
    assert sorted(names_in(each["scope"])[0] for each in references) == shipped_names()


@pytest.mark.slow
def test_the_site_builds_without_a_warning(checkout, tmp_path):
    subprocess.run(["make", "--assume-old", ".venv/.dev", "docs", f"SITE={tmp_path}"], cwd=checkout, check=True)
    assert {page.stem for page in checkout.glob("docs/*.md")} == {page.stem for page in tmp_path.glob("docs/*.html")}
