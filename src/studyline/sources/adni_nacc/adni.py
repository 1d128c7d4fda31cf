"""ADNI's tables in the harmonised vocabulary. Where ADNIMERGE repeats a table, the table is preferred."""

import polars as pl

from studyline.sources.adni_nacc import adni_layouts as layouts
from studyline.sources.adni_nacc.adni_visits import visit_codes, visits_of
from studyline.sources.adni_nacc.conversions import adni_centiloids, adni_suvr_positive
from studyline.sources.adni_nacc.reading import side_of
from studyline.sources.adni_nacc.records import (
    Records,
    Tables,
    of_tracers,
    records,
    total,
    united,
    whole_number,
    word_for,
)
from studyline.sources.adni_nacc.shared_cells import AMYLOID_TRACERS, TAU_TRACERS
from studyline.sources.table import ROW

_PTID = r"^(\d+)_S_(\d+)$"
_MONTHS_IN_VISCODE = (layouts.ADNIMERGE, layouts.ALZBIO3)
_DOUBT = {"pass": 0, "partial": 1, "hippocampus only": 2}
_UNASSESSED = 3


def adni_records(tables: Tables, window_days: int) -> Records:
    identified = {layout: _identified(rows, layout in _MONTHS_IN_VISCODE) for layout, rows in tables.items()}
    people = pl.concat(
        rows.select("table", ROW, "subject", "ptid", "SITE", "SITEID", "failed_screen") for rows in identified.values()
    )
    passed = {layout: rows.filter(~pl.col("failed_screen")) for layout, rows in identified.items()}
    return Records(
        people=_with_site(people),
        visits=visits_of([passed[layouts.DXSUM], passed[layouts.ADNIMERGE]], window_days),
        traits=_traits(identified),  # someone who failed one screening may have passed the next
        forms=_forms(passed),
        measurements={
            "amyloid": _amyloid(passed),
            "tau": _tau(passed),
            "mri": _mri(passed),
            "csf": _csf(passed),
            "plasma": _plasma(passed[layouts.PLASMA]),
        },
    )


def _identified(rows: pl.DataFrame, months_in_viscode: bool) -> pl.DataFrame:
    ptid = pl.col("PTID").str.to_uppercase()
    subject = whole_number(pl.coalesce("RID", ptid.str.extract(_PTID, 2)))
    return rows.with_columns(subject=subject, ptid=ptid, **visit_codes(months_in_viscode))


def _with_site(people: pl.DataFrame) -> pl.DataFrame:
    """SITEID numbers the centres in another way, so it only serves people of whom no table says more."""
    sources = (pl.col("ptid").str.extract(_PTID, 1), pl.col("SITE"), pl.col("SITEID"))
    number = pl.coalesce(whole_number(source).min().over("subject") for source in sources)
    return people.with_columns(site="ADNI-" + number.str.zfill(3)).drop("SITE", "SITEID")


def _traits(tables: Tables) -> pl.DataFrame:
    year = pl.coalesce("PTDOB", "PTDOBYY").str.head(4).cast(pl.Float64)
    month = pl.coalesce(pl.col("PTDOB").str.extract(r"-(\d+)").cast(pl.Float64), "PTDOBMM")
    from_alleles = (pl.col("APGEN1") == 4).cast(pl.Float64) + (pl.col("APGEN2") == 4).cast(pl.Float64)
    return united(
        [
            records(tables[layouts.PTDEMOG], sex="PTGENDER", education="PTEDUCAT", birth_year=year, birth_month=month),
            records(tables[layouts.APOERES], apoe4=pl.coalesce(pl.col("GENOTYPE").cast(pl.Float64), from_alleles)),
            records(
                tables[layouts.ADNIMERGE], sex="PTGENDER", education="PTEDUCAT", apoe4=pl.col("APOE4").cast(pl.Float64)
            ),
        ]
    )


def _forms(tables: Tables) -> pl.DataFrame:
    return united(
        [
            _diagnoses(tables[layouts.DXSUM]),
            records(tables[layouts.MMSE], mmse="MMSCORE"),
            records(tables[layouts.MOCA], raw_moca=pl.coalesce("MOCA", _moca_from_items())),
            records(
                tables[layouts.CDR], cdr_sum=pl.coalesce("CDRSB", total(*layouts.CDR_BOXES)), cdr_global="CDGLOBAL"
            ),
            records(tables[layouts.FAQ], faq="FAQTOTAL"),
            records(
                tables[layouts.NEUROBAT],
                trails_a="TRAASCOR",
                trails_b="TRABSCOR",
                animals="CATANIMSC",
                ravlt_immediate=total(*layouts.RAVLT_TRIALS),
                story_recall="LDELTOTAL",
                story_recall_test=pl.lit("Logical Memory"),
            ),
            _merged_forms(tables[layouts.ADNIMERGE]),
        ]
    )


def _diagnoses(rows: pl.DataFrame) -> pl.DataFrame:
    diagnosis = pl.coalesce("DIAGNOSIS", "DXCHANGE", "DXCURREN")
    cause_of_dementia = pl.coalesce(
        pl.when(pl.col("DXDDUE") == "other").then("DXODES"),
        "DXDDUE",
        pl.when(pl.col("DXAD") == "yes").then(pl.lit("AD")),
        pl.when(pl.col("DXOTHDEM") == "yes").then(pl.lit("other")),
    )
    aetiology = pl.when(diagnosis == "dementia").then(cause_of_dementia).when(diagnosis == "MCI").then("DXMDUE")
    return records(rows, diagnosis=diagnosis, aetiology=aetiology, cause_of=diagnosis)


def _moca_from_items() -> pl.Expr:
    sevens = total(*layouts.MOCA_SEVENS).cast(pl.Int64)
    return (
        total(*layouts.MOCA_ONE_POINT, *layouts.MOCA_RECALL)
        + sevens.replace_strict({0: 0, 1: 1, 2: 2, 3: 2, 4: 3, 5: 3}, default=None, return_dtype=pl.Float64)
        + (pl.col("LETTERS") <= 1).cast(pl.Float64)  # errors
        + (pl.col("FFLUENCY") >= 11).cast(pl.Float64)  # words
    )


def _merged_forms(rows: pl.DataFrame) -> pl.DataFrame:
    entry = pl.coalesce("EXAMDATE_bl", pl.col("date").min().over("subject"))
    years_since_entry = pl.coalesce("Years_bl", (pl.col("date") - entry).dt.total_days() / 365.25)
    return records(
        rows,
        tier=1,
        recorded_age=pl.col("AGE") + years_since_entry,  # AGE is the age at entry, on every row
        diagnosis=pl.coalesce("DX", pl.when(pl.col("month") == 0).then("DX_bl")),
        aetiology=pl.when(pl.col("DX_bl") == "dementia").then(pl.lit("AD")),  # ADNI enrols no other dementia
        cause_of="DX_bl",
        mmse="MMSE",
        raw_moca="MOCA",
        cdr_sum="CDRSB",
        faq="FAQ",
        trails_b="TRABSCOR",
        ravlt_immediate="RAVLT_immediate",
        story_recall="LDELTOTAL",
        story_recall_test=pl.lit("Logical Memory"),
    )


def _doubt(qc: str) -> pl.Expr:
    return pl.col(qc).replace_strict(_DOUBT, default=_UNASSESSED, return_dtype=pl.Int32)


def _with_pet_qc(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(failed=pl.col("qc_flag") == "fail", doubt=_doubt("qc_flag"), processed="PROCESSDATE")


def _amyloid(tables: Tables) -> pl.DataFrame:
    suvr, tracer = pl.col("SUMMARY_SUVR"), pl.col("TRACER")
    merged_suvr = pl.coalesce("AV45", "FBB")
    merged_tracer = pl.coalesce(word_for(pl.col("AV45"), "florbetapir"), word_for(pl.col("FBB"), "florbetaben"))
    return united(
        [
            records(
                _with_pet_qc(of_tracers(tables[layouts.AMYLOID], AMYLOID_TRACERS)),
                centiloids=pl.coalesce("CENTILOIDS", adni_centiloids(suvr, tracer)),
                pet_positive=pl.coalesce(pl.col("AMYLOID_STATUS") == "1", adni_suvr_positive(suvr, tracer)),
                amyloid_tracer=tracer,
            ),
            records(
                tables[layouts.ADNIMERGE],
                tier=1,
                copied=True,
                centiloids=adni_centiloids(merged_suvr, merged_tracer),
                pet_positive=adni_suvr_positive(merged_suvr, merged_tracer),
                amyloid_tracer=merged_tracer,
            ),
        ]
    )


def _tau(tables: Tables) -> pl.DataFrame:
    reference = pl.col("INFERIORCEREBELLUM_SUVR")
    return united(
        [
            records(
                _with_pet_qc(of_tracers(tables[layouts.TAU], TAU_TRACERS)),
                tau_entorhinal="CTX_ENTORHINAL_SUVR",
                tau_meta_temporal="META_TEMPORAL_SUVR",
                tau_tracer="TRACER",
            ),
            records(
                tables[layouts.OLD_TAU],
                tier=1,
                tau_entorhinal=pl.col("CTX_ENTORHINAL_SUVR") / reference,
                tau_meta_temporal=pl.col("META_TEMPORAL_SUVR") / reference,
                tau_tracer=pl.lit("flortaucipir"),
            ),
        ]
    )


def _freesurfer_at(field_strength: pl.Expr) -> pl.Expr:
    return pl.concat_str(pl.lit("FreeSurfer"), field_strength, separator=" ", ignore_nulls=True)


def _mri(tables: Tables) -> pl.DataFrame:
    merged = records(
        tables[layouts.ADNIMERGE],
        tier=1,
        copied=True,
        icv="ICV",
        hippocampus="Hippocampus",
        entorhinal="Entorhinal",
        fusiform="Fusiform",
        middle_temporal="MidTemp",
        ventricles="Ventricles",
        mri_method=_freesurfer_at(pl.col("FLDSTRENG")),
    )
    return united([*(_freesurfer(tables[version]) for version in layouts.FREESURFER), merged])


def _freesurfer(rows: pl.DataFrame) -> pl.DataFrame:
    def fails(*qc: str) -> pl.Expr:
        return pl.any_horizontal(pl.col(qc).eq_missing("fail"))

    only_hippocampus = pl.col("OVERALLQC").eq_missing("hippocampus only")
    bad_hippocampus = fails("HIPPOQC", "LHIPQC", "RHIPQC")
    bad_temporal, bad_ventricles = fails("TEMPQC") | only_hippocampus, fails("VENTQC") | only_hippocampus
    regions = {
        "hippocampus": pl.when(~bad_hippocampus).then(total("ST29SV", "ST88SV")),
        "entorhinal": pl.when(~bad_temporal).then(total("ST24CV", "ST83CV")),
        "fusiform": pl.when(~bad_temporal).then(total("ST26CV", "ST85CV")),
        "middle_temporal": pl.when(~bad_temporal).then(total("ST40CV", "ST99CV")),
        "entorhinal_thickness": pl.when(~bad_temporal).then(total("ST24TA", "ST83TA") / 2),
        "ventricles": pl.when(~bad_ventricles).then(total("ST30SV", "ST37SV", "ST89SV", "ST96SV")),
    }
    nothing_left = pl.all_horizontal(region.is_null() for region in regions.values())
    return records(
        rows,
        failed=fails("OVERALLQC") | (nothing_left & (bad_hippocampus | bad_temporal | bad_ventricles)),
        doubt=_doubt("OVERALLQC"),
        processed="RUNDATE",
        icv="ST10CV",
        mri_method=_freesurfer_at(pl.coalesce("FIELD_STRENGTH", "FLDSTRENG")),
        **regions,
    )


def _csf(tables: Tables) -> pl.DataFrame:
    # The row that holds the median of a sample's batches may not repeat their date.
    drawn = pl.when(pl.col("VISCODE").is_not_null()).then(pl.col("date").min().over("subject", "VISCODE"))
    return united(
        [
            records(
                tables[layouts.ELECSYS],
                processed="RUNDATE",
                **_analytes("Elecsys", "ABETA42", comment=pl.col("COMMENT")),
            ),
            records(tables[layouts.ADNIMERGE], tier=1, copied=True, **_analytes("Elecsys", "ABETA")),
            records(
                tables[layouts.ALZBIO3].with_columns(date=pl.coalesce("date", drawn)),
                tier=2,
                doubt=pl.col("BATCH").ne_missing("median").cast(pl.Int32),
                processed="RUNDATE",
                **_analytes("AlzBio3", "ABETA"),
            ),
        ]
    )


def _analytes(assay: str, abeta: str, comment: pl.Expr | None = None) -> dict[str, pl.Expr]:
    """Each CSF value with its assay and censoring. A comment such as `Tau<80, PTau<8` overrules the value."""
    comment = pl.lit(None, pl.String) if comment is None else comment
    analytes = {
        "csf_abeta42": (abeta, r"a-?(?:beta|β|b) ?(?:1-)?(?:42)?"),
        "csf_tau": ("TAU", r"(?:t-?)?tau"),
        "csf_ptau": ("PTAU", r"p-?tau ?(?:181)?"),
    }
    columns = {}
    for name, (column, word) in analytes.items():
        remark = rf"(?:^|[^a-z-]){word} *([<>])=? *([1-9](?:,[0-9]{3}|[0-9]*))"
        value = pl.coalesce(comment.str.extract(remark, 2).str.replace(",", "").cast(pl.Float64), column)
        side = comment.str.extract(remark, 1).replace({"<": "below", ">": "above"})
        columns[name] = value
        columns[f"{name}_assay"] = word_for(value, assay)
        columns[f"{name}_censored"] = pl.when(value.is_not_null()).then(pl.coalesce(side, side_of(column)))
    return columns


def _plasma(rows: pl.DataFrame) -> pl.DataFrame:
    """Each platform may report a sample on a row of its own."""
    assays = pl.col("^.*_[FQ]$")
    rows = rows.with_columns(assays.fill_null(assays.max().over("subject", "date", "month")))
    columns = {}
    for name, analyte in (("plasma_nfl", "NfL"), ("plasma_gfap", "GFAP")):
        simoa, lumipulse = pl.col(f"{analyte}_Q"), pl.col(f"{analyte}_F")
        columns[name] = pl.coalesce(simoa, lumipulse)
        columns[f"{name}_assay"] = pl.coalesce(word_for(simoa, "Simoa"), word_for(lumipulse, "Lumipulse"))
    ratio = pl.coalesce("AB42_AB40_F", pl.col("AB42_F") / pl.col("AB40_F"))
    return united([records(rows, plasma_ptau217="pT217_F", plasma_abeta_ratio=ratio, **columns)])
