from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import pytest
from ruamel.yaml import YAML

from studyline import InputError
from studyline.settings import parse
from studyline.sources.settings import TableFormat
from studyline.studies.elpac.data.ingestion import ingest
from studyline.studies.elpac.data.quality import suites
from studyline.studies.elpac.data.recruitment import recruit
from studyline.studies.elpac.data.simulation.table import simulate
from studyline.studies.elpac.settings import SIMULATED_DESIGN as DESIGN
from studyline.studies.elpac.settings import ElpacSettings, SimulatedSource
from studyline.studies.elpac.tools.draft import draft


@pytest.fixture(scope="module")
def table():
    return simulate(SimulatedSource(people=400)).table


def drafted(path):
    """The drafted settings, once the table has passed the checks under them."""
    settings = parse(ElpacSettings, YAML(typ="safe").load(draft(path, str(path), TableFormat())), "the draft")
    with TemporaryDirectory() as folder:
        ingest(settings.source, Path(folder), True, [])
        cohort = recruit(Path(folder), settings.source, True, [])
    broken = [rule for suite in suites(cohort.visits, cohort.design, "") for rule, _ in suite.faults()]
    assert not [rule for rule in broken if rule.blocking]
    return settings


def test_a_draft_finds_the_roles_directions_and_modalities(table, tmp_path):
    table.with_columns(visit_date=20240131, site=pl.int_range(pl.len()) % 3, note=pl.lit("x")).write_csv(
        tmp_path / "c.csv"
    )
    settings = drafted(tmp_path / "c.csv")
    roles = {"id", "group", "healthy", "endpoints", "covariates"}
    assert settings.restricted
    assert settings.source.model_dump(include=roles) == DESIGN.model_dump(include=roles)
    assert [list(members) for members in settings.source.modalities.values()] == [
        list(m) for m in DESIGN.modalities.values()
    ]
    assert [f.direction for f in settings.source.features.values()] == [f.direction for f in DESIGN.features.values()]


def test_a_draft_survives_awkward_names_and_no_identifier_or_groups(table, tmp_path):
    names = {
        "gfap": "GFAP: pg/mL # lab",
        "nfl": "true",
        "memory": "MMSE {total}",
        "hippocampus": "caudate",
        "language": "Aβ42",
    }
    table.drop("participant", "diagnosis").rename(names).write_excel(tmp_path / "my cohort.xlsx")
    source = drafted(tmp_path / "my cohort.xlsx").source
    assert (source.id, source.group) == ("_row", None)
    assert [source.features[name].direction for name in names.values()] == ["up", "up", "down", "down", "down"]


def test_what_never_changes_between_visits_is_no_feature(tmp_path):
    table = simulate(SimulatedSource(people=200, repeat_visits=1)).table
    table.with_columns(schooling=pl.col("participant").rank("dense") % 7).write_csv(tmp_path / "c.csv")
    assert set(drafted(tmp_path / "c.csv").source.features) == set(DESIGN.features)


def test_a_table_without_measurements_is_refused(table, tmp_path):
    table.select("participant", "diagnosis", "age").write_csv(tmp_path / "c.csv")
    with pytest.raises(InputError, match="fewer than two columns of measurements"):
        drafted(tmp_path / "c.csv")


@pytest.mark.parametrize(
    ("name", "person"), [("pbc", "id"), ("paquid", "ID"), ("ad_csf", "_row"), ("nhanes3", "sampleID")]
)
def test_drafts_of_real_cohorts_pass_their_checks(open_data, name, person):
    assert drafted(open_data / "aging" / f"{name}.csv").source.id == person
