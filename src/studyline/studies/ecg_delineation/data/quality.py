"""The rules that records and marks must meet."""

import polars as pl

from studyline.evidence.rules import Rule, Suite
from studyline.sources.ecg.calibration import LEAST_HZ, MOST_RESIDUAL, SPAN_MV
from studyline.studies.ecg_delineation.data.records import KEY, TRAINING, Records
from studyline.studies.ecg_delineation.settings import Checks


def suites(records: Records, checks: Checks) -> list[Suite]:
    found = []
    for (dataset,), rows in _measured(records).partition_by("dataset", as_dict=True).items():
        name = pl.format("record number {}", "number") if records.restricted else pl.format("record {}", "record")
        found.append(Suite(dataset, rows, _rules(checks)).naming(name))
    for (dataset,), rows in records.ratings.partition_by("dataset", as_dict=True).items():
        rule = Rule("seen", "a rater who sees some abnormality", "Check the raters' columns.", 1, blocking=False)
        found.append(Suite(dataset, rows.group_by("rater").agg(seen=pl.sum("present")), [rule]))
    return found


def _measured(records: Records) -> pl.DataFrame:
    first, last = pl.coalesce("onset", "peak"), pl.coalesce("offset", "peak")
    marks = records.marks.group_by(KEY).agg(
        last=last.max(), disordered=((first > pl.col("peak")) | (last < pl.col("peak")) | (first < 0)).sum()
    )
    trains = pl.col("part") == TRAINING
    return records.table.join(marks, KEY, "left", maintain_order="left").with_columns(
        pl.col("calibrated").cast(pl.Int8),
        overrun=pl.col("last") - pl.col("length"),
        sides=pl.when(pl.col("digest").is_not_null()).then(trains.n_unique().over("digest")),
        parts=pl.col("part").n_unique().over("dataset", "patient"),
    )


def _rules(checks: Checks) -> list[Rule]:
    required, otherwise = checks.voltages == "required", "or set checks.voltages to optional."
    gain = f"Give the data set's `gain`, in digital units for a millivolt, {otherwise}"
    return [
        Rule("calibrated", "a gain, and a unit of voltage", gain, 1, blocking=required),
        Rule("span_mv", f"leads that span {SPAN_MV[0]:g} to {SPAN_MV[1]:g} mV", gain, *SPAN_MV, blocking=required),
        Rule(
            "residual",
            "limb leads that obey I + III = II, and aVR = −(I + II)/2 and its like",
            f"Correct the leads' names with `rename`, {otherwise}",
            high=MOST_RESIDUAL,
            blocking=required,
        ),
        Rule("overrun", "marks within the signal", "Were they made at another rate?", high=0),
        Rule("disordered", "each wave's onset, peak and offset in that order", "Correct the marks.", high=0),
        Rule("sides", "no copy of a training record among the others", "Delete the copy.", high=1),
        Rule("parts", "all of a patient's records in one part", "Correct the patient or the fold.", high=1),
        Rule("rate", f"{LEAST_HZ} Hz or more", "Its complexes come out too wide.", LEAST_HZ, blocking=False),
        Rule("flat_leads", "no flat lead", "It gets no waves.", high=0, blocking=False),
    ]
