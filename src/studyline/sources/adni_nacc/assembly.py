"""One cohort's records as its table of visits. From here on, both cohorts are treated alike."""

from typing import NamedTuple

import polars as pl

from studyline.sources.adni_nacc.conversions import adjusted_moca, csf_positive, mmse_from
from studyline.sources.adni_nacc.dictionary import SCHEMA
from studyline.sources.adni_nacc.joining import Joiner
from studyline.sources.adni_nacc.ledger import Ledger
from studyline.sources.adni_nacc.matching import VISIT
from studyline.sources.adni_nacc.records import Records, word_for
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.sources.dates import date_from


class Modality(NamedTuple):
    title: str
    values: tuple[str, ...]
    """A row without any of these is empty."""
    details: tuple[str, ...]


_CSF = ("csf_abeta42", "csf_tau", "csf_ptau")
MODALITIES = {
    "amyloid": Modality("amyloid PET", ("centiloids", "pet_positive"), ("amyloid_tracer",)),
    "tau": Modality("tau PET", ("tau_meta_temporal", "tau_entorhinal"), ("tau_tracer",)),
    "mri": Modality(
        "MRI",
        ("hippocampus", "entorhinal", "fusiform", "middle_temporal", "ventricles", "entorhinal_thickness", "icv"),
        ("mri_method",),
    ),
    "csf": Modality("CSF", _CSF, tuple(f"{name}_{detail}" for name in _CSF for detail in ("assay", "censored"))),
    "plasma": Modality(
        "plasma",
        ("plasma_ptau217", "plasma_abeta_ratio", "plasma_nfl", "plasma_gfap"),
        ("plasma_nfl_assay", "plasma_gfap_assay"),
    ),
}
_TRAITS = ("sex", "education", "apoe4", "birth_year", "birth_month")
_SINGLE_MEASURES = (
    *("diagnosis", "recorded_age", "mmse", "moca", "raw_moca", "cdr_sum", "cdr_global", "faq"),
    *("trails_a", "trails_b", "animals", "ravlt_immediate", "clinician_positive"),
)
_FORM_MEASURES = (
    *((name,) for name in _SINGLE_MEASURES),
    ("aetiology", "cause_of"),
    ("story_recall", "story_recall_test"),
)
_WORKING_COLUMNS = {
    "cause_of": pl.String,  # the diagnosis on the row that gave the aetiology
    "recorded_age": pl.Float64,
    "raw_moca": pl.Float64,
    "clinician_positive": pl.Boolean,
    "pet_positive": pl.Boolean,
}


def assemble(cohort: str, records: Records, rules: ReadingRules, ledger: Ledger) -> tuple[pl.DataFrame, list[str]]:
    """The visits in the columns of the dictionary, and the modalities that none of them has."""
    joiner = Joiner(records.visits, rules.window_days, ledger)
    visits = joiner.visits.select(VISIT).join(_identities(records.people), on="subject", how="left")
    for name in _TRAITS:
        visits = visits.join(joiner.trait(records.traits, name), on="subject", how="left")
    forms = joiner.placed(records.forms)
    for columns in _FORM_MEASURES:
        if columns[0] in forms.columns and forms[columns[0]].count():
            visits = visits.join(joiner.form(forms, columns), on=VISIT, how="left")
    absent = []
    for name, rows in records.measurements.items():
        title, values, details = MODALITIES[name]
        measured = joiner.measurement(rows, values, details, f"{name}_gap_days")
        visits = visits.join(measured, on=VISIT, how="left")
        if measured.is_empty():
            absent.append(title)

    visits = pl.concat([pl.DataFrame(schema={**SCHEMA, **_WORKING_COLUMNS}), visits], how="diagonal").sort(VISIT)
    visits = visits.with_columns(cohort=pl.lit(cohort), age=_age(), aetiology=_aetiology(), **_cognition())
    return visits.with_columns(**_amyloid_status(rules)).select(SCHEMA.names()), absent


def _identities(people: pl.DataFrame) -> pl.DataFrame:
    return people.group_by("subject").agg(pl.col("site", "ptid").drop_nulls().mode().min())


def _age() -> pl.Expr:
    def years_since(day: pl.Expr) -> pl.Expr:
        return (pl.col("visit_date") - day).dt.total_days() / 365.25

    year, recorded = pl.col("birth_year"), pl.col("recorded_age")
    first_age, first_date = (
        column.filter(recorded.is_not_null()).first().over("subject") for column in (recorded, pl.col("visit_date"))
    )
    return pl.coalesce(
        years_since(date_from(year, pl.col("birth_month"), pl.lit(15))),
        recorded,
        first_age + years_since(first_date),  # ADNIMERGE ends before ADNI4
        years_since(date_from(year, pl.lit(7), pl.lit(1))),
    )


def _aetiology() -> pl.Expr:
    diagnosis = pl.col("diagnosis")
    return (
        pl.when(diagnosis == "CN")
        .then(pl.lit("not impaired"))
        .when(diagnosis.eq_missing(pl.col("cause_of")))
        .then("aetiology")
    )


def _cognition() -> dict[str, pl.Expr]:
    moca = pl.coalesce("moca", adjusted_moca(pl.col("raw_moca"), pl.col("education")))
    return {
        "moca": moca,
        "mmse": pl.coalesce("mmse", mmse_from(moca)),
        "mmse_source": pl.coalesce(word_for(pl.col("mmse"), "measured"), word_for(moca, "MoCA")),
    }


def _amyloid_status(rules: ReadingRules) -> dict[str, pl.Expr]:
    status = {
        "pet": pl.coalesce("pet_positive", pl.col("centiloids") >= rules.centiloid_threshold),
        "csf": csf_positive(pl.col("csf_abeta42"), pl.col("csf_abeta42_assay"), pl.col("csf_abeta42_censored")),
        "clinician": pl.col("clinician_positive"),
    }
    return {
        "amyloid_positive": pl.coalesce(status[source] for source in rules.amyloid_from),
        "amyloid_source": pl.coalesce(word_for(status[source], source) for source in rules.amyloid_from),
    }
