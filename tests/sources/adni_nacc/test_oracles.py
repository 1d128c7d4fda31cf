"""Matching against a plain greedy walk, and the constants against their published tables."""

import random
from datetime import date, timedelta

import polars as pl
import pytest

from studyline.sources.adni_nacc import conversions
from studyline.sources.adni_nacc.matching import nearest
from studyline.sources.adni_nacc.recognition import survey
from studyline.sources.adni_nacc.settings import ReadingRules


def greedy(visits, scans, window):
    pairs = sorted(
        (abs((scan - visit).days), visit, scan, person)
        for person, visit in visits
        for scanned, scan in scans
        if scanned == person
    )
    free_visits, free_scans, matches = set(visits), set(scans), set()
    for gap, visit, scan, person in pairs:
        if gap <= window and (person, visit) in free_visits and (person, scan) in free_scans:
            free_visits.remove((person, visit))
            free_scans.remove((person, scan))
            matches.add((person, scan, visit))
    return matches


@pytest.mark.parametrize("window", [0, 3, 10, 100])
def test_matching_equals_the_greedy_walk(window):
    draw = random.Random(window)
    # So few days make equal gaps and long chains of displaced pairs common.
    days = [(str(person), date(2020, 1, 1) + timedelta(day)) for person in range(60) for day in range(30)]
    visits, scans = draw.sample(days, 400), draw.sample(days, 400)
    matched = nearest(
        pl.DataFrame(visits, schema=["subject", "visit_date"], orient="row"),
        pl.DataFrame(scans, schema=["subject", "date"], orient="row"),
        window,
    )
    assert sorted(matched.rows()) == sorted(greedy(visits, scans, window))


def test_a_bound_decides_amyloid_status_only_if_it_clears_the_cut_off():
    samples = pl.DataFrame({"value": [1700, 200, 500, 1500], "side": ["above", "below", "above", "below"]})
    positive = conversions.csf_positive(pl.col("value"), pl.lit("Elecsys"), pl.col("side"))
    assert samples.select(positive).to_series().to_list() == [False, True, None, None]


@pytest.fixture(scope="module")
def published(open_data):
    return lambda name: pl.read_csv(open_data / "aging/dictionaries" / name)


def test_the_crosswalk_is_monsell_s(published):
    table = published("moca_to_mmse_monsell2016.csv")
    converted = table.select(conversions.mmse_from(pl.col("moca_education_adjusted")))
    assert converted.to_series().to_list() == table["mmse"].to_list()


def test_the_centiloid_equations_are_royse_s(published):
    table = published("centiloid_equations.csv").filter(pl.col("pipeline").str.contains("ADNI"))
    lines = table.select("tracer", "slope", "intercept", "positive_above_suvr").rows()
    assert {tracer: tuple(line) for tracer, *line in lines} == conversions.ADNI_CALIBRATIONS


def test_every_documented_header_is_recognised_without_its_name(published, write):
    headers = published("headers.csv")
    folder = write({f"{index:02}.csv": names.replace(" ", ",") for index, names in enumerate(headers["columns"])})
    tables = survey(folder, ReadingRules()).tables
    in_nacc = ["UDS", "SCAN_AMYLOID", "SCAN_MP_AMYLOID", "SCAN_TAU", "SCAN_MRI", "CSF"]
    assert [table.layout.name for table in tables] == [*headers.filter(cohort="ADNI")["table"], *in_nacc]
    assert not any(table.lack(table.layout.main) for table in tables)
