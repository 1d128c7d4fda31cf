"""What the clinics record: who has which examination, when, by which method, and what goes wrong.

For each scan or sample `E`, `E_date` is null if it was not done, and `E_usable` says whether a reader should keep it.
"""

import numpy as np
import polars as pl

from studyline.studies.elpac.data.simulation.markers import MARKERS, measured_by

ELECSYS_LIMITS = {"csf_abeta42": (200, 1700), "csf_tau": (80, 1300), "csf_ptau": (8, 120)}
_POSITIVE_CENTILOIDS = 20
_MMSE_BY_MOCA = pl.Series([6, 9, 10, 11, 12, 12, 13, 14, 15, 15, *range(16, 28), 28, 28, 29, 29, 29, 30, 30, 30, 30])
"""By the education-adjusted score, from Monsell and others (2016), table 3."""

_UPTAKE = {  # the share of people who consent, in ADNI and in NACC
    "amyloid_pet": (0.95, 0.92),
    "tau_pet": (0.7, 0.65),
    "mri": (0.97, 0.88),
    "csf": (0.7, 0.45),
    "plasma": (0.85, 0),
}
_CSF_SCALES = {
    "csf_abeta42": {"Elecsys": 1.0, "ELISA": 0.65, "Luminex": 0.2},
    "csf_tau": {"Elecsys": 1.0, "ELISA": 1.35, "Luminex": 0.3},
    "csf_ptau": {"Elecsys": 1.0, "ELISA": 2.6, "Luminex": 1.4},
}
_FUJIREBIO_SCALES = {"plasma_nfl": 1.4, "plasma_gfap": 0.45}


class Chance:
    """Random columns for a frame of visits."""

    def __init__(self, rng: np.random.Generator, visits: pl.DataFrame) -> None:
        self._rng, self._visits = rng, len(visits)
        self._person = visits["person"].rank("dense").to_numpy() - 1

    def of_visit(self, probability: float | pl.Expr) -> pl.Expr:
        return self.between(0, 1) < probability

    def of_person(self, probability: float | pl.Expr) -> pl.Expr:
        return pl.lit(pl.Series(self._rng.random(self._visits)[self._person])) < probability

    def between(self, low: float, high: float) -> pl.Expr:
        return pl.lit(pl.Series(self._rng.uniform(low, high, self._visits)))

    def days(self, low: int, high: int) -> pl.Expr:
        return pl.duration(days=self.between(low, high).cast(pl.Int64))

    def among(self, *options: float | str) -> pl.Expr:
        return pl.lit(pl.Series(options).gather(self._rng.integers(len(options), size=self._visits)))


def examine(rng: np.random.Generator, visits: pl.DataFrame) -> pl.DataFrame:
    """Turn the markers into recorded values, and add the methods and dates."""
    chance = Chance(rng, visits)
    visits = visits.with_columns(**_methods(chance))
    visits = visits.with_columns(**_scans(), **_fluids(), **_tests(chance))
    for examination in _UPTAKE:
        visits = visits.with_columns(**_schedule(chance, examination))
    return visits.with_columns(
        amyloid_positive=pl.col("centiloids") >= _POSITIVE_CENTILOIDS,
        hippocampus_failed=(pl.col("cohort") == "ADNI") & chance.of_visit(0.03),
        apoe4=pl.when(chance.of_person(0.95)).then("apoe4"),
        education=pl.when(chance.of_person(0.99) | pl.col("moca").is_not_null().any().over("person")).then("education"),
    )


def recoverable(visits: pl.DataFrame) -> pl.DataFrame:
    """The visits without the values that were never measured, failed their checks or lie too far from a visit."""
    derived = {"amyloid_pet": ["amyloid_positive"], "mri": ["icv"]}
    return visits.with_columns(
        pl.when(f"{examination}_usable").then(name)
        for examination in _UPTAKE
        for name in measured_by(examination) + derived.get(examination, [])
    ).with_columns(
        pl.when(~pl.col("hippocampus_failed")).then("hippocampus"),
        *(
            pl.when(csf_assay="Elecsys").then(pl.col(name).clip(*limits)).otherwise(name)
            for name, limits in ELECSYS_LIMITS.items()
        ),
    )


def _methods(chance: Chance) -> dict[str, pl.Expr]:
    nacc_assay = pl.when(pl.col("site") % 2 == 0).then(pl.lit("ELISA")).otherwise(pl.lit("Luminex"))
    return {
        "florbetaben": chance.of_person(0.35),
        "mk6240": chance.of_person(0.3),
        "low_field": pl.col("era") == "ADNI1",
        "csf_assay": pl.when(cohort="ADNI").then(pl.lit("Elecsys")).otherwise(nacc_assay),
        "fujirebio": chance.of_person(0.35),
    }


def _scans() -> dict[str, pl.Expr]:
    columns = {"centiloids": pl.col("centiloids").round(1)}
    for name in measured_by("tau_pet"):
        wider_range = 0.95 * (pl.col(name) / MARKERS[name].typical) ** 1.6
        columns[name] = pl.when("mk6240").then(wider_range).otherwise(name).round(3)
    for name in measured_by("mri"):
        size = pl.col(name).clip(0.15 * MARKERS[name].typical) * pl.when("low_field").then(0.95).otherwise(1)
        columns[name] = size.round(3) if name.endswith("thickness") else size.cast(pl.Int64)
    return columns


def _fluids() -> dict[str, pl.Expr]:
    columns = {name: pl.col(name) for name in measured_by("plasma")}
    for name, scale in _FUJIREBIO_SCALES.items():
        columns[name] *= pl.when("fujirebio").then(scale).otherwise(1)
    for name, scales in _CSF_SCALES.items():
        columns[name] = pl.col(name) * pl.col("csf_assay").replace_strict(scales, return_dtype=pl.Float64)
    return {name: column.round_sig_figs(4) for name, column in columns.items()}


def _tests(chance: Chance) -> dict[str, pl.Expr]:
    """Version 3 of NACC's forms has MoCA in place of MMSE, and the longer Craft story in place of Logical Memory."""
    third_version = pl.col("era") == "UDS3"
    takes_moca = third_version | ((pl.col("cohort") == "ADNI") & (pl.col("era") != "ADNI1") & chance.of_visit(0.15))
    equivalent = pl.lit(_MMSE_BY_MOCA).search_sorted(pl.col("mmse").round().clip(9, 30))
    moca = (equivalent + (pl.col("mmse") - 29.5).clip(0, 3)).cast(pl.Int64)
    screened = chance.of_visit(0.98)

    def score(value: pl.Expr, low: int, high: int | pl.Expr) -> pl.Expr:
        return value.round().clip(low, high).cast(pl.Int64)

    story = pl.col("story_recall") * pl.when(third_version).then(1.45).otherwise(1)
    battery = {
        "trails_a": score(pl.col("trails_a"), 10, 150),
        "trails_b": score(pl.col("trails_b"), 20, 300),
        "animals": score(pl.col("animals"), 0, 60),
        "story_recall": score(story, 0, pl.when(third_version).then(44).otherwise(25)),
    }
    mmse = pl.when(takes_moca).then(pl.lit(_MMSE_BY_MOCA).gather(moca))
    return {
        "moca": pl.when(screened & takes_moca).then(moca),
        "mmse": pl.when(screened).then(mmse.otherwise(score(pl.col("mmse"), 0, 30))),
        **{name: pl.when(chance.of_visit(0.97)).then(value) for name, value in battery.items()},
    }


def _schedule(chance: Chance, examination: str) -> dict[str, pl.Expr]:
    first, adni = pl.col("visit") == 0, pl.col("cohort") == "ADNI"
    in_adni, in_nacc = _UPTAKE[examination]
    consents = chance.of_person(pl.when(adni).then(in_adni).otherwise(in_nacc))
    done = consents & chance.of_visit(pl.when(first).then(0.98).otherwise(0.75))

    # Only before a first visit is a distant scan sure not to be near another visit.
    distant = first & ~adni & chance.of_visit(0.03)
    at_screening = first & adni & (examination == "mri")
    delay = chance.days(-45, 60) if examination.endswith(("pet", "mri")) else chance.days(0, 14)
    delay = (
        pl.when(distant).then(chance.days(-400, -200)).when(at_screening).then(chance.days(-28, -7)).otherwise(delay)
    )
    failed = adni & chance.of_visit(0 if examination == "csf" else 0.02)
    return {
        f"{examination}_date": pl.when(done).then(pl.col("visit_date") + delay),
        f"{examination}_usable": done & ~distant & ~failed,
    }
