"""Training the classifier and its controls on a pipeline's records."""

from pathlib import Path

import numpy as np
import polars as pl
import torch
from sklearn.metrics import log_loss

from studyline.errors import InputError
from studyline.evidence.validation import Validation
from studyline.kept import Kept
from studyline.learning.weights import save_module
from studyline.settings import Compute
from studyline.sources.ecg.leads import LEADS
from studyline.studies.ecg_delineation.data.records import KEY, TRAINING, VALIDATION, Records
from studyline.studies.ecg_delineation.method.classifier import CLASSIFIER, has_leads, platt, train_classifier
from studyline.studies.ecg_delineation.method.portraits import Portraits
from studyline.studies.ecg_delineation.method.surveying import load_portraits
from studyline.studies.ecg_delineation.method.targets import labels_of, learnable
from studyline.studies.ecg_delineation.settings import ClassifierTraining

CONTROLS = "controls"
_COMMON = 0.9


def usable(
    records: Records, found: Portraits, part: str, leads: list[str] | None = None
) -> tuple[pl.DataFrame, Portraits]:
    """A part's rated records that have these leads, or any, with their portraits."""
    has = has_leads(found)
    whole = has[:, [LEADS.index(lead) for lead in leads]].all(1) if leads else has.any(1)
    rows = records.table.with_row_index().filter(whole, part=part)
    rows = rows.join(records.ratings, KEY, how="semi", maintain_order="left")
    return rows, found[rows["index"]]


def store_classifiers(
    folder: Path, records: Records, waves: Path, course: ClassifierTraining, seed: int, compute: Compute, kept: Kept
) -> dict[str, list[float]]:
    """The classifier, and beside it each control whose labels differ. Returns their losses."""
    found = load_portraits(waves)
    has = has_leads(usable(records, found, TRAINING)[1])
    leads = [lead for lead, count in zip(LEADS, has.sum(0), strict=True) if count >= max(1, _COMMON * len(has))]
    if not leads:
        raise InputError(
            "classifier: the rated training records share no calibrated standard lead. Check the ratings, `rename` "
            "and `gain`, or remove the section."
        )
    (rows, seen), (aside, unseen) = (usable(records, found, part, leads) for part in (TRAINING, VALIDATION))
    names, curves = learnable(records.ratings, rows, course), dict[str, list[float]]()
    truth, main = (
        labels_of(records.ratings, aside, names, "consensus"),
        labels_of(records.ratings, rows, names, course.labels),
    )
    for target in dict.fromkeys([course.labels, *course.controls]):
        is_main = target == course.labels
        labels = main if is_main else labels_of(records.ratings, rows, names, target)
        if not is_main and np.allclose(labels, main, equal_nan=True):
            continue
        classifier, curves[target] = train_classifier(
            seen, labels, names, leads, course, seed, compute, kept.under(target)
        )
        classifier.calibration = torch.from_numpy(platt(classifier.logits(unseen), truth)).float()
        (folder / CONTROLS).mkdir(exist_ok=True)
        save_module(classifier, folder / CLASSIFIER if is_main else folder / CONTROLS / f"{target}.safetensors")
        if is_main and (known := np.isfinite(truth)).any():
            score = -log_loss(truth[known], classifier.probabilities(unseen)[known], labels=[0, 1])
            scored = aside.select(KEY).hstack(pl.DataFrame(truth, [f" {name}" for name in names], orient="row"))
            Validation.on(scored, "log_likelihood", score).save(folder)
    return curves
