"""Two simulated cohorts with one disease, written as ADNI's and NACC's downloads are."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from studyline.studies.elpac.data.simulation.adni import write_adni
from studyline.studies.elpac.data.simulation.biology import draw_markers
from studyline.studies.elpac.data.simulation.examinations import examine, recoverable
from studyline.studies.elpac.data.simulation.markers import MARKERS
from studyline.studies.elpac.data.simulation.nacc import write_nacc
from studyline.studies.elpac.data.simulation.people import draw_visits


@dataclass(frozen=True)
class Truth:
    visits: pl.DataFrame
    """Each visit's `stage` and `subtype`, null in another disease, and the values that a correct reader recovers.

    Those are in their own tracer's or assay's units. A censored value is its limit, and a MoCA is its equivalent MMSE.
    Amyloid status is from PET alone.
    """
    loadings: pl.DataFrame
    """One row for each feature and one column for each axis, on the transformed scale of its commonest method."""


def simulate_downloads(folder: Path, *, seed: int, people: int, subtypes: int, axes: int) -> Truth:
    """Write `adni/` and `nacc/` in a folder. The disease depends on the seed and structure, but not on `people`."""
    biology, sampling = np.random.default_rng(seed).spawn(2)
    visits, loadings = draw_markers(biology, sampling, draw_visits(sampling, people, subtypes), subtypes, axes)
    visits = examine(sampling, visits)
    write_adni(folder / "adni", sampling, visits.filter(cohort="ADNI"))
    write_nacc(folder / "nacc", sampling, visits.filter(cohort="NACC"))

    truth = recoverable(visits).select(
        "subject",
        "cohort",
        "visit_date",
        pl.when(other_disease=False).then(pl.col("stage")),
        pl.when(other_disease=False).then(pl.col("subtype") + 1),
        *("age", "sex", "education", "apoe4", "diagnosis", "amyloid_positive"),
        pl.col("cdr_sum", "icv", *MARKERS).cast(pl.Float64),
    )
    return Truth(truth, loadings)
