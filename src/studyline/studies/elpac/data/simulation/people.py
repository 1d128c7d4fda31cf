"""Who is in the two cohorts, when they come, and how far their disease has gone."""

from datetime import date

import numpy as np
import polars as pl

from studyline.studies.elpac.data.simulation.disease import Floats, draw_subtypes

SITES = 6
"""In each cohort."""
DAYS_A_YEAR = 365.25
_LAST_VISIT = date(2025, 12, 1)
_PLANNED_VISITS = {1: 0.22, 2: 0.28, 3: 0.26, 4: 0.24}
_STAGES_A_YEAR = 0.05
_IMPAIRED, _MCI, _DEMENTIA = 0.33, 0.38, 0.74

_ERAS = pl.DataFrame(
    [
        ("ADNI", "ADNI1", 0.2, 1, 1999, date(2005, 9, 1)),
        ("ADNI", "ADNI2", 0.3, 3000, 3000, date(2011, 3, 1)),
        ("ADNI", "ADNI3", 0.3, 6000, 4000, date(2017, 1, 1)),
        ("ADNI", "ADNI4", 0.2, 10_000, None, date(2022, 6, 1)),
        ("NACC", "UDS2", 0.35, 1, 99_999, date(2008, 2, 1)),
        ("NACC", "UDS3", 0.65, 100_000, None, date(2016, 3, 1)),
    ],
    ["cohort", "era", "share", "first_number", "numbers", "opened"],
    orient="row",
)


def draw_visits(rng: np.random.Generator, people: int, subtypes: int) -> pl.DataFrame:
    """One row a visit, in order of `person` and `visit`, which count from 0 as `subtype` and `site` do."""
    enrolled = pl.concat([_enrol(rng, "ADNI", people // 2), _enrol(rng, "NACC", people - people // 2)])
    planned = rng.choice(list(_PLANNED_VISITS), people, p=list(_PLANNED_VISITS.values()))
    person = np.repeat(np.arange(people), planned)
    visits = enrolled[person].with_columns(
        person=person,
        subtype=draw_subtypes(rng, subtypes, people)[person],
        pace=_STAGES_A_YEAR * rng.lognormal(0, 0.35, people)[person],
        gap=rng.integers(1, 3, len(person)),
        days_late=rng.integers(-20, 21, len(person)),
        misjudged=rng.normal(0, 0.05, people)[person] + rng.normal(0, 0.02, len(person)),
    )
    visit = pl.int_range(pl.len()).over("person")
    year = (pl.col("gap") * (visit > 0)).cum_sum().over("person")
    days = (year * DAYS_A_YEAR).cast(pl.Int64) + pl.col("days_late") * (visit > 0)
    visits = visits.with_columns(
        visit=visit,
        month=12 * year,
        visit_date=pl.col("entry") + pl.duration(days=days),
        stage=pl.col("stage") + pl.col("pace") * days / DAYS_A_YEAR,
    )
    return (
        visits.filter(pl.col("stage") <= 1, pl.col("visit_date") <= _LAST_VISIT)
        .with_columns(age=(pl.col("visit_date") - pl.col("birth")).dt.total_days() / DAYS_A_YEAR, **_assessment())
        .drop("pace", "gap", "days_late", "misjudged")
    )


def _enrol(rng: np.random.Generator, cohort: str, people: int) -> pl.DataFrame:
    adni = cohort == "ADNI"
    other_disease = rng.random(people) < (0.01 if adni else 0.04)
    stage = np.where(other_disease, rng.uniform(0.8, 0.95, people), _case_mix(rng, cohort, people))
    female = rng.random(people) < (0.48 if adni else 0.58)
    age = np.clip(rng.normal(70 if adni else 68, 6.5 if adni else 8, people) + 5 * stage, 50, 95)
    entry = pl.col("opened") + pl.duration(days=pl.lit(rng.integers(0, 550, people)))
    birth = entry - pl.duration(days=pl.lit((age * DAYS_A_YEAR).astype(int)))
    return _numbered(cohort, people).select(
        "cohort",
        "era",
        subject=pl.col("number").cast(pl.String) if adni else "NACC" + pl.col("number").cast(pl.String).str.zfill(6),
        site=rng.integers(0, SITES, people) + (0 if adni else SITES),
        entry=entry,
        birth=birth.dt.replace(day=15),  # both studies release only the month
        sex=np.where(female, "female", "male"),
        education=np.clip(rng.normal(16 if adni else 15, 2.8, people).round(), 6, 20).astype(int),
        apoe4=rng.binomial(2, 0.13 + 0.28 * stage * ~other_disease),
        icv=rng.normal(np.where(female, 1.42e6, 1.6e6), 1.1e5).astype(int),
        other_disease=other_disease,
        stage=stage,
    )


def _case_mix(rng: np.random.Generator, cohort: str, people: int) -> Floats:
    """Stages at entry. ADNI leans early, and NACC's clinics see more of both ends."""
    quantile = (rng.permutation(people) + rng.random(people)) / people  # strata keep small cohorts balanced
    return quantile**1.2 if cohort == "ADNI" else quantile - 0.04 * np.sin(2 * np.pi * quantile)


def _numbered(cohort: str, people: int) -> pl.DataFrame:
    """Each person's era and number. The last era takes those for whom the others have no numbers left."""
    eras = _ERAS.filter(cohort=cohort)
    counts = (eras["share"] * people).clip(upper_bound=eras["numbers"])[:-1].to_numpy().astype(int)
    era = np.repeat(np.arange(len(eras)), [*counts, people - counts.sum()])
    return eras[era].with_columns(number=pl.col("first_number") + pl.int_range(pl.len()).over("era"))


def _assessment() -> dict[str, pl.Expr]:
    """A clinician's diagnosis and Clinical Dementia Rating, from a noisy impression of the stage."""
    judged = pl.col("stage") + pl.col("misjudged")
    judged = pl.when("other_disease").then(judged.clip(_DEMENTIA)).otherwise(judged)
    diagnosis = (
        pl.when(judged >= _DEMENTIA)
        .then(pl.lit("dementia"))
        .when(judged >= _MCI)
        .then(pl.lit("MCI"))
        .when(judged >= _IMPAIRED, cohort="NACC")
        .then(pl.lit("impaired"))
        .otherwise(pl.lit("CN"))
    )
    half_points = (46 * (judged - _IMPAIRED) ** 2).ceil().clip(1, 32)
    return {"diagnosis": diagnosis, "cdr_sum": pl.when(diagnosis == "CN").then(0.0).otherwise(half_points / 2)}
