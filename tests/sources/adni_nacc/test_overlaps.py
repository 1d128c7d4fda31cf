"""One scan, sample or visit code in several places."""

DXSUM = """
    RID,VISCODE2,EXAMDATE,DIAGNOSIS
    4001,bl,2012-01-10,1
    4001,m06,2012-07-10,2
"""
ADNIMERGE = """
    RID,VISCODE,EXAMDATE,DX_bl,DX,AGE,Years_bl,AV45,Hippocampus
    4001,bl,2012-01-10,CN,CN,70,0,1.4,7000
    4001,m06,2012-07-10,CN,MCI,70,0.5,,6900
"""
VISITS = {"DXSUM.csv": DXSUM, "ADNIMERGE.csv": ADNIMERGE}


def test_a_scan_that_failed_qc_does_not_return_from_adnimerge(adni):
    amyloid = "RID,VISCODE2,SCANDATE,TRACER,qc_flag,CENTILOIDS\n4001,bl,2012-01-15,FBP,0,74"
    mri = "RID,VISCODE2,EXAMDATE,OVERALLQC,ST10CV,ST29SV,ST88SV\n4001,sc,2012-01-02,Fail,1500000,3500,3500"
    result = adni(VISITS | {"UCBERKELEY_AMY_6MM.csv": amyloid, "UCSFFSX7.csv": mri})
    assert result.of(4001, "centiloids", "hippocampus") == [(None, None), (None, 6900)]


def test_a_scan_without_a_code_and_its_copy_serve_one_visit(adni):
    amyloid = "RID,SCANDATE,TRACER,CENTILOIDS\n4001,2012-05-15,FBP,74"
    assert adni(VISITS | {"UCBERKELEY_AMY_6MM.csv": amyloid}).of(4001, "centiloids") == [None, 74]


def test_a_later_phases_baseline_is_another_visit(adni):
    visits = "RID,VISCODE,VISCODE2,EXAMDATE,DIAGNOSIS\n3,bl,bl,2006-01-01,1\n3,4_bl,,2023-01-01,3"
    mmse = "RID,VISCODE,VISCODE2,VISDATE,MMSCORE\n3,4_sc,,2022-12-20,15"
    assert adni({"DXSUM.csv": visits, "MMSE.csv": mmse}).of(3, "diagnosis", "mmse") == [("CN", None), ("dementia", 15)]


def test_the_platforms_rows_of_one_plasma_sample_are_merged(adni):
    plasma = "RID,VISCODE2,EXAMDATE,pT217_F,NfL_Q\n4001,bl,2012-01-10,0.2,-4\n4001,bl,2012-01-10,-4,20"
    result = adni(VISITS | {"UPENN_PLASMA_FUJIREBIO_QUANTERIX.csv": plasma})
    assert result.of(4001, "plasma_ptau217", "plasma_nfl") == [(0.2, 20), (None, None)]


def test_one_tiny_volume_among_many_is_a_fault_and_not_another_unit(adni):
    visits = "RID,VISCODE2,EXAMDATE,DIAGNOSIS" + "".join(f"\n{rid},bl,2012-01-10,1" for rid in range(1, 21))
    scans = "".join(f"\n{rid},2012-01-10,1500000,3500,{3500 if rid > 1 else 9}" for rid in range(1, 21))
    result = adni({"DXSUM.csv": visits, "UCSFFSX7.csv": "RID,EXAMDATE,ST10CV,ST29SV,ST88SV" + scans})
    assert (result.of(1, "hippocampus"), result.of(2, "hippocampus")) == ([None], [7000])
    assert result.warned("ST88SV", "row 2")


def test_an_identifier_in_the_name_of_a_table_is_masked(nacc):
    uds = "NACCID,VISITYR,VISITMO,VISITDAY,NACCUDSD\nNACC654321,2020,1,1,"
    result = nacc({"investigator_nacc70.csv": uds + "1", "NACC654321_visits.csv": uds + "3"})
    assert result.warned("supersedes [identifier]_visits.csv")
    assert "654321" not in str(result.warnings) + result.harmonised.tables.write_csv()
