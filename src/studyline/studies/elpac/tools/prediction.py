"""`studyline predict`: a pipeline's model, on a new table or a new folder of downloads."""

import warnings
from pathlib import Path

import polars as pl

from studyline.errors import InputError
from studyline.settings import parse
from studyline.sources.adni_nacc.harmonise import cohorts_in, harmonise
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.sources.frames import TableLike, as_table
from studyline.sources.settings import Notation, TableFormat
from studyline.sources.table import ROW
from studyline.studies.elpac.method.estimator import Elpac
from studyline.studies.elpac.settings import ElpacSettings, TableSource

_VISIT_KEY = ["subject", "cohort", "visit_date"]


def predict(model: Elpac, data: TableLike, settings: ElpacSettings | None, options: dict[str, object]) -> pl.DataFrame:
    """New data is taken to be saved as the pipeline's own was, unless the options say otherwise."""
    source, restricted = settings.source if settings else None, not settings or settings.restricted
    if isinstance(data, Path) and data.is_dir():
        if not isinstance(source, ReadingRules):
            raise InputError(f"{data.name} is a folder, and this pipeline reads tables. Give the path of one.")
        data = _harmonised(
            data, parse(ReadingRules, source.model_dump(include=set(ReadingRules.model_fields)) | options, "--read")
        )
        options = {}
    elif isinstance(source, TableSource):
        inherited = {*Notation.model_fields, *["sheet"] * (isinstance(data, Path) and data == source.path)}
        options = source.model_dump(include=inherited) | options
    form = parse(TableFormat, options, "--read")
    predicted = model.predict(data, form, restricted)

    # A harmonised row is a visit, which its subject alone does not name.
    if model.design.id == _VISIT_KEY[0] and all(map((table := as_table(data, form, _VISIT_KEY)).has, _VISIT_KEY)):
        visits = table.select(identifiers=_VISIT_KEY)
        if visits["subject"].equals(predicted["subject"]):
            return predicted.hstack(visits.drop(ROW, "subject"))
    return predicted


def _harmonised(folder: Path, rules: ReadingRules) -> pl.DataFrame:
    found = cohorts_in(folder, rules) or {"ADNI", "NACC"}  # the reader says what each lacks
    harmonised = harmonise(folder if "ADNI" in found else None, folder if "NACC" in found else None, rules)
    for warning in harmonised.warnings:
        warnings.warn(warning, stacklevel=3)
    return harmonised.visits
