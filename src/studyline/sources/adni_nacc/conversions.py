"""Published conversions and cut-offs."""

from typing import NamedTuple

import polars as pl

# Monsell et al. 2016: the MMSE for each education-adjusted MoCA from 0 to 30
MMSE_BY_MOCA = (
    *(6, 9, 10, 11, 12, 12, 13, 14, 15, 15, 16, 17, 18, 19, 20, 21),
    *(22, 23, 24, 25, 26, 27, 28, 28, 29, 29, 29, 30, 30, 30, 30),
)


class Calibration(NamedTuple):
    slope: float
    intercept: float
    positive_above_suvr: float


# Royse et al. 2021: ADNI's FreeSurfer pipeline over the whole cerebellum. They do not hold for SCAN's MRI-free one.
ADNI_CALIBRATIONS = {
    "florbetapir": Calibration(188.22, -189.16, 1.11),
    "florbetaben": Calibration(157.15, -151.87, 1.08),
}

# pg/mL of CSF amyloid beta 42, as customary in ADNI. Other assays' cut-offs differ from one laboratory to the next.
CSF_POSITIVE_BELOW = {"Elecsys": 980.0, "AlzBio3": 192.0}


def adjusted_moca(raw: pl.Expr, education: pl.Expr) -> pl.Expr:
    return pl.when(education <= 12).then((raw + 1).clip(upper_bound=30)).otherwise(raw)


def mmse_from(moca: pl.Expr) -> pl.Expr:
    score = moca.round().cast(pl.Int64)
    return score.replace_strict(dict(enumerate(MMSE_BY_MOCA)), default=None, return_dtype=pl.Float64)


def adni_centiloids(suvr: pl.Expr, tracer: pl.Expr) -> pl.Expr:
    return pl.coalesce(
        pl.when(tracer == name).then(line.slope * suvr + line.intercept) for name, line in ADNI_CALIBRATIONS.items()
    )


def adni_suvr_positive(suvr: pl.Expr, tracer: pl.Expr) -> pl.Expr:
    return pl.coalesce(
        pl.when(tracer == name).then(suvr > line.positive_above_suvr) for name, line in ADNI_CALIBRATIONS.items()
    )


def csf_positive(abeta42: pl.Expr, assay: pl.Expr, censored: pl.Expr) -> pl.Expr:
    """Null without a cut-off, or where a bound leaves the side of the cut-off open."""
    cut_off = assay.replace_strict(CSF_POSITIVE_BELOW, default=None, return_dtype=pl.Float64)
    return (
        pl.when(censored.is_null())
        .then(abeta42 < cut_off)
        .when(censored == "below", abeta42 <= cut_off)
        .then(True)
        .when(censored == "above", abeta42 >= cut_off)
        .then(False)
    )
