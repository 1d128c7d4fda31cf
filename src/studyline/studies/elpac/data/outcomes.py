"""A protocol's outcomes, as columns beside the visits.

A graded outcome is `_outcome.<name>`, or `_anchor.<name>` if its column also anchors the fit. A time to an event is
`_time.<name>` and `_event.<name>`, with `_beyond.<name>.<column>` for each known predictor.
"""

import polars as pl

from studyline.errors import InputError, listing, rows_phrase
from studyline.sources.names import fold_name
from studyline.sources.table import ROW, Table, fold_label, fold_labels
from studyline.studies.elpac.data.cohort import VISIT, identifiers_of, years
from studyline.studies.elpac.settings import AlzheimersProtocol, Outcome, Protocol


def outcome_columns(
    name: str, protocol: Protocol, visits: pl.DataFrame, table: Table, restricted: bool
) -> pl.DataFrame:
    """With `_row`. `table` holds the same visits, and makes numbers of a column that is also a label."""
    outcome = protocol.outcomes[name]

    def numbers(column: str) -> pl.Series:
        typed = table.select(identifiers=identifiers_of(protocol), numbers=[column], restricted=restricted)
        return visits.select(ROW).join(typed, ROW, how="left", maintain_order="left")[column]

    if outcome.column and outcome.is_graded:
        anchored = (protocol.healthy or protocol.endpoints) and fold_name(outcome.column) == fold_name(
            protocol.group or ""
        )
        graded = numbers(outcome.column) * (1 if outcome.direction == "up" else -1)
        return visits.select(ROW, graded.alias(f"_anchor.{name}" if anchored else f"_outcome.{name}"))

    key, column = ("reaches", outcome.column) if outcome.reaches else ("event_values", outcome.event)
    labels = pl.select(fold_label(pl.lit(visits[str(column)]).cast(pl.String))).to_series()
    event = labels.is_in(fold_labels(getattr(outcome, key)))
    if not event.any() and outcome != AlzheimersProtocol().outcomes.get(name):
        raise InputError(
            f"{table.name}, column '{column}': no row has one of {listing(getattr(outcome, key))}. "
            f"List the values that mean an event under source.outcomes.{name}.{key}."
        )
    if outcome.reaches:
        time, event = _until_reached(visits[protocol.id], years(visits[str(protocol.time)]), event)
    else:
        time = _from_visit(outcome, visits, numbers(str(outcome.time)))
        if rows := visits[ROW].filter(time < 0).to_list():
            raise InputError(
                f"{table.name}, {rows_phrase(rows)}, column '{outcome.time}': expected a time of 0 or more. Correct or "
                "empty the cell, or list its code under `missing`."
            )
    known = {f"_beyond.{name}.{column}": visits[column] for column in outcome.beyond}
    return visits.select(ROW, **{f"_time.{name}": time, f"_event.{name}": event}, **known)


def first_at_risk(visits: pl.DataFrame, person: str) -> pl.DataFrame:
    """Where visits have an order, a person's time to an event counts once: from their first visit at risk."""
    if VISIT not in visits:
        return visits
    firsts = []
    for name in (name for name in visits.columns if name.startswith("_time.")):
        followed = pl.col(name).is_not_null() & pl.col(name.replace("_time.", "_event.", 1)).is_not_null()
        when = pl.when(followed).then(pl.col(VISIT).cast(pl.Float64).fill_null(float("inf")))
        firsts.append(pl.when(when.rank("ordinal").over(person) == 1).then(name).alias(name))
    return visits.with_columns(firsts)


def _from_visit(outcome: Outcome, visits: pl.DataFrame, time: pl.Series) -> pl.Series:
    """Nobody is at risk at or after the time of their event or last contact."""
    if not outcome.since:
        return time
    remaining = time - visits[outcome.since]
    return pl.select(pl.when(remaining > 0).then(remaining)).to_series()


def _until_reached(people: pl.Series, when: pl.Series, reached: pl.Series) -> tuple[pl.Series, pl.Series]:
    """To a person's first visit with the value, or else their last with any. A blank is not known to be at risk."""
    visit, known = pl.col("when"), pl.col("reached").is_not_null()
    onset, last = visit.filter("reached").min().over("person"), visit.filter(known).max().over("person")
    time = onset.fill_null(last) - visit
    found = pl.DataFrame({"person": people, "when": when, "reached": reached}).select(
        time=pl.when(known & (time > 0)).then(time), event=onset.is_not_null()
    )
    return found["time"], found["event"]
