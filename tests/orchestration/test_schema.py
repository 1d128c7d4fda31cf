"""The JSON Schema and the settings reference, which are generated from the settings classes."""

import json
import runpy

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from studyline.orchestration.reference import reference
from studyline.orchestration.schema import HEADER, pipeline_schema, settings_classes

read = YAML(typ="safe").load


@pytest.fixture(scope="module")
def schema():
    return pipeline_schema(settings_classes(None))


def faults(schema, text):
    return [f"{fault.json_path}: {fault.message}" for fault in Draft202012Validator(schema).iter_errors(read(text))]


def test_the_committed_files_are_those_of_make_generated(schema, checkout):
    Draft202012Validator.check_schema(schema)
    assert json.loads((checkout / "pipelines/schema.json").read_text()) == schema
    assert (checkout / "docs/settings.md").read_text() == reference(settings_classes(None))


def test_every_key_is_explained(checkout):
    rows = [line for line in (checkout / "docs/settings.md").read_text().splitlines() if line.startswith("| `")]
    assert len(rows) > 300
    assert [row for row in rows if row.endswith("|  |")] == []


def test_every_pipeline_that_we_ship_test_or_document_is_valid(schema, checkout, blocks):
    demos = [file.read_text() for file in checkout.glob("pipelines/*.yaml")]
    assert all(text.startswith(HEADER) for text in demos)
    benchmarks = [file.read_text() for file in checkout.glob("benchmarks/*.yaml")]
    tiny = [runpy.run_path(file)["PIPELINE"] for file in checkout.glob("tests/*/tiny.py")]
    pages = [
        text for page in checkout.glob("docs/*.md") for text in blocks(page.name, "yaml") if text.startswith("study:")
    ]
    for texts in (demos, benchmarks, tiny, pages):
        assert texts
        assert [fault for text in texts for fault in faults(schema, text)] == []


@pytest.mark.parametrize(
    "text",
    [
        "seed: 1",
        "study: elpak",
        "study: elpac\nsource: {kind: simulated}\nsed: 1",
        "study: elpac\nsource: {kind: simulated}\nmodel: {axis: 1}",
        "study: elpac\nsource: {kind: simulated}\nmodel: {subtypes: many}",
        "study: elpac\nsource: {path: a.csv, id: person, modalities: {plasma: {abeta: dwn}}}",
        "study: eclipse\nrender: {lighting: dim}",
        "study: eclipse\nrender: {frames: 0}",
        "study: chatqa\nsource: {simulated: 5}\nrender: {}",
    ],
)
def test_a_mistake_is_marked(schema, text):
    assert faults(schema, text)


def test_a_workspaces_schema_and_reference_follow_its_own_study(small):
    def schema():
        return json.loads((small.root / "pipelines/schema.json").read_text())

    text = (small.root / "pipelines/tiny.yaml").read_text()
    assert (text.startswith(HEADER), faults(schema(), text)) == (True, [])
    assert faults(schema(), f"{text}decay: 1")
    small.edit(
        "    epochs:", '    decay: float = 0\n    """Of the weights."""\n    epochs:', "studies/tiny/settings.py"
    )
    small.studyline("schema")
    assert faults(schema(), f"{text}decay: 1") == []
    assert "| `decay` | number | `0` | Of the weights. |" in small.studyline("settings", "tiny").stdout


def test_a_drafted_pipeline_is_valid(schema, fresh):
    assert fresh.studyline("new", "drafted", "--study", "elpac", "--data", fresh.tiny.NEW_DATA).returncode == 0
    text = (fresh.root / "pipelines/drafted.yaml").read_text()
    assert (text.startswith(HEADER), faults(schema, text)) == (True, [])
