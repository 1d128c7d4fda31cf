"""ADNI's scans and samples."""

import random

import pytest

ST = "ST10CV,ST29SV,ST88SV,ST24CV,ST83CV,ST24TA,ST83TA,ST26CV,ST85CV,ST40CV,ST99CV,ST30SV,ST37SV,ST89SV,ST96SV"
OTHER_REGIONS = "1900,1800,3.4,3.2,9000,8800,10000,10500,500,15000,600,14000"
VOLUMES = ("icv", "hippocampus", "entorhinal", "entorhinal_thickness", "fusiform", "middle_temporal", "ventricles")

TABLES = {
    "DXSUM.csv": "RID,VISCODE2,EXAMDATE,DIAGNOSIS\n"
    + "".join(f"{rid},bl,2020-01-01,1\n{rid},m06,2020-07-01,1\n" for rid in range(1, 9)),
    "ADNIMERGE.csv": """
        RID,VISCODE,EXAMDATE,DX,AV45,FBB,ABETA,TAU,PTAU,FLDSTRENG,Hippocampus,ICV
        6,bl,2020-01-01,CN,1.11,,>1700,<80,20.5,1.5 Tesla MRI,6000,1400000
        6,m06,2020-07-01,CN,,1.09,<200,>1300,>120,,,
        7,bl,2020-01-01,CN,1.5,,700,,,3 Tesla MRI,6100,1400000
    """,
    "UCBERKELEY_AMY_6MM.csv": """
        RID,VISCODE2,SCANDATE,TRACER,qc_flag,AMYLOID_STATUS,CENTILOIDS,SUMMARY_SUVR,CTX_ENTORHINAL_SUVR
        1,bl,2019-12-22,FBP,-1,0,-4,1.5,1
        1,m06,2020-07-11,FBB,2,0,25,1.5,1
        2,bl,2020-01-01,FBP,0,1,90,1.5,1
        2,bl,2020-01-02,FBP,-2,1,91,1.5,1
        2,bl,2020-01-03,FBP,2,,,,
        2,bl,2020-02-01,FBB,1,,,1.09,1
        3,bl,2020-01-01,NAV,2,,,1.5,1
        3,m06,2020-07-01,NAV,2,,20,1.5,1
        4,m12,2020-12-29,FBP,2,1,60,1.5,1
        7,bl,2020-06-01,FBP,2,1,70,1.5,1
    """,
    "UCBERKELEY_TAU_6MM.csv": """
        RID,SCANDATE,TRACER,qc_flag,META_TEMPORAL_SUVR,CTX_ENTORHINAL_SUVR,INFERIORCEREBELLUM_SUVR
        1,2020-01-05,FTP,2,1.2,1.1,2
        2,2020-01-05,MK6240,2,2.2,-4,1
        3,2020-01-05,PI2620,2,1.3,1.1,1
    """,
    "UCBERKELEYAV1451_04_26_22.csv": """
        RID,EXAMDATE,META_TEMPORAL_SUVR,CTX_ENTORHINAL_SUVR,INFERIORCEREBELLUM_SUVR
        1,2020-01-05,3,3,1.5
        4,2020-01-05,3,2.4,1.5
    """,
    "UCSFFSX7.csv": f"""
        RID,EXAMDATE,RUNDATE,FIELD_STRENGTH,OVERALLQC,TEMPQC,VENTQC,HIPPOQC,{ST}
        1,2020-01-05,2021-01-01,3T,Pass,Pass,Pass,Pass,1500000,3000,3000,{OTHER_REGIONS}
        1,2020-01-05,2022-01-01,3T,Pass,Pass,Pass,Pass,1500000,3500,3600,{OTHER_REGIONS}
        1,2020-01-05,2023-01-01,3T,Partial,Pass,Pass,Pass,1500000,3900,3900,{OTHER_REGIONS}
        2,2020-01-05,2022-01-01,1.5T,Partial,Fail,Pass,Pass,1500000,3500,3600,{OTHER_REGIONS}
        2,2020-07-05,2022-01-01,,Partial,Pass,Fail,Fail,1500000,3500,3600,{OTHER_REGIONS}
        3,2020-01-01,2022-01-01,3T,Fail,,,,1500000,3900,3900,{OTHER_REGIONS}
        3,2020-01-02,2022-01-01,3T,Partial,Fail,Fail,Fail,1500000,3900,3900,{OTHER_REGIONS}
        3,2020-02-01,2022-01-01,3T,,,,,1500000,3500,-7,{OTHER_REGIONS}
        7,2020-01-05,2022-01-01,3T,Hippocampus Only,,,,1500000,3500,3600,{OTHER_REGIONS}
    """,
    "UCSFFSX51_11_08_19.csv": """
        RID,EXAMDATE,ST29SV,ST88SV
        1,2020-01-05,2000,2000
        4,2020-01-05,2500,2500
    """,
    "UPENNBIOMK_ROCHE_ELECSYS.csv": """
        RID,VISCODE2,EXAMDATE,ABETA42,TAU,PTAU,COMMENT
        1,bl,2020-01-02,,200,20,Abeta42>1700
        1,m06,2020-07-02,979,,,"Tau<80, PTau<8"
        2,bl,2020-01-02,2100,250,,"Abeta42>1700, PTau<8"
        5,bl,2020-01-02,600,300,30,
    """,
    "UPENNBIOMK_MASTER.csv": """
        RID,VISCODE,BATCH,DRAWDTE,RUNDATE,ABETA,TAU,PTAU
        5,bl,UPENNBIOMK,2020-01-20,2020-03-01,150,90,30
        8,bl,UPENNBIOMK,2020-01-02,2020-03-01,150,90,30
        8,bl,UPENNBIOMK2,2020-01-02,2021-03-01,250,90,30
        8,bl,MEDIAN,,,200,90,30
        8,m06,UPENNBIOMK2,,2021-03-01,180,90,30
    """,
    "UPENN_PLASMA_FUJIREBIO_QUANTERIX.csv": """
        RID,EXAMDATE,pT217_F,AB42_F,AB40_F,AB42_AB40_F,pT217_AB42_F,NfL_Q,GFAP_Q,NfL_F,GFAP_F,Comment
        1,2020-01-02,0.25,27,300,0.08,0.009,20,-5,30,60,
        1,2020-07-02,-5,27,300,-4,-4,-4,-4,-4,-4,
        2,2020-01-02,-4,-4,-4,-4,-4,-5,-5,-5,-5,insufficient
    """,
}


@pytest.fixture(scope="module")
def result(adni):
    return adni(TABLES)


def test_nothing_here_deserves_a_warning(result):
    assert result.warnings == []


def test_supplied_centiloids_and_status_win_and_may_be_negative(result):
    assert result.of(1, "centiloids", "amyloid_positive", "amyloid_tracer", "amyloid_gap_days") == [
        (-4, False, "florbetapir", -10),
        (25, False, "florbetaben", 10),
    ]


def test_failed_and_empty_scans_take_no_visit_from_a_good_one(result):
    assert result.of(2, "centiloids", "amyloid_positive", "amyloid_gap_days") == [(19.42, True, 31), (None, None, None)]
    assert list(result.counts("UCBERKELEY_AMY_6MM").values()) == [10, 5, 2, 2, 1]


def test_a_tracer_without_an_equation_goes_by_its_centiloids(result):
    assert result.of(3, "centiloids", "amyloid_positive") == [(None, None), (20, True)]


def test_the_window_includes_its_last_day(adni, result):
    assert result.of(4, "centiloids") == [None, None]
    tables = {name: TABLES[name] for name in ("DXSUM.csv", "UCBERKELEY_AMY_6MM.csv")}
    wider = adni(tables, window_days=181, centiloid_threshold=24)
    assert wider.of(4, "centiloids") == [None, 60]
    assert wider.of(3, "amyloid_positive") == [None, False]


def test_adnimerge_s_tracers_have_their_own_equations(result):
    assert result.of(6, "centiloids", "amyloid_positive", "amyloid_tracer", "amyloid_gap_days") == [
        (19.76, False, "florbetapir", None),
        (19.42, True, "florbetaben", None),
    ]


def test_a_scan_in_two_tables_serves_one_visit(result):
    assert result.of(7, "centiloids") == [None, 70]


def test_only_old_tau_files_are_divided_by_the_cerebellum(result):
    assert result.of(1, "tau_meta_temporal", "tau_entorhinal", "tau_tracer") == [
        (1.2, 1.1, "flortaucipir"),
        (None,) * 3,
    ]
    assert result.of(4, "tau_meta_temporal", "tau_entorhinal", "tau_tracer")[0] == (2, 1.6, "flortaucipir")
    assert result.of(2, "tau_entorhinal", "tau_tracer")[0] == (None, "mk6240")
    assert result.of(3, "tau_tracer")[0] == "pi2620"


def test_of_repeated_scans_the_best_qc_wins_and_then_the_latest_run(result):
    assert result.of(1, *VOLUMES, "mri_method") == [
        (1500000, 7100, 3700, 3.3, 17800, 20500, 30100, "FreeSurfer 3T"),
        (None,) * 8,
    ]


def test_a_region_that_failed_qc_is_blank(result):
    assert result.of(2, *VOLUMES, "mri_method") == [
        (1500000, 7100, None, None, None, None, 30100, "FreeSurfer 1.5T"),
        (1500000, None, 3700, 3.3, 17800, 20500, None, "FreeSurfer"),
    ]
    assert result.of(3, "hippocampus", "entorhinal", "mri_gap_days")[0] == (None, 3700, 31)
    assert result.of(7, "hippocampus", "entorhinal", "ventricles")[0] == (7100, None, None)


def test_older_freesurfer_versions_and_adnimerge_fill_in(result):
    assert result.of(4, "hippocampus")[0] == 5000
    assert result.of(6, "hippocampus", "mri_method") == [(6000, "FreeSurfer 1.5T"), (None, None)]


def test_censored_values_keep_bound_and_side(result):
    columns = [f"csf_{name}{part}" for name in ("abeta42", "tau", "ptau") for part in ("", "_censored")]
    assert result.of(1, *columns) == [(1700, "above", 200, None, 20, None), (979, None, 80, "below", 8, "below")]
    assert result.of(2, *columns)[0] == (1700, "above", 250, None, 8, "below")
    assert result.of(6, *columns) == [
        (1700, "above", 80, "below", 20.5, None),
        (200, "below", 1300, "above", 120, "above"),
    ]


def test_each_csf_assay_has_its_own_cut_off(result):
    columns = ("csf_abeta42", "csf_abeta42_assay", "amyloid_positive", "amyloid_source", "csf_gap_days")
    assert result.of(5, *columns) == [(600, "Elecsys", True, "csf", 1), (None,) * 5]
    assert result.of(8, *columns) == [(200, "AlzBio3", False, "csf", 1), (180, "AlzBio3", True, "csf", None)]


def test_plasma_codes_are_masked_and_assays_kept_apart(result):
    columns = ("plasma_ptau217", "plasma_abeta_ratio", "plasma_nfl", "plasma_nfl_assay", "plasma_gfap_assay")
    assert result.of(1, *columns) == [(0.25, 0.08, 20, "Simoa", "Lumipulse"), (None, 0.09, None, None, None)]
    assert result.of(2, "plasma_gap_days") == [None, None]


def test_the_order_of_rows_changes_no_byte(adni, result, tmp_path):
    shuffled = {}
    for name, text in TABLES.items():
        header, *rows = (line.strip() for line in text.strip().splitlines())
        shuffled[name] = "\n".join([header, *random.Random(0).sample(rows, len(rows))])
    result.harmonised.save(tmp_path / "first")
    adni(shuffled).harmonised.save(tmp_path / "second")
    for path in (tmp_path / "first").iterdir():
        assert path.read_bytes() == (tmp_path / "second" / path.name).read_bytes()
