"""One person gives one result, whichever cohort's layout holds them and whatever program saved it."""

import io
from datetime import date
from inspect import cleandoc

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from studyline.sources.adni_nacc.dictionary import SCHEMA
from studyline.sources.adni_nacc.harmonise import cohorts_in, harmonise
from studyline.sources.adni_nacc.harmonised import Harmonised
from studyline.sources.adni_nacc.settings import ReadingRules

ADNI = {
    "DXSUM.csv": "RID,VISCODE2,EXAMDATE,DIAGNOSIS,DXDDUE\n4001,bl,2020-03-20,3,1",
    "PTDEMOG.csv": "RID,PTGENDER,PTDOB,PTEDUCAT\n4001,2,02/1941,12",
    "APOERES.csv": "RID,GENOTYPE\n4001,3/4",
    "MOCA.csv": "RID,VISCODE2,MOCA\n4001,bl,17",
    "CDR.csv": "RID,VISCODE2,CDGLOBAL,CDRSB\n4001,sc,1,4.5",
    "NEUROBAT.csv": "RID,VISCODE2,LDELTOTAL,TRAASCOR,TRABSCOR,CATANIMSC\n4001,bl,2,60,200,11",
    "amyloid.csv": "RID,SCANDATE,TRACER,AMYLOID_STATUS,CENTILOIDS\n4001,2020-04-20,FBB,1,88.5",
    "tau.csv": "RID,SCANDATE,TRACER,META_TEMPORAL_SUVR,CTX_ENTORHINAL_SUVR\n4001,2020-02-20,FTP,1.75,1.5",
    "volumes.csv": """
        RID,EXAMDATE,FIELD_STRENGTH,ST10CV,ST29SV,ST88SV,ST24CV,ST83CV,ST24TA,ST83TA,ST26CV,ST85CV,ST40CV,ST99CV,ST30SV,ST89SV,ST37SV,ST96SV
        4001,2020-03-25,3T,1400000,2800,2900,1400,1500,2.5,2.75,8000,8100,9000,9100,900,950,20000,21000
    """,
}
NACC = {
    "investigator_nacc71.csv": """
        NACCID,VISITYR,VISITMO,VISITDAY,BIRTHYR,BIRTHMO,SEX,EDUC,NACCNE4S,NACCUDSD,NACCETPR,NACCMOCA,CDRGLOB,CDRSUM,MEMUNITS,TRAILA,TRAILB,ANIMALS
        NACC000001,2020,3,20,1941,2,2,12,1,4,1,18,1,4.5,2,60,200,11
    """,
    "a.csv": "NACCID,SCANDATE,TRACER,AMYLOID_STATUS,CENTILOIDS\nNACC000001,2020-04-20,4,1,88.5",
    "b.csv": "NACCID,SCANDATE,TRACER,META_TEMPORAL_SUVR,CTX_ENTORHINAL_SUVR\nNACC000001,2020-02-20,6,1.75,1.5",
    "c.csv": """
        NACCID,SCANDT,ESTIMATEDTOTALINTRACRANIALVOL,LEFT_HIPPOCAMPUS,RIGHT_HIPPOCAMPUS,LH_ENTORHINAL_GVOL,RH_ENTORHINAL_GVOL,LH_ENTORHINAL_AVGTH,RH_ENTORHINAL_AVGTH,LH_FUSIFORM_GVOL,RH_FUSIFORM_GVOL,LH_MIDDLETEMPORAL_GVOL,RH_MIDDLETEMPORAL_GVOL,LEFT_INF_LAT_VENT,RIGHT_INF_LAT_VENT,LEFT_LATERAL_VENTRICLE,RIGHT_LATERAL_VENTRICLE
        NACC000001,2020-03-25,1400000,2800,2900,1400,1500,2.5,2.75,8000,8100,9000,9100,900,950,20000,21000
    """,
}


@pytest.fixture(scope="module")
def both(write):
    folder = write({f"adni/{name}": text for name, text in ADNI.items()} | NACC | {"notes.txt": "Ask about tau"})
    assert cohorts_in(folder, ReadingRules()) == {"ADNI", "NACC"}
    assert cohorts_in(folder / "adni", ReadingRules()) == {"ADNI"}
    return harmonise(folder, folder, ReadingRules())


def test_the_same_person_in_both_layouts_harmonises_identically(both):
    in_adni, in_nacc = both.visits.drop("subject", "cohort").to_dicts()
    assert in_adni == in_nacc
    assert sum(value is not None for value in in_adni.values()) == 35
    assert both.visits.schema == SCHEMA


def test_a_saved_folder_loads_as_it_was_and_explains_every_column(both, tmp_path):
    both.save(tmp_path)
    loaded = Harmonised.load(tmp_path)
    for name in ("visits", "attrition", "tables"):
        assert_frame_equal(getattr(loaded, name), getattr(both, name))
    assert loaded.warnings == both.warnings
    assert pl.read_csv(tmp_path / "dictionary.csv")["column"].to_list() == both.visits.columns


def test_copies_that_went_through_excel_or_r(adni, both):
    def saved(name, how, **columns):
        frame = pl.read_csv(cleandoc(ADNI[name]).encode(), try_parse_dates=True).with_columns(**columns)
        how(frame, file := io.BytesIO())
        return file.getvalue()

    copies = {
        "DXSUM.csv": '"","RID","VISCODE2","EXAMDATE","DIAGNOSIS","DXDDUE"\n'
        '"1",4001.0,"bl",3/20/20,"Dementia","Dementia due to Alzheimer\'s Disease"',
        "PTDEMOG.csv": "RID;PTGENDER;PTDOB;PTEDUCAT\n4.001;Female;Feb-41;12,0",
        "APOERES.xlsx": saved("APOERES.csv", pl.DataFrame.write_excel, GENOTYPE=date(2026, 3, 4)),
        "MOCA.csv": "Exported on Monday\n\nrid,viscode2,moca\n4001,BL,17.0",
        "CDR.csv": "RID;VISCODE2;CDGLOBAL;CDRSB\n4001;sc;1;4,5",
        "NEUROBAT.tsv": ADNI["NEUROBAT.csv"].replace(",", "\t").encode(),
        "amyloid.csv": "RID,SCANDATE,TRACER,AMYLOID.STATUS,CENTILOIDS\n4001,20Apr2020,florbetaben,TRUE,88.5",
        "tau.parquet": saved("tau.csv", pl.DataFrame.write_parquet),
        "volumes.xlsx": saved("volumes.csv", pl.DataFrame.write_excel),
    }
    assert_frame_equal(adni(copies).visits, both.visits.head(1))
