import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from studyline.sources.adni_nacc.harmonise import harmonise
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.studies.elpac.data.simulation.downloads import simulate_downloads
from studyline.studies.elpac.data.simulation.markers import MARKERS


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def truth(folder):
    return simulate_downloads(folder, seed=0, people=1000, subtypes=2, axes=3)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*")}


def table(folder, pattern):
    (path,) = folder.glob(pattern)
    return pl.read_csv(path, infer_schema=False)


@pytest.mark.usefixtures("truth")
def test_headers_are_those_of_the_dictionary(folder, open_data):
    dictionary = pl.read_csv(open_data / "aging" / "dictionaries" / "headers.csv")
    headers = {
        name.split()[0].removesuffix("{N}.csv"): columns.split()
        for name, columns in dictionary.select("table", "columns").rows()
    }
    assert len(contents(folder)) == 20
    for path in folder.glob("*/*"):
        name = re.sub(r"^All_Subjects_|_\d\d[A-Z][a-z]{2}\d{4}$|(?<=nacc)\d+$", "", path.stem)
        assert pl.read_csv(path, n_rows=0).columns == headers[name], name


def test_the_readers_recover_every_clean_value(folder, truth):
    expected = truth.visits.drop("stage", "subtype").sort("cohort", "subject", "visit_date")
    found = harmonise(folder / "adni", folder / "nacc", ReadingRules()).visits
    found = found.with_columns(pl.when(pl.col("centiloids").is_not_null()).then("amyloid_positive"))  # else from CSF
    found = found.select(expected.columns).sort("cohort", "subject", "visit_date")
    assert_frame_equal(found, expected, check_dtypes=False)


@pytest.mark.parametrize(("subtypes", "axes"), [(1, 0), (4, 4)])
def test_the_same_arguments_write_the_same_bytes(tmp_path, subtypes, axes):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        truth = simulate_downloads(tmp_path / name, seed=seed, people=100, subtypes=subtypes, axes=axes)
    assert contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")
    assert truth.visits["subtype"].max() == subtypes
    assert truth.loadings.shape == (len(MARKERS), 1 + axes)


def test_the_disease_does_not_depend_on_the_number_of_people(truth, tmp_path):
    assert simulate_downloads(tmp_path, seed=0, people=100, subtypes=2, axes=3).loadings.equals(truth.loadings)


def test_each_cohort_has_both_anchors_and_people_who_convert(truth):
    demented = pl.col("diagnosis") == "dementia"
    people = truth.visits.group_by("cohort", "subject").agg(
        healthy=((pl.col("diagnosis") == "CN") & ~pl.col("amyloid_positive")).any(),
        endpoint=(demented & pl.col("amyloid_positive") & pl.col("stage").is_not_null()).any(),
        converts=~demented.first() & demented.any(),
        other_disease=pl.col("stage").is_null().all(),
    )
    shares = people.group_by("cohort").agg(pl.col("healthy", "endpoint").mean())
    assert len(people) == 1000
    assert shares["healthy"].min() > 0.15
    assert shares["endpoint"].min() > 0.12
    assert 70 < people["converts"].sum() < 130
    assert 10 < people["other_disease"].sum() < 50


@pytest.mark.usefixtures("truth")
@pytest.mark.parametrize(
    ("pattern", "column", "traps"),
    [
        ("adni/MMSE_*", "MMSCORE", {"-1", "-4"}),
        ("adni/MMSE_*", "VISCODE", {"sc", "f", "v01", "4_sc", "y1"}),
        ("adni/MOCA_*", "MOCA", {None}),
        ("adni/ADNIMERGE_*", "ABETA", {">1700"}),
        ("adni/UPENNBIOMK_*", "COMMENT", {"Abeta42>1700"}),
        ("adni/UPENN_PLASMA_*", "NfL_Q", {"-4.0", "-5.0"}),
        ("adni/UCBERKELEY_AMY_*", "qc_flag", {"-2", "-1", "0"}),
        ("adni/UCSFFSX7_*", "OVERALLQC", {"Pass", "Partial", "Fail"}),
        ("nacc/investigator_nacc*", "TRAILB", {"88", "96", "996"}),
        ("nacc/investigator_nacc*", "ANIMALS", {"96"}),
        ("nacc/*_mp_*", "TRACER", {"2.0"}),
    ],
)
def test_the_traps_are_laid(folder, pattern, column, traps):
    assert traps <= set(table(folder, pattern)[column])
