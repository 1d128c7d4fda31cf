"""From several raters' readings to one label for each record and abnormality."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from studyline.errors import InputError, suggestion
from studyline.evidence.splits import assign_folds
from studyline.sources.ecg.ratings import DECISION
from studyline.sources.ecg.signal import Array
from studyline.sources.names import fold_name
from studyline.studies.ecg_delineation.data.panels import Panel
from studyline.studies.ecg_delineation.data.records import KEY
from studyline.studies.ecg_delineation.method import agreement
from studyline.studies.ecg_delineation.settings import ClassifierTraining, Target


def labels_of(ratings: pl.DataFrame, rows: pl.DataFrame, abnormalities: Sequence[str], target: Target) -> Array:
    """By row and abnormality, from those rows' ratings alone. NaN where nobody read it, or a vote is tied."""
    labels = np.full((rows.height, len(abnormalities)), np.nan)
    own = ratings.join(rows.select(KEY).with_row_index("row"), KEY, maintain_order="left")
    own = own.with_columns(
        pl.col("abnormality").replace({name: fold_name(name) for name in own["abnormality"].unique()})
    )
    columns = {fold_name(name): column for column, name in enumerate(abnormalities)}
    for (_, name), votes in own.partition_by("dataset", "abnormality", as_dict=True).items():
        if name not in columns:
            continue
        decided, read = votes.filter(rater=DECISION), votes.filter(pl.col("rater") != DECISION)
        labels[decided["row"], columns[name]] = decided["present"]
        if target == "consensus":
            read = read.join(decided, "row", how="anti")
        if read.height:
            panel = Panel.of(name, read, ["row", "record"], "belief" if target == "soft" else "present")
            labels[panel.items["row"], columns[name]] = _combined(panel, target)
    return labels


def _combined(panel: Panel, target: Target) -> Array:
    if target == "soft":
        return agreement.mean_of(panel.values)
    if target == "consensus" or len(panel.raters) == 1:
        return agreement.majority(panel.values)
    if target == "dawid_skene":
        return agreement.dawid_skene(panel.values).posterior
    lots = np.array(
        [assign_folds((f"{each} {rater}" for each in panel.items["record"]), 2**31, 0) for rater in panel.raters]
    )
    drawn = np.where(np.isfinite(panel.values), lots.T, -1).argmax(1)  # the same rater for all of a record
    return np.asarray(panel.values[np.arange(len(drawn)), drawn])


def learnable(ratings: pl.DataFrame, rows: pl.DataFrame, training: ClassifierTraining) -> list[str]:
    """The abnormalities to train on, given the training rows."""
    rated = {fold_name(name): name for name in ratings["abnormality"].unique().sort(descending=True)}
    if unknown := [name for name in training.abnormalities if fold_name(name) not in rated]:
        raise InputError(
            *(
                f"classifier.abnormalities: nobody rated '{name}'. {suggestion(name, rated.values())}"
                for name in unknown
            )
        )
    names = sorted({rated[fold_name(name)] for name in training.abnormalities} or rated.values())
    labels = labels_of(ratings, rows, names, "consensus")
    enough = np.minimum((labels == 1).sum(0), (labels == 0).sum(0)) >= training.least_positives
    if not enough.any() or (training.abnormalities and not enough.all()):
        which = ", ".join(np.array(names)[~enough]) if training.abnormalities else "every abnormality"
        raise InputError(
            f"classifier: among {rows.height:,} training records with calibrated standard leads, fewer than "
            f"{training.least_positives} have {which}, or fewer lack it. Add rated records, lower "
            "classifier.least_positives, or remove the section."
        )
    return [name for name, is_enough in zip(names, enough, strict=True) if is_enough]
