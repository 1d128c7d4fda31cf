"""A cohort table, typed by its design: who is who, who anchors the stages, and how much each visit weighs."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.errors import InputError
from studyline.sources.table import ROW, Table, fold_labels
from studyline.studies.elpac.settings import Design, Outcome

MAX_VISITS = 200_000
UNLABELLED, HEALTHY, FIRST_ENDPOINT = 0, 1, 2


def columns_of(design: Design) -> list[str]:
    return [design.id, *filter(None, [design.group]), *design.covariates, *design.features]


def type_cohort(
    table: Table, design: Design, outcomes: dict[str, Outcome] | None = None, restricted: bool = True
) -> pl.DataFrame:
    """The design's columns, and each outcome's as `outcome.<name>` or `time.<name>` and `event.<name>`."""
    outcomes = outcomes or {}
    categories = [name for name in design.covariates if not table.is_numeric(name)]
    graded = [name for outcome in outcomes.values() for name in (outcome.column, outcome.time) if name]
    events = [outcome.event for outcome in outcomes.values() if outcome.event]

    # One column may be both the group and an outcome, so outcomes are typed apart.
    selections = [
        {
            "labels": [*filter(None, [design.group]), *categories],
            "numbers": [*(name for name in design.covariates if name not in categories), *design.features],
        },
        {"labels": events, "numbers": []},
        {"labels": [], "numbers": graded},
    ]
    frames, faults = [], []
    for selection in selections:
        try:
            frames.append(table.select(identifiers=[design.id], **selection, restricted=restricted))
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*dict.fromkeys(faults))
    cohort, labels, numbers = frames
    refuse_oversize(cohort, table.name)

    for name, outcome in outcomes.items():
        if outcome.column:
            sign = 1 if outcome.direction == "up" else -1
            parts = [numbers.select(ROW, (sign * pl.col(outcome.column)).alias(f"outcome.{name}"))]
        else:
            happened = pl.col(str(outcome.event)).is_in(fold_labels(outcome.event_values))
            parts = [
                numbers.select(ROW, pl.col(str(outcome.time)).alias(f"time.{name}")),
                labels.select(ROW, happened.alias(f"event.{name}")),
            ]
        for part in parts:
            cohort = cohort.join(part, on=ROW, how="left", maintain_order="left")
    return cohort


def refuse_oversize(frame: pl.DataFrame, source: str) -> None:
    if frame.height > MAX_VISITS:
        raise InputError(f"{source}: {frame.height:,} rows, and ELPAC takes {MAX_VISITS:,}. Split or sample it.")


def anchors(frame: pl.DataFrame, design: Design) -> NDArray[np.int64]:
    """For each row UNLABELLED, HEALTHY, or FIRST_ENDPOINT plus the position of its endpoint group."""
    if design.group is None:
        return np.full(frame.height, UNLABELLED)
    codes = dict.fromkeys(fold_labels(design.healthy), HEALTHY)
    codes |= {label: FIRST_ENDPOINT + index for index, label in enumerate(fold_labels(design.endpoints))}
    return np.array([codes.get(label, UNLABELLED) for label in frame[design.group]], dtype=np.int64)


def visit_weights(people: pl.Series) -> NDArray[np.float64]:
    """Weights under which every person counts once, however often they came."""
    return people.to_frame().select(1 / pl.len().over(people.name)).to_series().to_numpy().astype(float)
