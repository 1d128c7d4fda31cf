"""Found waves against marked ones, lead by lead and boundary by boundary."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from studyline.evidence.validation import Validation
from studyline.sources.ecg.marks import BOUNDARIES, WAVES, spread, stretches
from studyline.sources.ecg.records import Record
from studyline.sources.ecg.signal import Array
from studyline.studies.ecg_delineation.data.matching import pair
from studyline.studies.ecg_delineation.data.records import KEY, VALIDATION, Records
from studyline.studies.ecg_delineation.method.delineator import Delineator
from studyline.studies.ecg_delineation.settings import Evaluation

TALLIES = ("matched", "missed", "false", "error_ms", "squared_ms")
"""Sums, from which every figure follows, so that records can be resampled."""


def tally(record: Record, marks: pl.DataFrame, found: pl.DataFrame, tolerance_ms: float) -> pl.DataFrame:
    """One rater's marks on a record, as `TALLIES` for each wave and boundary. An error is found less marked."""
    by_lead = found.partition_by("lead", as_dict=True)
    rows = [
        row
        for (lead,), marked in spread(marks, record.leads).partition_by("lead", as_dict=True).items()
        for row in _tally_lead(marked, by_lead.get((lead,), found.clear()), 1000 / record.rate, tolerance_ms)
    ]
    schema = {"wave": pl.String, "boundary": pl.String} | dict.fromkeys(TALLIES, pl.Float64)
    return pl.DataFrame(rows, schema, orient="row").group_by("wave", "boundary", maintain_order=True).sum()


def _tally_lead(marked: pl.DataFrame, found: pl.DataFrame, ms: float, tolerance: float) -> Iterator[tuple[Any, ...]]:
    firsts, lasts = ms * stretches(marked).to_numpy().T
    for wave in WAVES:
        theirs, ours = (_times(table, wave, ms) for table in (marked, found))
        for boundary in BOUNDARIES:
            truth, guess = theirs[boundary], ours[boundary]
            at_truth, at_guess = pair(truth, guess, tolerance)
            stretch = np.searchsorted(firsts, guess, "right") - 1
            false = (stretch >= 0) & (guess <= lasts[stretch])
            false[at_guess] = False
            # A wave that was marked without this boundary does not make the found one false.
            false[pair(theirs["peak"][np.isnan(truth)], ours["peak"], tolerance)[1]] = False
            errors = guess[at_guess] - truth[at_truth]
            missed = np.isfinite(truth).sum() - len(errors)
            yield wave, boundary, *map(float, (len(errors), missed, false.sum(), errors.sum(), errors @ errors))


def _times(table: pl.DataFrame, wave: str, ms: float) -> dict[str, Array]:
    own = table.filter(table["wave"] == wave)
    return {name: ms * own[name].cast(pl.Float64).to_numpy() for name in (*BOUNDARIES, "peak")}


def figures(sums: Array) -> dict[str, Any]:
    """From `TALLIES` along the first axis. Shares are in per cent."""
    matched, missed, false, error, squared = sums
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = error / matched
        return {
            "f1": 200 * matched / (2 * matched + missed + false),
            "sensitivity": 100 * matched / (matched + missed),
            "ppv": 100 * matched / (matched + false),
            "mean_ms": mean,
            "sd_ms": np.sqrt((squared / matched - mean**2).clip(0)),
        }


def unseen(rows: pl.DataFrame, delineator: Delineator) -> pl.DataFrame:
    return rows.filter(~pl.col("digest").is_in(list(delineator.seen)).fill_null(False))


def store_validation(folder: Path, records: Records, delineator: Delineator) -> None:
    """The figure by which a sweep ranks delineators."""
    rows, tolerance_ms = unseen(records.table.filter(part=VALIDATION), delineator), Evaluation().tolerance_ms
    marked = records.marked(rows)
    if tallies := [tally(record, marks, delineator.delineate(record), tolerance_ms) for _, record, marks in marked]:
        sums = pl.concat(tallies).select(TALLIES).to_numpy().sum(0)
        Validation.on(rows.select(*KEY, "digest"), "f1", float(figures(sums)["f1"])).save(folder)
