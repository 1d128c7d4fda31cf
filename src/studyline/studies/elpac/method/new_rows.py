"""Reading the rows that a fitted model is to stage: what is refused, and what earns a warning."""

import warnings
from collections.abc import Iterator

import polars as pl
import torch

from studyline.errors import InputError, listing, rows_phrase
from studyline.sources.table import ROW, Table
from studyline.studies.elpac.data.cohort import identifiers_of, refuse_oversize
from studyline.studies.elpac.data.quality import impossible_values
from studyline.studies.elpac.method.model import Mixture
from studyline.studies.elpac.method.standardise import Standardiser

_FAR_OUT = 8  # standard deviations beyond every trajectory


def read_new_rows(table: Table, standardiser: Standardiser, mixture: Mixture, restricted: bool) -> pl.DataFrame:
    design, covariates = standardiser.design, standardiser.covariates
    present = [name for name in design.features if table.has(name)]
    absent = [name for name in design.features if name not in present]
    if not present:
        raise InputError(f"{table.name}: none of the model's features is a column. Expected {listing(absent)}.")
    # A value means nothing without its tracer or assay, but it can do without its site and head size.
    needed = {design.features[name].per for name in present}
    batches = [name for name in design.batches if name in needed or table.has(name)]
    head_sizes = [name for name in design.head_sizes if table.has(name)]
    frame = table.select(
        identifiers=identifiers_of(design),
        labels=[covariate.name for covariate in covariates if covariate.levels is not None] + batches,
        numbers=[covariate.name for covariate in covariates if covariate.levels is None] + head_sizes + present,
        restricted=restricted,
    ).with_columns(
        *(pl.lit(None, pl.Float64).alias(name) for name in (*absent, *design.head_sizes) if name not in head_sizes),
        *(pl.lit(None, pl.String).alias(name) for name in design.batches if name not in batches),
    )
    refuse_oversize(frame, table.name)

    faults = impossible_values(frame, design, table.name)
    doubts = [f"{table.name} has no column {listing(absent, 30)}: taken as not measured."] * bool(absent)
    if unsized := sorted({design.features[name].head_size or "" for name in present} - {"", *head_sizes}):
        doubts.append(f"{table.name} has no column {listing(unsized)}: taken as the healthy average.")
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
    for key, treatment in (("per", "taken as not measured"), ("batch", "left unadjusted")):
        for column, unfitted in standardiser.unfitted(frame, key).items():
            where = f"{rows_phrase(frame[ROW].filter(unfitted).to_list())}, column '{column}'"
            yield f"{where}: too few healthy people had this value in training, so its measures are {treatment}."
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
