"""ADNI's visits, people and clinical forms."""

import polars as pl
import pytest

from studyline.sources.adni_nacc.records import whole_number
from studyline.sources.adni_nacc.spellings import e4_copies, month_of_birth

MOCA_ITEMS = (
    "TRAILS,CUBE,CLOCKCON,CLOCKNO,CLOCKHAN,LION,RHINO,CAMEL,DIGFOR,DIGBACK,REPEAT1,REPEAT2,ABSTRAN,ABSMEAS,"
    "DATE,MONTH,YEAR,DAY,PLACE,CITY"
)
TWENTY = ",".join("1" * 20)

TABLES = {
    "DXSUM_28Feb2026.csv": """
        PHASE,PTID,RID,VISCODE,VISCODE2,EXAMDATE,DIAGNOSIS,DXMDUE,DXDDUE,DXAD,DXODES,SITEID,HAS_QC_ERROR
        ADNI2,002_S_0001,0001,v01,sc,2012-01-05,1,-4,-4,-4,-4,7,-1
        ADNI2,002_S_0001,1,v03,bl,2012-02-15,2,1,-4,-4,-4,7,0
        ADNI2,002_S_0001,1.0,v11,m12,2013-02-15,3,-4,1,-4,-4,7,1
        ADNI3,002_S_0001,1,init,,2017-02-15,3,-4,2,-4,9,7,0
        ADNI4,,2,4_sc,,2024-01-05,1,,,,,12,0
        ADNI4,,2,4_bl,,2024-02-15,-4,,,,,12,0
        ADNI1,,3,f,sc,2006-01-05,1,,,,,12,0
        ADNI1,,4,bl,bl,-4,1,,,,,12,0
        ADNI1,,5,bl,bl,2006-01-05,3,-1,-1,1,-1,12,0
        ADNI1,,5,m06,m06,2006-06-05,7,,,,,12,0
        ADNI3,,6,sc,sc,2018-01-05,1,,,,,12,0
    """,
    "PTDEMOG.csv": """
        RID,VISCODE2,PTGENDER,PTDOB,PTDOBYY,PTEDUCAT
        1,sc,2,02/1940,1940,-4
        1,m60,-4,,,12
        2,sc,1,,1950,16
        5,sc,-1,,,12
        9,sc,1,03/1941,1941,20
    """,
    "APOERES.csv": """
        RID,GENOTYPE,APGEN1,APGEN2
        1,3/4,,
        2,,4,4
        5,2/3,,
    """,
    "MMSE.csv": """
        RID,VISCODE,VISCODE2,VISDATE,MMDATE,MMSCORE
        1,v01,sc,2011-06-01,1,29
        1,v11,m12,2013-02-15,0,-1
        1,y1,,2017-03-01,1,18
        5,m12,m12,2006-06-20,1,20
        5,bl,bl,2006-01-05,1,31
    """,
    "CDR.csv": """
        RID,VISCODE2,VISDATE,CDMEMORY,CDORIENT,CDJUDGE,CDCOMMUN,CDHOME,CDCARE,CDGLOBAL,CDRSB
        1,sc,2012-01-05,0.5,0.5,0,0,1,0,0.5,
        1,m12,2013-02-15,1,1,1,1,1,-1,-1,
        2,sc,2024-01-05,0,0,0,0,0,0,0,0.5
    """,
    "MOCA.csv": f"""
        RID,VISCODE2,VISDATE,MOCA,IMMT1W1,LETTERS,FFLUENCY,SERIAL1,SERIAL2,SERIAL3,SERIAL4,SERIAL5,DELW1,DELW2,DELW3,DELW4,DELW5,{MOCA_ITEMS}
        1,bl,2012-02-15,30,1,0,20,1,1,1,1,1,1,1,1,1,1,{TWENTY}
        1,m12,2013-02-15,,1,2,10,1,0,0,0,0,2,3,0,0,0,{TWENTY}
        2,bl,2024-02-15,,1,1,11,1,1,1,0,0,1,1,2,3,0,{TWENTY}
        5,bl,2006-01-05,,1,1,11,1,1,1,0,0,1,1,2,3,,{TWENTY}
    """,
    "NEUROBAT.csv": """
        RID,VISCODE2,VISDATE,AVTOT1,AVTOT2,AVTOT3,AVTOT4,AVTOT5,LDELTOTAL,TRAASCOR,TRABSCOR,CATANIMSC
        1,sc,2012-01-05,-4,-4,-4,-4,-4,9,-4,-4,-4
        1,bl,2012-02-15,4,5,6,7,8,-4,35,300,18
        1,m12,2013-02-15,4,5,6,7,-1,0,0,96,0
    """,
}

ADNIMERGE = """
    RID,COLPROT,PTID,SITE,VISCODE,EXAMDATE,DX.bl,AGE,PTGENDER,PTEDUCAT,APOE4,MMSE,MOCA,CDRSB,LDELTOTAL,LDELTOTAL_BL,DX,Years.bl
    1,ADNI2,,41,bl,2012-02-17,LMCI,70.5,Female,12,1,28,,1.5,4,4,,0
    1,ADNI2,,41,m12,2013-02-17,LMCI,70.5,Female,12,1,,20,4,,4,Dementia,1.25
    1,ADNI2,,41,m24,2014-02-17,LMCI,70.5,Female,12,1,17,,,,4,,
    2,ADNI2,002_S_0002,2,bl,2012-02-17,SMC,60,Male,16,0,30,,0,,,,0
    3,ADNI1,002_S_0003,2,bl,2006-02-17,AD,80,Male,16,2,21,,5,,,Dementia,0
"""


@pytest.fixture(scope="module")
def separate(adni):
    return adni(TABLES)


def test_screening_folds_into_baseline_and_takes_its_date(separate):
    assert separate.of(1, "visit_date", "diagnosis")[:2] == [("2012-02-15", "MCI"), ("2013-02-15", "dementia")]
    assert separate.of(2, "visit_date", "diagnosis") == [("2024-02-15", "CN")]
    assert separate.of(6, "visit_date") == ["2018-01-05"]


def test_attrition_accounts_for_everyone(separate):
    assert separate.harmonised.attrition.drop("cohort").rows() == [
        ("in any table", 0, 7),
        ("failed screening", 1, 6),
        ("no dated clinical visit", 2, 4),
    ]
    assert separate.warned("DXSUM_28Feb2026.csv, row 9", "date")


def test_aetiology(separate):
    assert separate.of(1, "aetiology") == ["AD", "AD", "vascular"]
    assert separate.of(2, "aetiology") == ["not impaired"]
    assert separate.of(5, "aetiology") == ["AD", None]


def test_traits_are_carried_over_a_person_s_rows(separate):
    assert set(separate.of(1, "sex", "education", "apoe4", "site", "ptid")) == {
        ("female", 12, 1, "ADNI-002", "002_S_0001")
    }
    assert separate.of(2, "sex", "apoe4", "site") == [("male", 2, "ADNI-012")]
    assert separate.of(5, "sex", "apoe4", "age")[0] == (None, 0, None)


def test_age_is_from_the_middle_of_the_month_or_else_of_the_year(separate):
    assert separate.of(1, "age") == [72, 73, 77]
    assert separate.of(2, "age") == [73.63]


def test_forms_join_by_code_where_both_have_one_and_else_by_date(separate):
    assert separate.of(1, "mmse", "mmse_source") == [(29, "measured"), (28, "MoCA"), (18, "measured")]
    assert separate.of(5, "mmse") == [None, None]
    assert separate.counts("MMSE") == {"rows": 5, "used": 2, "failed_qc": 0, "repeated_or_empty": 2, "unmatched": 1}


def test_impossible_values_are_blanked_with_a_warning(separate):
    assert separate.warned("MMSE.csv", "column 'MMSCORE', row 6")
    assert separate.warned("DXSUM_28Feb2026.csv", "column 'DIAGNOSIS', row 11")
    assert sum("left blank" in warning for warning in separate.warnings) == 2


def test_cdr_boxes_are_summed_only_when_all_are_there(separate):
    assert separate.of(1, "cdr_sum", "cdr_global")[:2] == [(2, 0.5), (None, None)]
    assert separate.of(2, "cdr_sum") == [0.5]


def test_moca_is_scored_from_its_items_and_adjusted_up_to_30(separate):
    assert separate.of(1, "moca") == [30, 22, None]
    assert separate.of(2, "moca") == [26]
    assert separate.of(5, "moca") == [None, None]


def test_screening_and_baseline_each_give_their_part_of_the_battery(separate):
    assert separate.of(1, "story_recall", "story_recall_test", "ravlt_immediate", "trails_a", "trails_b", "animals")[
        :2
    ] == [(9, "Logical Memory", 30, 35, 300, 18), (0, "Logical Memory", None, None, 96, 0)]


def test_a_rid_has_one_spelling():
    spellings = pl.Series(["004001", "4001.0", "4001,00", "4,001", "4\xa0001", "4.001E+03", "4001.5", "x7"])
    assert pl.select(whole_number(pl.lit(spellings))).to_series().to_list() == [*["4001"] * 6, "4001.5", "x7"]


def test_old_diagnosis_codes(adni):
    rows = [f"1,20{year:02}-01-01,{year},-4" for year in range(1, 10)]
    result = adni(
        {"DXSUM_PDXCONV_ADNIALL.csv": "\n".join(["RID,EXAMDATE,DXCHANGE,DXCURREN", *rows, "2,2006-01-01,,3"])}
    )
    assert result.of(1, "diagnosis") == ["CN", "MCI", "dementia", "MCI", "dementia", "dementia", "CN", "MCI", "CN"]
    assert result.of(2, "diagnosis") == ["dementia"]


def test_adnimerge_alone_as_r_writes_it(adni):
    result = adni({"ADNIMERGE.csv": ADNIMERGE})
    assert result.of(1, "age", "diagnosis", "mmse", "story_recall") == [
        (70.5, "MCI", 28, 4),
        (71.75, "dementia", 27, None),
        (72.5, None, 17, None),
    ]
    assert result.of(1, "sex", "education", "apoe4", "site")[0] == ("female", 12, 1, "ADNI-041")
    assert result.of(2, "diagnosis", "aetiology") == [("CN", "not impaired")]
    assert result.of(3, "diagnosis", "aetiology") == [("dementia", "AD")]


@pytest.mark.parametrize("codes", [("bl", "m12", "m144"), ("", "", "")], ids=["by code", "by date"])
def test_adnimerge_fills_in_what_the_separate_tables_lack(adni, codes):
    dxsum = "RID,VISCODE2,EXAMDATE,DIAGNOSIS\n1,{},2012-02-15,1\n1,{},2013-02-15,\n1,{},2024-02-17,3".format(*codes)
    result = adni({"ADNIMERGE.csv": ADNIMERGE, "DXSUM.csv": dxsum, "MMSE.csv": "RID,VISCODE2,MMSCORE\n1,sc,29"})
    assert result.of(1, "diagnosis", "mmse") == [("CN", 29), ("dementia", 27), (None, 17), ("dementia", None)]
    assert result.of(1, "age")[-1] == pytest.approx(82.5, abs=0.02)


@pytest.mark.parametrize(
    "label", ["3/4", "e3/e4", "ε4ε3", "34", "4-mar", "03-apr", "mar-04", "2026-03-04", "3/4/2026", "04.03.26"]
)
def test_a_genotype_survives_becoming_a_date(label):
    assert e4_copies(label) == "1"


def test_other_genotypes():
    labels = ["2/2", "4/4", "4-apr", "2024-02-04 00:00:00", "3/5", "46085", "344", "none"]
    assert list(map(e4_copies, labels)) == ["0", "2", "2", "1", None, None, None, None]


@pytest.mark.parametrize("label", ["02/1938", "2.1938", "feb-38", "1938-02-01", "2/1/1938", "01/02/1938", "1-feb-38"])
def test_a_month_of_birth_survives_becoming_a_date(label):
    assert month_of_birth(label) == "1938-02"


def test_other_months_of_birth():
    labels = ["1938", "--/--/1938", "1/1/1938", "1938-01-05", "13/1938", "02/2038", "soon"]
    assert list(map(month_of_birth, labels)) == ["1938", "1938", "1938-01", "1938-01", None, None, None]
