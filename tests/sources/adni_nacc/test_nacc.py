"""NACC's visits, and SCAN's measurements."""

import pytest

from studyline.sources.adni_nacc.nacc_layouts import CDR_BOXES, FAQ_ITEMS

USUAL = {"NACCADC": 1234, "VISITYR": 2020, "VISITMO": 1, "VISITDAY": 15, "BIRTHYR": 1940, "BIRTHMO": 1, "SEX": 1}
PEOPLE = {
    "NACC1": {"NACCUDSD": 1, "NACCETPR": 88, "EDUC": 12, "NACCMMSE": 29, "NACCMOCA": 20, "NACCNE4S": 0, "AMYLPET": 1},
    "NACC2": {"NACCUDSD": 2, "NACCETPR": 30, "EDUC": 12, "NACCMMSE": 96, "NACCMOCA": 21, "MOCATOTS": 20, "SEX": 2},
    "NACC3": {"NACCUDSD": 3, "NACCETPR": 2, "EDUC": 12, "NACCMMSE": 88, "NACCMOCA": 99, "MOCATOTS": 20},
    "NACC4": {"NACCUDSD": 4, "NACCETPR": 99, "NACCALZD": 1, "EDUC": 99, "NACCMOCA": 88, "MOCATOTS": 88, "NACCMOCB": 20},
    "NACC5": {"NACCUDSD": 8, "NACCETPR": 88, "BIRTHYR": -4, "NACCAGE": 88, "TRAILA": 88, "TRAILB": 97, "ANIMALS": 97},
    "NACC6": {"TRAILA": 997, "TRAILB": 300, "CDRSUM": 99, "CDRGLOB": 99, "NACCNE4S": 9, "NACCAPOE": 5, "AMYLPET": 8},
    "NACC7": {"CDRSUM": 16.5, "MEMUNITS": 8, "NACCAPOE": 4, "AMYLCSF": 0, **dict.fromkeys(FAQ_ITEMS, 2)},
    "NACC8": {"MEMUNITS": 95, "CRAFTDVR": 30, **dict.fromkeys(CDR_BOXES, 1), **dict.fromkeys(FAQ_ITEMS, 2), "TAXES": 8},
    "NACC9": {"VISITMO": 2, "VISITDAY": 30},
}
COLUMNS = list(dict.fromkeys(name for cells in (USUAL, *PEOPLE.values()) for name in cells))
UDS = "\n".join(
    ",".join(map(str, row))
    for row in (
        ["NACCID", *COLUMNS],
        *([naccid, *((USUAL | cells).get(name, -4) for name in COLUMNS)] for naccid, cells in PEOPLE.items()),
    )
)

TABLES = {
    "commercial_nacc71.csv": UDS,
    "investigator_scan_amyloidpetgaain_nacc71.csv": """
        NACCID,SCANDATE,TRACER,AMYLOID_STATUS,CENTILOIDS,GAAIN_SUMMARY_SUVR
        NACC1,2020-01-25,2.0,0,-4,1.0
        NACC2,2020-01-25,3,,,1.6
        NACC3,2020-01-25,99,,35,1.3
        NACC0,2020-01-25,3,1,35,1.3
    """,
    "investigator_scan_mp_amyloidpetgaain_nacc74.csv": """
        NACCID,SCANDATE,TRACER,QCSTATUS,AMYLOIDSTATUS,CENTILOIDS,GAAINSUMMARYSUVR
        NACC1,2020-01-25,2,1,1,50,1.5
        NACC4,2020-01-25,10,1,1,80,1.5
        NACC5,2020-01-25,4,0,1,80,1.5
    """,
    "investigator_scan_amyloidpetnpdka_nacc71.csv": """
        NACCID,SCANDATE,TRACER,NPDKA_SUMMARY_SUVR,CTX_ENTORHINAL_SUVR
        NACC3,2020-01-25,3,1.4,1.2
    """,
    "scans.csv": """
        NACCID,PTID,SCANDATE,TRACER,METATEMPORALSUVR,CTXENTORHINALSUVR
        NACC1,x,2020-01-05,6,1.2,1.1
        NACC2,x,2020-01-05,7,2.2,2.1
        NACC3,x,2020-01-05,1,1.2,1.1
    """,
    "investigator_scan_mrisbm_nacc71.csv": """
        NACCID,SCANDT,ESTIMATEDTOTALINTRACRANIALVOL,LEFT_HIPPOCAMPUS,RIGHT_HIPPOCAMPUS,HIPPOCAMPUS,LEFT_HIPPO,RIGHT_HIPPO,CEREBRUMTCV
        NACC1,2020-03-01,1500000,3500,3600,6.4,3.1,3.3,1200
        NACC1,2020-01-15,,,,6.5,3.2,3.3,1200
        NACC2,2020-01-15,1500.5,3.5,3.6,6.4,3.1,3.3,1200
        NACC3,2020-01-15,,,,,3.1,3.3,1200
    """,
    "investigator_mri_nacc71.csv": """
        NACCID,NACCVNUM,MRIYR,MRIMO,MRIDY,NACCICV,HIPPOVOL
        NACC1,1,2020,1,16,1400,6
        NACC4,1,2020,1,16,1400.25,5.5
        NACC5,1,2020,1,16,8888.888,88.8888
        NACC6,1,2020,1,16,9999.999,8888.89
    """,
    "investigator_fcsf_nacc71.csv": """
        NACCID,CSFABETA,CSFPTAU,CSFTTAU,CSFLPMO,CSFLPDY,CSFLPYR,CSFABMD,CSFABMDX,CSFPTMD,CSFTTMD
        NACC2,150,30,,1,20,2020,2,,1,
        NACC7,700,30,300,1,20,2020,8,Roche Elecsys,8,
    """,
}


@pytest.fixture(scope="module")
def result(nacc):
    return nacc(TABLES)


def across(result, column, *people):
    return [result.of(f"NACC{number}", column)[0] for number in people]


def test_three_is_mci_and_88_is_information(result):
    assert across(result, "diagnosis", 1, 2, 3, 4, 5) == ["CN", "impaired", "MCI", "dementia", None]
    assert across(result, "aetiology", 1, 2, 3, 4, 5) == ["not impaired", "other", "Lewy body", "AD", "not impaired"]


def test_moca_is_adjusted_once_and_a_measured_mmse_wins(result):
    assert across(result, "moca", 1, 2, 3, 4) == [20, 21, 21, None]
    assert across(result, "mmse", 1, 2, 3, 4) == [29, 27, 27, None]


def test_missing_codes_belong_to_their_column(result):
    assert result.of("NACC5", "age", "trails_a", "trails_b", "animals") == [(88, 88, 97, None)]
    assert result.of("NACC6", "trails_a", "trails_b", "cdr_sum", "cdr_global") == [(None, 300, None, None)]
    assert across(result, "education", 1, 4) == [12, None]


def test_people(result):
    assert result.of("NACC2", "age", "sex", "site") == [(80, "female", "NACC-1234")]
    assert across(result, "apoe4", 1, 2, 6, 7) == [0, None, 1, 2]


def test_sums_need_every_item(result):
    assert across(result, "faq", 7, 8) == [20, None]
    assert across(result, "cdr_sum", 7, 8) == [None, 6]


def test_story_recall_names_its_test(result):
    assert across(result, "story_recall", 7, 8) == [8, 30]
    assert across(result, "story_recall_test", 6, 7, 8) == [None, "Logical Memory", "Craft Story"]


def test_impossible_values_are_the_only_news(result):
    assert result.warnings == [
        "commercial_nacc71.csv: values outside the documented range and codes were left blank in column 'CDRSUM', "
        "row 8; the date, row 10.",
        "commercial_nacc71.csv, row 10: left out for lack of a date or a person.",
    ]
    assert result.harmonised.attrition["people"].to_list() == [10, 8]


def test_both_protocols_are_united_and_adni_s_equations_stay_out(result):
    assert across(result, "centiloids", 1, 2, 3, 4, 5) == [-4, None, 35, 80, None]
    assert across(result, "amyloid_tracer", 1, 3, 4) == ["pib", None, "flutemetamol"]


def test_amyloid_status_takes_the_first_source_that_knows(nacc, result):
    assert across(result, "amyloid_positive", 1, 2, 3, 6, 7) == [False, None, True, None, True]
    assert across(result, "amyloid_source", 1, 2, 7) == ["pet", None, "csf"]
    other = nacc(TABLES, amyloid_from="clinician")
    assert across(other, "amyloid_positive", 1, 3, 7) == [True, None, False]


def test_only_tau_tracers_give_tau(result):
    assert across(result, "tau_entorhinal", 1, 2, 3) == [1.1, 2.1, None]
    assert across(result, "tau_tracer", 1, 2) == ["flortaucipir", "mk6240"]


def test_freesurfer_is_preferred_and_cm3_is_known_by_its_range(result):
    assert across(result, "hippocampus", 1, 2, 3, 4, 5, 6) == [7100, 7100, 6400, 5500, None, None]
    assert across(result, "icv", 1, 2, 3, 4, 5, 6) == [1500000, 1500500, None, 1400250, None, None]
    assert across(result, "mri_method", 1, 3, 4) == ["FreeSurfer 3T", "SCAN volumetrics", "NACC mixed protocol"]


def test_each_csf_analyte_has_its_own_assay(result):
    assays = ("csf_abeta42_assay", "csf_ptau_assay", "csf_tau_assay", "csf_gap_days")
    assert result.of("NACC2", *assays) == [("Luminex", "ELISA", None, 5)]
    assert result.of("NACC7", *assays) == [("Elecsys", "other", "unknown", 5)]


def test_the_names_of_freeze_74(nacc):
    uds = """
        NACCID,VISITDATE,NACCSEX,NACCAGE,NACCUDSD
        nacc1,2024-03-01,9,70,1
        NACC1,2025-03-01,2,71,3
        NACC1,2025-03-01,2,71,3
    """
    result = nacc({"investigator_ftldlbd_nacc74.csv": uds})
    assert result.of("NACC1", "visit_date", "sex", "age") == [
        ("2024-03-01", "female", 70),
        ("2025-03-01", "female", 71),
    ]
