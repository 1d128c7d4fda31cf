"""Simulated visits in the layout of an ADNI download, with its traps."""

from itertools import combinations_with_replacement, product
from pathlib import Path
from statistics import pvariance

import numpy as np
import polars as pl

from studyline.studies.elpac.data.simulation import headers
from studyline.studies.elpac.data.simulation.examinations import ELECSYS_LIMITS, Chance, recoverable
from studyline.studies.elpac.data.simulation.layout import global_cdr, raw_moca, regions, write_table
from studyline.studies.elpac.data.simulation.people import DAYS_A_YEAR

_RELEASE, _OLDER_RELEASE = "03Mar2026", "28Feb2025"  # the older sorts later as text
_SCREENING_CODES = {"ADNI1": "sc", "ADNI2": "v01", "ADNI3": "sc", "ADNI4": "4_sc"}
_BASELINE_CODES = {"ADNI1": "bl", "ADNI2": "v03", "ADNI3": "bl", "ADNI4": "4_bl"}
_FREESURFER = {
    "hippocampus": ("ST29SV", "ST88SV"),
    "entorhinal": ("ST24CV", "ST83CV"),
    "entorhinal_thickness": ("ST24TA", "ST83TA"),
    "fusiform": ("ST26CV", "ST85CV"),
    "middle_temporal": ("ST40CV", "ST99CV"),
    "lateral_ventricles": ("ST37SV", "ST96SV"),
    "inferior_horns": ("ST30SV", "ST89SV"),
}
_REGIONAL_QC = ("TEMPQC", "FRONTQC", "PARQC", "INSULAQC", "OCCQC", "BGQC", "CWMQC", "VENTQC")
_ELECSYS = {"csf_abeta42": ("ABETA42", "Abeta42"), "csf_tau": ("TAU", "Tau"), "csf_ptau": ("PTAU", "PTau")}
_CDR_BOXES = ("CDMEMORY", "CDORIENT", "CDJUDGE", "CDCOMMUN", "CDHOME", "CDCARE")
_MOCA_SINGLE_POINTS = """
    CUBE TRAILS CLOCKHAN REPEAT2 ABSMEAS DATE ABSTRAN REPEAT1 DAY RHINO CLOCKNO DIGBACK YEAR MONTH PLACE DIGFOR CAMEL
    CITY CLOCKCON LION
"""
_FIRST = pl.col("visit") == 0


def write_adni(folder: Path, rng: np.random.Generator, visits: pl.DataFrame) -> None:
    chance = Chance(rng, visits)
    visits = visits.with_columns(**_keys(), screening_date=pl.col("entry") - chance.days(29, 45))
    screened = _at_screening(visits)
    diagnoses = _diagnoses(visits)
    tables = {
        "ADNIMERGE": (headers.ADNIMERGE, _merged(visits)),
        "DXSUM": (headers.DXSUM, diagnoses),
        "All_Subjects_PTDEMOG": (headers.PTDEMOG, _with_failed_screens(_demographics(screened))),
        "APOERES": (headers.APOERES, _genotypes(visits, chance)),
        "MMSE": (headers.MMSE, _with_failed_screens(_mmse(screened))),
        "MOCA": (headers.MOCA, _moca(visits, chance)),
        "All_Subjects_CDR": (headers.CDR, _with_failed_screens(_cdr(screened, chance))),
        "NEUROBAT": (headers.NEUROBAT, _battery(visits)),
        "UCBERKELEY_AMY_6MM": (headers.BERKELEY_AMYLOID, _amyloid(visits, chance)),
        "UCBERKELEY_TAU_6MM": (headers.BERKELEY_TAU, _tau(visits, chance)),
        "UCSFFSX7": (headers.UCSF_FREESURFER, _freesurfer(screened, chance)),
        "UPENN_PLASMA_FUJIREBIO_QUANTERIX": (headers.UPENN_PLASMA, _plasma(visits, chance)),
        "UPENNBIOMK_ROCHE_ELECSYS": (headers.UPENN_ELECSYS, _elecsys(visits)),
    }
    for name, (header, rows) in tables.items():
        write_table(folder / f"{name}_{_RELEASE}.csv", header, rows)
    since_corrected = diagnoses.filter(pl.col("era") != "ADNI4").with_columns(pl.col("DIAGNOSIS").clip(2))
    write_table(folder / f"DXSUM_{_OLDER_RELEASE}.csv", headers.DXSUM, since_corrected)


def _keys() -> dict[str, pl.Expr]:
    """VISCODE is each phase's own, VISCODE2 counts months, and SITEID is not the site's number in PTID."""
    year, months = pl.col("month") // 12, pl.format("m{}", "month")
    follow_up = (
        pl.when(era="ADNI2")
        .then(pl.format("v{}1", year))
        .when(era="ADNI3")
        .then(pl.format("y{}", year))
        .when(era="ADNI4")
        .then("4_" + months)
        .otherwise(months)
    )
    site = 11 + 13 * pl.col("site")
    return {
        "PHASE": pl.col("era"),
        "RID": pl.col("subject").cast(pl.Int64),
        "PTID": pl.format("{}_S_{}", site.cast(pl.String).str.zfill(3), pl.col("subject").str.zfill(4)),
        "SITE": site,
        "SITEID": pl.col("site") + 1,
        "VISCODE": pl.when(_FIRST).then(pl.col("era").replace_strict(_BASELINE_CODES)).otherwise(follow_up),
        "VISCODE2": pl.when(_FIRST).then(pl.lit("bl")).otherwise(months),
        "VISDATE": pl.col("visit_date"),
        "EXAMDATE": pl.col("visit_date"),
        "HAS_QC_ERROR": pl.lit(0),
        "update_stamp": pl.lit("2026-02-27 00:00:00"),
    }


def _at_screening(visits: pl.DataFrame) -> pl.DataFrame:
    """The keys of an examination that is done at screening rather than baseline."""
    screening = {
        "VISCODE": pl.col("era").replace_strict(_SCREENING_CODES),
        "VISCODE2": pl.lit("sc"),
        "VISDATE": pl.col("screening_date"),
        "EXAMDATE": pl.col("screening_date"),
    }
    return visits.with_columns(pl.when(_FIRST).then(key).otherwise(name).alias(name) for name, key in screening.items())


def _with_failed_screens(rows: pl.DataFrame) -> pl.DataFrame:
    """Add people who never enrolled. They borrow others' values, and numbers from a phase that is not simulated."""
    number = 2000 + pl.col("RID") // 10
    failed = rows.filter(_FIRST, pl.col("RID") % 10 == 1, era="ADNI1").with_columns(
        RID=number,
        PTID=pl.format("{}{}", pl.col("PTID").str.head(6), number),
        PHASE=pl.lit("ADNIGO"),
        VISCODE=pl.lit("f"),
    )
    return pl.concat([rows, failed])


def _coded(value: pl.Expr) -> pl.Expr:
    return value.fill_null(pl.when(era="ADNI1").then(-1).otherwise(-4))


def _diagnoses(visits: pl.DataFrame) -> pl.DataFrame:
    """Later phases diagnose at screening too."""
    screening = _at_screening(visits.filter(_FIRST, pl.col("era") != "ADNI1"))
    cause = 1 + pl.col("other_disease").cast(pl.Int64)
    return (
        pl.concat([screening, visits])
        .sort("RID", "EXAMDATE")
        .with_columns(
            DIAGNOSIS=pl.col("diagnosis").replace_strict({"CN": 1, "MCI": 2, "dementia": 3}),
            DXMDUE=pl.when(diagnosis="MCI").then(cause).otherwise(-4),
            DXDDUE=pl.when(diagnosis="dementia").then(cause).otherwise(-4),
        )
    )


def _demographics(visits: pl.DataFrame) -> pl.DataFrame:
    """The form is filled in again at a third visit, without what has not changed."""
    return visits.filter(pl.col("visit").is_in([0, 2])).with_columns(
        PTGENDER=_coded(pl.when(_FIRST).then(pl.col("sex").replace_strict({"male": 1, "female": 2}))),
        PTDOB=pl.col("birth").dt.strftime("%m/%Y"),
        PTDOBYY=pl.col("birth").dt.year(),
        PTEDUCAT=_coded(pl.when(_FIRST).then("education")),
    )


def _genotypes(visits: pl.DataFrame, chance: Chance) -> pl.DataFrame:
    with_e2 = pl.col("apoe4").replace_strict({0: "2/3", 1: "2/4", 2: "4/4"})
    without_e2 = pl.col("apoe4").replace_strict({0: "3/3", 1: "3/4", 2: "4/4"})
    genotype = pl.when(chance.of_visit(0.12)).then(with_e2).otherwise(without_e2)
    return visits.with_columns(GENOTYPE=genotype, APTESTDT="visit_date").filter(_FIRST).drop_nulls("apoe4")


def _mmse(visits: pl.DataFrame) -> pl.DataFrame:
    """MMDATE is an item of the test."""
    score = pl.when(pl.col("moca").is_null()).then("mmse")
    return visits.with_columns(MMSCORE=_coded(score), MMDATE=_coded((score > 24).cast(pl.Int64)))


def _moca(visits: pl.DataFrame, chance: Chance) -> pl.DataFrame:
    """Points are lost in a fixed order. The total is raw, and often blank."""
    lost = 30 - raw_moca()
    sevens = (8 - lost).clip(0, 3).replace_strict({0: 0, 1: 1, 2: 3, 3: 4})
    items = {
        **{f"IMMT{trial}W{word}": pl.lit(1) for trial in (1, 2) for word in range(1, 6)},
        **{f"DELW{word}": pl.when(lost < word).then(1).otherwise(chance.among(0, 2, 3)) for word in range(1, 6)},
        **{f"SERIAL{step}": sevens >= step for step in range(1, 6)},
        "FFLUENCY": pl.when(lost < 9).then(chance.among(11, 14, 18)).otherwise(chance.among(4, 10)),
        "LETTERS": pl.when(lost < 10).then(chance.among(0, 1)).otherwise(chance.among(2, 5)),
        **{item: lost < rank for rank, item in enumerate(_MOCA_SINGLE_POINTS.split(), start=11)},
        "MOCA": pl.when(chance.of_visit(0.5)).then(raw_moca()),
    }
    return visits.with_columns(item.cast(pl.Int64).alias(name) for name, item in items.items()).drop_nulls("moca")


def _cdr(visits: pl.DataFrame, chance: Chance) -> pl.DataFrame:
    """The most even boxes that give each sum, which is sometimes blank. Personal care has no half point."""
    ratings = product(combinations_with_replacement((3.0, 2.0, 1.0, 0.5, 0.0), 5), (0.0, 1.0, 2.0, 3.0))
    evenest_last = sorted(((*others, care) for others, care in ratings), key=pvariance, reverse=True)
    by_sum = {sum(boxes): boxes for boxes in evenest_last}
    return visits.with_columns(
        *(
            pl.col("cdr_sum").replace_strict({total: boxes[index] for total, boxes in by_sum.items()}).alias(name)
            for index, name in enumerate(_CDR_BOXES)
        ),
        CDGLOBAL=global_cdr(),
        CDRSB=pl.when(chance.of_visit(0.85)).then("cdr_sum"),
    )


def _battery(visits: pl.DataFrame) -> pl.DataFrame:
    """At entry, the story is recalled at screening and the rest is tested at baseline."""
    screening = _at_screening(visits.filter(_FIRST)).with_columns(
        pl.lit(None, pl.Int64).alias(name) for name in ("trails_a", "trails_b", "animals")
    )
    rows = pl.concat([screening, visits.with_columns(pl.when(~_FIRST).then("story_recall"))]).sort("RID", "VISDATE")
    names = {"TRAASCOR": "trails_a", "TRABSCOR": "trails_b", "CATANIMSC": "animals", "LDELTOTAL": "story_recall"}
    return rows.with_columns(_coded(pl.col(ours)).alias(theirs) for theirs, ours in names.items())


def _pet(visits: pl.DataFrame, chance: Chance, examination: str) -> pl.DataFrame:
    """A `qc_flag` of -1 is no missing code: the scan has not been assessed."""
    return visits.with_columns(
        SCANDATE=f"{examination}_date",
        PROCESSDATE=pl.col(f"{examination}_date") + chance.days(10, 30),
        IMAGE_RESOLUTION=pl.lit("6mm"),
        qc_flag=pl.when(f"{examination}_usable").then(chance.among(2, 2, 2, 2, 1, -1)).otherwise(chance.among(0, -2)),
    ).drop_nulls("SCANDATE")


def _amyloid_suvr() -> pl.Expr:
    """The inverses of the Centiloid equations of Royse and others (2021)."""
    centiloids = pl.col("centiloids")
    return (
        pl.when("florbetaben").then((centiloids + 151.87) / 157.15).otherwise((centiloids + 189.16) / 188.22).round(4)
    )


def _amyloid(visits: pl.DataFrame, chance: Chance) -> pl.DataFrame:
    return _pet(visits, chance, "amyloid_pet").with_columns(
        TRACER=pl.when("florbetaben").then(pl.lit("FBB")).otherwise(pl.lit("FBP")),
        AMYLOID_STATUS=pl.col("amyloid_positive").cast(pl.Int64),
        CENTILOIDS="centiloids",
        SUMMARY_SUVR=_amyloid_suvr(),
    )


def _tau(visits: pl.DataFrame, chance: Chance) -> pl.DataFrame:
    return _pet(visits, chance, "tau_pet").with_columns(
        TRACER=pl.when("mk6240").then(pl.lit("MK6240")).otherwise(pl.lit("FTP")),
        META_TEMPORAL_SUVR="tau_meta_temporal",
        CTX_ENTORHINAL_SUVR="tau_entorhinal",
        INFERIORCEREBELLUM_SUVR=1.0,
    )


def _freesurfer(visits: pl.DataFrame, chance: Chance) -> pl.DataFrame:
    """Some scans have a second run, with other values, that is either older or of worse quality."""

    def verdict(passed: pl.Expr) -> pl.Expr:
        return pl.when(passed).then(pl.lit("Pass")).otherwise(pl.lit("Fail"))

    usable = pl.col("mri_usable")
    runs = visits.with_columns(
        **regions(chance, _FREESURFER),
        **dict.fromkeys(_REGIONAL_QC, verdict(usable)),
        HIPPOQC=verdict(usable & ~pl.col("hippocampus_failed")),
        OVERALLQC=pl.when(usable, "hippocampus_failed").then(pl.lit("Partial")).otherwise(verdict(usable)),
        ST10CV="icv",
        EXAMDATE="mri_date",
        RUNDATE=pl.col("mri_date") + pl.duration(days=20),
        IMAGEUID=100_000 + pl.int_range(pl.len()),
        FIELD_STRENGTH=pl.when("low_field").then(pl.lit("1.5T")).otherwise(pl.lit("3T")),
        STATUS=pl.lit("complete"),
        FSVER=pl.lit("7.4.1"),
        repeated=chance.of_visit(0.08),
        repeat_is_older=chance.of_visit(0.5),
    ).drop_nulls("EXAMDATE")
    repeats = runs.filter("repeated", OVERALLQC="Pass").with_columns(
        pl.col("ST10CV", *_FREESURFER["hippocampus"], *_FREESURFER["fusiform"]) * 9 // 10,
        RUNDATE=pl.col("RUNDATE") + pl.duration(days=pl.when("repeat_is_older").then(-10).otherwise(10)),
        OVERALLQC=pl.when("repeat_is_older").then("OVERALLQC").otherwise(pl.lit("Partial")),
        OCCQC=verdict(pl.col("repeat_is_older")),
    )
    return pl.concat([runs, repeats]).sort("RID", "RUNDATE")


def _plasma(visits: pl.DataFrame, chance: Chance) -> pl.DataFrame:
    """A sample that was too small is -5 throughout, and an assay that was not run is -4."""
    abeta40 = chance.between(230, 360).round(1)
    abeta42 = abeta40 * pl.col("plasma_abeta_ratio")
    assays = {
        "pT217_F": pl.col("plasma_ptau217"),
        "AB42_F": abeta42,
        "AB40_F": abeta40,
        "AB42_AB40_F": pl.col("plasma_abeta_ratio"),
        "pT217_AB42_F": pl.col("plasma_ptau217") / abeta42,
        "NfL_Q": pl.when(fujirebio=False).then("plasma_nfl"),
        "GFAP_Q": pl.when(fujirebio=False).then("plasma_gfap"),
        "NfL_F": pl.when("fujirebio").then("plasma_nfl"),
        "GFAP_F": pl.when("fujirebio").then("plasma_gfap"),
    }
    return visits.with_columns(
        *(
            pl.when("plasma_usable").then(value.round_sig_figs(5).fill_null(-4)).otherwise(-5).alias(name)
            for name, value in assays.items()
        ),
        EXAMDATE="plasma_date",
        Primary=pl.lit("BLD"),
        Additive=pl.lit("EDT"),
    ).drop_nulls("EXAMDATE")


def _censored(name: str) -> pl.Expr:
    """Such as `>1700`, for a value beyond the assay's limits."""
    low, high = ELECSYS_LIMITS[name]
    return pl.when(pl.col(name) < low).then(pl.lit(f"<{low}")).when(pl.col(name) > high).then(pl.lit(f">{high}"))


def _elecsys(visits: pl.DataFrame) -> pl.DataFrame:
    """A censored value is blank, and only the comment gives its side."""
    remarks = [label + _censored(name) for name, (_, label) in _ELECSYS.items()]
    return visits.drop_nulls("csf_date").with_columns(
        *(pl.when(_censored(name).is_null()).then(name).alias(column) for name, (column, _) in _ELECSYS.items()),
        COMMENT=pl.concat_str(remarks, separator=", ", ignore_nulls=True).replace("", None),
        EXAMDATE="csf_date",
        RUNDATE=pl.col("csf_date") + pl.duration(days=60),
        BATCH=pl.lit("UPENNBIOMK9"),
    )


def _merged(visits: pl.DataFrame) -> pl.DataFrame:
    """ADNIMERGE stops before ADNI4, has two vocabularies for diagnosis, and repeats the age at entry on every row."""
    fluids = {
        column: pl.when("csf_usable").then(_censored(name).fill_null(pl.col(name).cast(pl.String)))
        for column, name in zip(("ABETA", "TAU", "PTAU"), _ELECSYS, strict=True)
    }
    rows = recoverable(visits.filter(pl.col("era") != "ADNI4").with_columns(**fluids)).with_columns(
        COLPROT="era",
        ORIGPROT="era",
        VISCODE="VISCODE2",
        AGE=pl.col("age").first().over("RID").round(1),
        PTGENDER=pl.col("sex").str.to_titlecase(),
        PTEDUCAT="education",
        APOE4="apoe4",
        DX=pl.col("diagnosis").replace("dementia", "Dementia"),
        AV45=pl.when(florbetaben=False).then(_amyloid_suvr()),
        FBB=pl.when("florbetaben").then(_amyloid_suvr()),
        CDRSB="cdr_sum",
        MMSE=pl.when(pl.col("moca").is_null()).then("mmse"),
        MOCA=raw_moca(),
        LDELTOTAL="story_recall",
        TRABSCOR="trails_b",
        FLDSTRENG=pl.when("mri_usable").then(
            pl.format("{} Tesla MRI", pl.when("low_field").then(pl.lit("1.5")).otherwise(pl.lit("3")))
        ),
        Ventricles="ventricles",
        Hippocampus="hippocampus",
        Entorhinal="entorhinal",
        Fusiform="fusiform",
        MidTemp="middle_temporal",
        ICV="icv",
        Month="month",
        M="month",
    )
    years = (pl.col("visit_date") - pl.col("entry")).dt.total_days() / DAYS_A_YEAR
    at_entry = {name: name[:-3] for name in headers.ADNIMERGE.split() if name.lower().endswith("_bl")}
    return rows.with_columns(
        pl.col(source).first().over("RID").alias(name) for name, source in at_entry.items() if source in rows
    ).with_columns(
        DX_bl=pl.col("DX_bl").replace({"MCI": "LMCI", "Dementia": "AD"}),
        Years_bl=years.round(5),
        Month_bl=(12 * years).round(4),
    )
