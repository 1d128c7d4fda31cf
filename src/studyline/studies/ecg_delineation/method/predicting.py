"""A pipeline's model on new records."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import InputError, listing
from studyline.progress import counter
from studyline.sources.ecg.records import open_records, records_at
from studyline.sources.ecg.settings import RecordFormat
from studyline.studies.ecg_delineation.method.delineator import Delineator
from studyline.studies.ecg_delineation.method.portraits import Portraits
from studyline.studies.ecg_delineation.method.surveying import SUMMARY, survey
from studyline.studies.ecg_delineation.settings import EcgDelineationSettings


def measure_records(
    paths: Mapping[str, Path], form: RecordFormat, delineator: Delineator, restricted: bool = False
) -> tuple[pl.DataFrame, Portraits]:
    """A row of measurements for each, and their portraits."""
    rows, portraits = [], []
    doubted: list[str] = []
    shown = {f"record number {number}": path for number, path in enumerate(paths.values(), 1)} if restricted else paths
    for record, name in zip(
        counter("measuring", "record", open_records(shown, form), total=len(paths)), paths, strict=True
    ):
        found = survey(record, delineator)
        rows.append({"record": name} | found.row)
        portraits.append(found.portrait)
        doubted += [f"{record.name}: {caution}" for caution in found.measured.cautions[:1]]
    if doubted:
        warnings.warn(f"{len(doubted):,} of {len(rows):,} records get no axis. {listing(doubted, 1)}.", stacklevel=1)
    return pl.DataFrame(rows, {"record": pl.String()} | SUMMARY), np.array(portraits)


def predict(model: Path, data: object, form: RecordFormat, settings: EcgDelineationSettings | None) -> pl.DataFrame:
    """The measurements and, if a classifier was trained, `p_<abnormality>`."""
    from studyline.learning.weights import load_module
    from studyline.studies.ecg_delineation.method.classifier import CLASSIFIER, Classifier  # Lightning loads slowly

    if not isinstance(data, Path | str):
        raise InputError("Expected the path of a WFDB record, or of a folder of them.")
    restricted = bool(settings and settings.restricted)
    for key in RecordFormat.model_fields:
        if settings and not getattr(form, key) and any(getattr(each, key) for each in settings.datasets.values()):
            warnings.warn(
                f"the pipeline sets `{key}`. If these records need it too, give it with --read.", stacklevel=1
            )
    table, portraits = measure_records(records_at([Path(data)]), form, Delineator.load(model), restricted)
    if not (model / CLASSIFIER).exists():
        return table
    classifier = load_module(Classifier, model / CLASSIFIER)
    chances = classifier.probabilities(portraits)
    if count := np.isnan(chances).any(1).sum():
        needs = f"beats, and trusted voltages in {', '.join(classifier.leads)}"
        warnings.warn(f"{count:,} of {len(chances):,} records get no probabilities. They take {needs}.", stacklevel=1)
    return table.hstack(
        pl.DataFrame(chances, [f"p_{name}" for name in classifier.abnormalities], orient="row").fill_nan(None)
    )
