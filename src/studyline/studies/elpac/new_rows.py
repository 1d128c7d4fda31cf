"""Reading the rows that a fitted model is to stage: what is refused, and what earns a warning."""

import warnings
from collections.abc import Iterator

import polars as pl
import torch

from studyline.errors import InputError, listing, rows_phrase
from studyline.sources.table import ROW, Table
from studyline.studies.elpac.cohort import identifiers_of, refuse_oversize
from studyline.studies.elpac.model import Mixture
from studyline.studies.elpac.quality import impossible_values
from studyline.studies.elpac.standardise import Standardiser

_FAR_OUT = 8  # standard deviations beyond every trajectory


def read_new_rows(table: Table, standardiser: Standardiser, mixture: Mixture, restricted: bool) -> pl.DataFrame:
    design, covariates = standardiser.design, standardiser.covariates
    present = [name for name in design.features if table.has(name)]
    absent = [name for name in design.features if name not in present]
    if not present:
        raise InputError(f"{table.name}: none of the model's features is a column. Expected {listing(absent)}.")
    frame = table.select(
        identifiers=identifiers_of(design),
        labels=[covariate.name for covariate in covariates if covariate.levels is not None],
        numbers=[covariate.name for covariate in covariates if covariate.levels is None] + present,
        restricted=restricted,
    ).with_columns(pl.lit(None, pl.Float64).alias(name) for name in absent)
    refuse_oversize(frame, table.name)

    faults = impossible_values(frame, design, table.name)
    doubts = [f"{table.name} has no column {listing(absent, 30)}: taken as not measured."] * bool(absent)
    for covariate in covariates:
        if covariate.levels and (rows := frame.filter(~pl.col(covariate.name).is_in(covariate.levels))[ROW].to_list()):
            unseen = f"{table.name}, {rows_phrase(rows)}, column '{covariate.name}': a value without a fitted effect"
            if covariate.has_rare_levels:  # they are not stored, so this may be one of them
                doubts.append(f"{unseen}: taken as the healthy average, as rare ones were in training.")
            else:
                faults.append(f"{unseen}. Use one of {listing(covariate.levels, 15)}, or leave it blank.")
    if faults:
        raise InputError(*faults)
    for doubt in (*doubts, *(f"{table.name}, {doubt}" for doubt in _doubtful_rows(frame, standardiser, mixture))):
        warnings.warn(doubt, stacklevel=3)
    return frame


def _doubtful_rows(frame: pl.DataFrame, standardiser: Standardiser, mixture: Mixture) -> Iterator[str]:
    x = torch.from_numpy(standardiser.standardise(frame))
    if rows := frame[ROW].filter(x.isnan().all(1).numpy()).to_list():
        yield f"{rows_phrase(rows)}: no feature is measured, so the answer is the prior."
    reach = _FAR_OUT * (mixture.noise + mixture.activations**2 @ mixture.loadings.T**2).sqrt()
    far = (x < (mixture.means - reach).amin(0)) | (x > (mixture.means + reach).amax(0))
    for name, column in zip(standardiser.design.features, far.T, strict=True):
        if rows := frame[ROW].filter(column.numpy()).to_list():
            yield (
                f"{rows_phrase(rows)}, column '{name}': far from what the model expects at any stage, so do not "
                "trust the answer. Check the row for another unit or a missing code."
            )
