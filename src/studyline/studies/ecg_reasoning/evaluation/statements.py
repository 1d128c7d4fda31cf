"""The rules' diagnoses against what people read in the same ECGs. It is the check that built samples can have."""

from collections.abc import Mapping

import polars as pl

from studyline.sources.ecg.datasets import survey
from studyline.sources.ecg.ratings import DECISION
from studyline.sources.ecg.settings import EcgFolder
from studyline.studies.ecg_reasoning.settings import Diagnosis

CODES: dict[Diagnosis, tuple[str, ...]] = {
    "first_degree_av_block": ("1AVB", "1dAVb"),
    "second_degree_av_block": ("2AVB",),
    "third_degree_av_block": ("3AVB",),
    "complete_left_bundle_branch_block": ("CLBBB", "LBBB"),
    "complete_right_bundle_branch_block": ("CRBBB", "RBBB"),
    "left_anterior_fascicular_block": ("LAFB",),
    "left_posterior_fascicular_block": ("LPFB",),
    "left_ventricular_hypertrophy": ("LVH",),
    "right_ventricular_hypertrophy": ("RVH",),
    "premature_atrial_complex": ("PAC",),
    "premature_ventricular_complex": ("PVC",),
    "anterior_myocardial_infarction": ("AMI", "ASMI", "ALMI"),
    "inferior_myocardial_infarction": ("IMI", "ILMI", "IPMI", "IPLMI"),
    "lateral_myocardial_infarction": ("LMI", "ALMI", "ILMI", "IPLMI"),
    "anterior_ischemia": ("ISCAN", "ISCAS", "ISCAL"),
    "inferior_ischemia": ("ISCIN", "ISCIL"),
    "lateral_ischemia": ("ISCLA", "ISCAL", "ISCIL"),
}
"""PTB-XL's, and CODE's. A diagnosis's own name counts too."""


def beside_raters(diagnoses: pl.DataFrame, sources: Mapping[str, EcgFolder], restricted: bool) -> pl.DataFrame:
    """Those that somebody rated, with `rated`: the adjudicated decision or, without one, the majority."""
    codes = pl.DataFrame(
        [(name, code.lower()) for name, own in CODES.items() for code in (name, *own)],
        ["diagnosis", "code"],
        orient="row",
    )
    ratings = pl.concat(
        survey(source, restricted).listed.ratings.with_columns(source=pl.lit(name)) for name, source in sources.items()
    )
    decided = pl.col("present").filter(pl.col("rater") == DECISION).mean()
    votes = ratings.group_by("source", ecg_id="record", code=pl.col("abnormality").str.to_lowercase()).agg(
        share=pl.coalesce(decided, pl.mean("present"))
    )
    rated = (
        votes.filter(pl.col("share") != 0.5)
        .join(codes, "code")
        .group_by("source", "ecg_id", "diagnosis")
        .agg(rated=pl.max("share") > 0.5)
    )
    return diagnoses.join(rated, ["source", "ecg_id", "diagnosis"], maintain_order="left")
