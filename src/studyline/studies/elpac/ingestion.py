"""From a pipeline's source to a typed cohort."""

from pathlib import Path

import polars as pl

from studyline.errors import InputError
from studyline.sources.table import ROW, Table, fold_labels, fold_name
from studyline.sources.table_files import read_table
from studyline.studies.elpac.cohort import Cohort, columns_of, identifiers_of, type_cohort
from studyline.studies.elpac.settings import Design, Outcome, SimulatedSource, TableSource
from studyline.studies.elpac.simulate import DESIGN, simulate


def read_cohort(source: TableSource, restricted: bool) -> Cohort:
    """The design's columns, and each outcome's.

    A survival outcome is `_time.<name>` and `_event.<name>`. A graded one is `_outcome.<name>`, or
    `_anchor.<name>` if its column also anchors the fit.
    """
    design = Design(**{key: getattr(source, key) for key in Design.model_fields})
    table = read_table(source.path, source, columns_of(design))
    faults, outcomes = [], []
    try:
        visits = type_cohort(table, design, restricted)
    except InputError as error:
        faults += error.faults
    for name, outcome in source.outcomes.items():
        try:
            outcomes.append(_read_outcome(table, design, name, outcome, restricted))
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*dict.fromkeys(faults))
    for columns in outcomes:
        visits = visits.join(columns, on=ROW, how="left")
    return Cohort(_in_order(visits, design), design)


def simulate_cohort(source: SimulatedSource, file: Path) -> Cohort:
    """Write the simulated table as a clinic would, and read it back as a user's would be read."""
    simulation = simulate(source)
    simulation.table.write_csv(file)
    visits = type_cohort(read_table(file, expect=columns_of(DESIGN)), DESIGN)
    truth = simulation.truth.rename(lambda name: f"_true.{name}")
    return Cohort(_in_order(visits.hstack(truth), DESIGN), DESIGN, simulation.loadings)


def _in_order(visits: pl.DataFrame, design: Design) -> pl.DataFrame:
    """Sorted by content, so that a file saved in another order trains nothing again."""
    return visits.sort(list(dict.fromkeys([*columns_of(design), ROW])))


def _read_outcome(table: Table, design: Design, name: str, outcome: Outcome, restricted: bool) -> pl.DataFrame:
    people = identifiers_of(design)
    if outcome.column:
        graded = pl.col(outcome.column) * (1 if outcome.direction == "up" else -1)
        frame = table.select(identifiers=people, numbers=[outcome.column], restricted=restricted)
        anchored = bool(design.healthy or design.endpoints) and fold_name(outcome.column) == fold_name(
            str(design.group)
        )
        return frame.select(ROW, graded.alias(f"_anchor.{name}" if anchored else f"_outcome.{name}"))

    time, event = str(outcome.time), str(outcome.event)
    frame = table.select(identifiers=people, labels=[event], numbers=[time], restricted=restricted)
    happened = frame[event].is_in(fold_labels(outcome.event_values))
    if not happened.any():
        raise InputError(
            f"{table.name}, column '{event}': no row has one of {', '.join(outcome.event_values)}. "
            f"List the values that mean an event under source.outcomes.{name}.event_values."
        )
    return frame.select(ROW, pl.col(time).alias(f"_time.{name}"), happened.alias(f"_event.{name}"))
