"""Simulated visits in the layout of a NACC data freeze with its SCAN imaging, traps included."""

from pathlib import Path

import numpy as np
import polars as pl

from studyline.studies.elpac.data.simulation import headers
from studyline.studies.elpac.data.simulation.examinations import Chance
from studyline.studies.elpac.data.simulation.layout import global_cdr, raw_moca, regions, write_table

_FREEZE = 71
_NOT_ON_THIS_FORM = -4
_FREESURFER = {
    "hippocampus": ("LEFT_HIPPOCAMPUS", "RIGHT_HIPPOCAMPUS"),
    "entorhinal": ("LH_ENTORHINAL_GVOL", "RH_ENTORHINAL_GVOL"),
    "entorhinal_thickness": ("LH_ENTORHINAL_AVGTH", "RH_ENTORHINAL_AVGTH"),
    "fusiform": ("LH_FUSIFORM_GVOL", "RH_FUSIFORM_GVOL"),
    "middle_temporal": ("LH_MIDDLETEMPORAL_GVOL", "RH_MIDDLETEMPORAL_GVOL"),
    "lateral_ventricles": ("LEFT_LATERAL_VENTRICLE", "RIGHT_LATERAL_VENTRICLE"),
    "inferior_horns": ("LEFT_INF_LAT_VENT", "RIGHT_INF_LAT_VENT"),
}


def write_nacc(folder: Path, rng: np.random.Generator, visits: pl.DataFrame) -> None:
    chance = Chance(rng, visits)
    visits = visits.with_columns(NACCID="subject", NACCADC=289 + 731 * pl.col("site"))
    amyloid = _amyloid(visits, chance)
    mixed_protocol = amyloid.filter("mixed_protocol").rename(
        {name: name.replace("_", "") for name in headers.SCAN_AMYLOID.split() if name in amyloid}
    )
    tables = {
        "": (headers.UDS, visits.with_columns(**_visit(), **_person(), **_diagnosis(chance), **_tests(chance))),
        "scan_amyloidpetgaain_": (headers.SCAN_AMYLOID, amyloid.filter(mixed_protocol=False)),
        "scan_mp_amyloidpetgaain_": (headers.SCAN_AMYLOID_MIXED_PROTOCOL, mixed_protocol),
        "scan_taupetnpdka_": (headers.SCAN_TAU, _tau(visits)),
        "scan_mrisbm_": (headers.SCAN_MRI, _mri(visits, chance)),
        "fcsf_": (headers.NACC_CSF, _csf(visits)),
    }
    for name, (header, rows) in tables.items():
        write_table(folder / f"investigator_{name}nacc{_FREEZE}.csv", header, rows)


def _date_parts(column: str, month: str, day: str, year: str) -> dict[str, pl.Expr]:
    date = pl.col(column).dt
    return {month: date.month(), day: date.day(), year: date.year()}


def _visit() -> dict[str, pl.Expr]:
    return {
        **_date_parts("visit_date", "VISITMO", "VISITDAY", "VISITYR"),
        "PACKET": pl.when(visit=0).then(pl.lit("I")).otherwise(pl.lit("F")),
        "FORMVER": pl.col("era").str.tail(1),
        "NACCVNUM": pl.col("visit") + 1,
        "NACCFDYS": (pl.col("visit_date") - pl.col("entry")).dt.total_days(),
    }


def _person() -> dict[str, pl.Expr]:
    """NACCAPOE numbers the genotypes, and is no count of alleles."""
    return {
        "BIRTHMO": pl.col("birth").dt.month(),
        "BIRTHYR": pl.col("birth").dt.year(),
        "NACCAGE": pl.col("age").cast(pl.Int64),
        "SEX": pl.col("sex").replace_strict({"male": 1, "female": 2}),
        "EDUC": pl.col("education").fill_null(99),
        "NACCNE4S": pl.col("apoe4").fill_null(9),
        "NACCAPOE": pl.col("apoe4").replace_strict({0: 1, 1: 2, 2: 4}, default=9),
        "NACCBMI": pl.lit(888.8),
        "NACCGDS": pl.lit(88),
        "NACCDIED": pl.lit(0),
    }


def _diagnosis(chance: Chance) -> dict[str, pl.Expr]:
    """3 is MCI here, where it is dementia in ADNI. 88 and 8 mean not impaired."""
    lewy_frontal_or_vascular = pl.col("person").mod(3).replace_strict({0: 2, 1: 7, 2: 8})
    cause = pl.when("other_disease").then(lewy_frontal_or_vascular).otherwise(1)
    return {
        "NACCUDSD": pl.col("diagnosis").replace_strict({"CN": 1, "impaired": 2, "MCI": 3, "dementia": 4}),
        "NACCETPR": pl.when(diagnosis="CN").then(88).otherwise(cause),
        "NACCALZD": pl.when(diagnosis="CN").then(8).when("other_disease").then(0).otherwise(1),
        "CDRSUM": pl.col("cdr_sum"),
        "CDRGLOB": global_cdr(),
        "AMYLPET": chance.among(8, _NOT_ON_THIS_FORM),
        "AMYLCSF": chance.among(8, _NOT_ON_THIS_FORM),
    }


def _tests(chance: Chance) -> dict[str, pl.Expr]:
    """95 to 98 say why a test was not done, except in the trails, where they are seconds."""
    reason = chance.among(95, 96, 97, 98)

    def only_in(era: str, score: pl.Expr) -> pl.Expr:
        return pl.when(era=era).then(score).otherwise(_NOT_ON_THIS_FORM)

    return {
        "NACCMMSE": only_in("UDS2", pl.col("mmse").fill_null(chance.among(88, 95, 96, 97, 98))),
        "MOCATOTS": only_in("UDS3", raw_moca().fill_null(88)),
        "NACCMOCA": only_in("UDS3", pl.col("moca").fill_null(chance.among(88, 99))),
        "MEMUNITS": only_in("UDS2", pl.col("story_recall").fill_null(reason)),
        "CRAFTDVR": only_in("UDS3", pl.col("story_recall").fill_null(reason)),
        "TRAILA": pl.col("trails_a").fill_null(900 + reason),
        "TRAILB": pl.col("trails_b").fill_null(900 + reason),
        "ANIMALS": pl.col("animals").fill_null(reason),
    }


def _amyloid(visits: pl.DataFrame, chance: Chance) -> pl.DataFrame:
    """The ratios are from another pipeline than ADNI's, so its Centiloid equations would get them wrong."""
    return visits.with_columns(
        SCANDATE="amyloid_pet_date",
        TRACER=pl.when("florbetaben").then(4.0).otherwise(chance.among(2.0, 3.0)),
        AMYLOID_STATUS=pl.col("amyloid_positive").cast(pl.Int64),
        CENTILOIDS="centiloids",
        GAAIN_SUMMARY_SUVR=(1.05 + pl.col("centiloids") / 130).round(3),
        GAAIN_WHOLECEREBELLUM_SUVR=1.0,
        mixed_protocol=chance.of_person(0.25),
    ).drop_nulls("SCANDATE")


def _tau(visits: pl.DataFrame) -> pl.DataFrame:
    return visits.with_columns(
        SCANDATE="tau_pet_date",
        TRACER=pl.when("mk6240").then(7.0).otherwise(6.0),
        META_TEMPORAL_SUVR="tau_meta_temporal",
        CTX_ENTORHINAL_SUVR="tau_entorhinal",
        INFERIORCEREBELLUM_SUVR=1.0,
    ).drop_nulls("SCANDATE")


def _mri(visits: pl.DataFrame, chance: Chance) -> pl.DataFrame:
    """FreeSurfer's mm³ stand beside another pipeline's cm³."""
    hippocampus = (pl.col("hippocampus") * chance.between(0.8, 0.9) / 1000).round(3)
    return visits.with_columns(
        **regions(chance, _FREESURFER),
        SCANDT="mri_date",
        FREESURFER_VERSION=pl.lit("7.4.1"),
        ESTIMATEDTOTALINTRACRANIALVOL="icv",
        HIPPOCAMPUS=hippocampus,
        LEFT_HIPPO=hippocampus / 2,
        RIGHT_HIPPO=hippocampus / 2,
        CEREBRUMTCV=(0.82 * pl.col("icv") / 1000).round(2),
    ).drop_nulls("SCANDT")


def _csf(visits: pl.DataFrame) -> pl.DataFrame:
    """Each analyte has its own method and date of assay, which is later than the lumbar puncture."""
    columns = _date_parts("csf_date", "CSFLPMO", "CSFLPDY", "CSFLPYR")
    for analyte in ("CSFAB", "CSFPT", "CSFTT"):
        columns |= _date_parts("assayed", f"{analyte}MO", f"{analyte}DY", f"{analyte}YR")
        columns[f"{analyte}MD"] = pl.col("csf_assay").replace_strict({"ELISA": 1, "Luminex": 2})
    samples = visits.drop_nulls("csf_date").with_columns(assayed=pl.col("csf_date") + pl.duration(days=270))
    return samples.with_columns(**columns, CSFABETA="csf_abeta42", CSFPTAU="csf_ptau", CSFTTAU="csf_tau")
