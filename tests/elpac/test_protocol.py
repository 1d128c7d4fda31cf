"""Who is included, what their outcomes are, and what downloads get by default."""

import shutil

import polars as pl
import pytest

from studyline import InputError
from studyline.settings import parse
from studyline.studies.elpac.data.cohort import anchors
from studyline.studies.elpac.data.ingestion import ingest
from studyline.studies.elpac.data.quality import suites
from studyline.studies.elpac.data.recruitment import recruit
from studyline.studies.elpac.data.simulation.downloads import simulate_downloads
from studyline.studies.elpac.settings import ElpacSettings

TABLE = """\
id,seen,age,dx,centre,scan,test,age_at_end,demented
converts,2020-01-01,70,CN,x,1,1,74,1
converts,2022-01-01,72,MCI,x,2,2,74,1
converts,2024-01-01,74,Dementia,x,,3,74,1
converts,2025-01-01,75,MCI,x,4,4,74,1
stays,2020-01-01,60,CN,y,,1,63,0
stays,2021-01-01,61,CN,y,1,1,63,0
stays,2023-01-01,63,CN,y,1,2,63,0
stays,2025-01-01,65,,y,1,2,63,0
ill,2020-01-01,80,dementia,y,5,5,79,1
young,2020-01-01,40,CN,x,1,1,40,0
ageless,2020-01-01,,CN,y,1,1,,0
"""


def settings(**source):
    return parse(ElpacSettings, {"study": "elpac", "source": source}, "the file")


def recruited(source, folder):
    warnings = []
    (folder / "harmonised").mkdir(exist_ok=True)
    ingest(source, folder / "harmonised", True, warnings)
    return recruit(folder / "harmonised", source, True, warnings), warnings


@pytest.fixture
def cohort(tmp_path):
    def read(text=TABLE, **keys):
        (tmp_path / "t.csv").write_text(text)
        modalities = {"imaging": {"scan": "up"}, "cognition": {"test": "up"}}
        source = settings(path=tmp_path / "t.csv", id="id", group="dx", modalities=modalities, **keys).source
        return recruited(source, tmp_path)

    return read


def test_attrition_accounts_for_every_person(cohort, tmp_path):
    (tmp_path / "out.txt").write_text("\ufeffST*\r\n\r\nnobody\r\n")
    rules = {"include": {"age": {"min": 50}}, "exclude": {"dx": ["DEMENTIA", "demetia"]}}
    read, warnings = cohort(cohort="centre", exclude_people=tmp_path / "out.txt", **rules)
    assert read.visits["id"].to_list() == ["converts"] * 3
    assert read.attrition.filter(cohort="y").drop("cohort").rows() == [
        ("with a visit", 0, 3, 6),
        ("listed for exclusion", 1, 2, 2),
        ("age is not at least 50", 1, 1, 1),
        ("dx is DEMENTIA or demetia", 1, 0, 0),
    ]
    assert read.attrition["removed"].sum() == 4
    assert warnings == [
        "source.exclude.dx: no visit has demetia. Check the spelling.",
        "source.exclude_people: nobody has the identifier on line 3.",
    ]


def test_a_padded_number_on_the_exclusion_list_finds_its_person(cohort, tmp_path):
    (tmp_path / "out.txt").write_text("0041\n")
    assert "41" not in cohort(TABLE.replace("young", "41"), exclude_people=tmp_path / "out.txt")[0].visits["id"]


def test_a_blank_event_or_date_loses_nobody_and_a_negative_time_is_refused(cohort):
    outcomes = {"onset": {"time": "age_at_end", "since": "age", "event": "demented"}}
    gappy = (
        TABLE.replace("70,CN,x,1,1,74,1", "70,CN,x,1,1,74,")
        .replace("stays,2020-01-01", "stays,")
        .replace("stays,2021-01-01", "stays,")
    )
    assert at_risk(cohort(gappy, time="seen", outcomes=outcomes)[0]) == [("converts", 2, True), ("stays", 3, False)]
    with pytest.raises(InputError, match="row 10, column 'age_at_end': expected a time of 0 or more"):
        cohort(TABLE.replace(",79,", ",-4,"), outcomes={"onset": {"time": "age_at_end", "event": "demented"}})


def at_risk(cohort):
    return cohort.visits.drop_nulls("_time.onset").select("id", pl.col("_time.onset").round(1), "_event.onset").rows()


@pytest.mark.parametrize("time", ["seen", "age"])
def test_time_to_a_diagnosis_runs_from_the_first_included_visit_at_risk(cohort, time):
    outcomes = {"onset": {"column": "dx", "reaches": "dementia"}}
    assert at_risk(cohort(time=time, outcomes=outcomes)[0]) == [("converts", 4, True), ("stays", 3, False)]
    # The visit that gives the diagnosis is left out, and so is the other's first.
    scanned = cohort(time=time, outcomes=outcomes, include={"scan": {"min": 0}})[0]
    assert at_risk(scanned) == [("converts", 4, True), ("stays", 2, False)]


def test_an_age_at_the_event_and_packed_dates_give_the_same_times(cohort):
    outcomes = {"onset": {"time": "age_at_end", "since": "age", "event": "demented"}}
    expected = [("converts", 4, True), ("stays", 3, False)]
    assert at_risk(cohort(time="age", outcomes=outcomes)[0]) == expected
    reaching = {"onset": {"column": "dx", "reaches": "dementia"}}
    assert at_risk(cohort(TABLE.replace("-01-01", "0101"), time="seen", outcomes=reaching)[0]) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"exclude": {"ID": ["converts"]}}, "cannot use identifiers"),
        ({"outcomes": {"onset": {"column": "dx", "reaches": "mci"}}}, "name the column `time`"),
        ({"outcomes": {"onset": {"column": "dx", "reaches": "ad"}}, "time": "age"}, "no row has one of ad"),
        ({"outcomes": {"grade": {"column": "age", "beyond": "test"}}}, "needs a time to an event"),
        ({"cohort": "dx"}, "in several cohorts"),
        ({"include": {"dx": {"min": 1}}}, "need numbers"),
        ({"include": {"age": {"min": 70, "max": 60}}}, "no more than"),
        ({"include": {"aeg": [1]}}, "Did you mean 'age'"),
    ],
)
def test_a_mistaken_protocol_is_refused_without_naming_anyone(cohort, keys, message):
    with pytest.raises(InputError, match=message) as refusal:
        cohort(**keys)
    assert "converts" not in str(refusal.value)


def test_adni_and_nacc_data_is_restricted_unless_the_file_says_not():
    modalities = {"m": {"a": "up", "b": "up"}}
    assert settings(kind="adni_nacc", nacc="n").restricted
    assert settings(path="t.csv", id="RID", modalities=modalities).restricted
    assert not settings(path="t.csv", id="mouse", modalities=modalities).restricted
    written = {"study": "elpac", "restricted": False, "source": {"kind": "adni_nacc", "nacc": "n"}}
    assert not parse(ElpacSettings, written, "").restricted


def test_chosen_features_keep_their_tracer_and_site_unless_told_otherwise():
    modalities = {"pet": ["Tau_Entorhinal"], "mri": {"hippocampus": "down", "fusiform": {"batch": None}}}
    features = settings(kind="adni_nacc", adni="a", modalities=modalities).source.features.values()
    assert [(each.per, each.batch) for each in features] == [
        ("tau_tracer", None),
        ("mri_method", "site"),
        ("mri_method", None),
    ]


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("downloads")
    return folder, simulate_downloads(folder, seed=1, people=300, subtypes=2, axes=1)


def test_the_default_anchors_are_amyloid_negative_cn_and_amyloid_positive_alzheimers(downloads, tmp_path):
    folder, _ = downloads
    read, _ = recruited(settings(kind="adni_nacc", adni=folder / "adni", nacc=folder / "nacc").source, tmp_path)
    visits = pl.read_parquet(tmp_path / "harmonised/visits.parquet")[read.visits["_row"] - 1]
    positive, diagnosis = pl.col("amyloid_positive"), pl.col("diagnosis")
    healthy, ill = (diagnosis == "CN") & ~positive, (diagnosis == "dementia") & positive & (pl.col("aetiology") == "AD")
    expected = visits.select(pl.when(healthy).then(1).when(ill).then(2).otherwise(0)).to_series().to_list()
    assert anchors(read.visits, read.design).tolist() == expected
    assert set(expected) == {0, 1, 2}

    steps = read.attrition.group_by("cohort").agg(start=pl.first("people"), removed=pl.sum("removed"))
    assert steps["start"].sum() - steps["removed"].sum() == read.visits["subject"].n_unique()


def test_a_download_of_clinical_visits_alone_is_usable_and_says_what_it_lacks(downloads, tmp_path):
    (tmp_path / "nacc").mkdir()
    (uds,) = (downloads[0] / "nacc").glob("investigator_nacc*")
    shutil.copy(uds, tmp_path / "nacc")
    read, warnings = recruited(settings(kind="adni_nacc", nacc=tmp_path / "nacc", amyloid_from="pet").source, tmp_path)
    assert list(read.design.modalities) == ["cognition"]
    assert (read.design.healthy, read.design.endpoints) == (("CN",), ("AD dementia",))
    assert sum("weaker anchors" in warning for warning in warnings) == 2
    assert not [rule for suite in suites(read.visits, read.design, "") for rule, _ in suite.faults() if rule.blocking]
