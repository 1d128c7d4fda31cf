"""A protocol's rules of inclusion and exclusion, and the table that accounts for every person."""

import fnmatch
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing
from studyline.sources.sizes import refuse_larger
from studyline.sources.table import ROW, TRUTHS, fold_label, fold_labels
from studyline.studies.elpac.data.cohort import ATTRITION, COHORT
from studyline.studies.elpac.data.quality import LEAST_MEASURED
from studyline.studies.elpac.settings import Condition, Protocol

_MOST_LIST_BYTES = 10_000_000


def select_visits(
    cohort: pl.DataFrame, harmonised: pl.DataFrame, protocol: Protocol, earlier_steps: pl.DataFrame | None
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """The cohort's rows that pass, the attrition table, and a note on each listed value that no row has.

    Rules drop visits. A person is counted as removed by the rule that takes their last one.
    """
    harmonised = cohort.select(ROW).join(harmonised, ROW, maintain_order="left")
    cohorts = cohort[COHORT].fill_null("blank") if COHORT in cohort else pl.repeat("all", cohort.height, eager=True)
    visits = pl.DataFrame({"cohort": cohorts, "person": cohort[protocol.id], "kept": True})
    steps = [_counts(visits, "with a visit")]
    rules, notes = list(_rules(harmonised, protocol)), list(_idle_values(harmonised, protocol))
    if protocol.exclude_people:
        listed, idle = _listed(harmonised.select(protocol.identifying), protocol.exclude_people)
        rules.insert(0, ("listed for exclusion", ~listed))
        notes += [f"source.exclude_people: nobody has the identifier on line {listing(idle)}."] * bool(idle)
    for step, passes in rules:
        visits = visits.with_columns(pl.col("kept") & passes)
        steps.append(_counts(visits, step))
    if protocol.least_modalities:
        visits = visits.with_columns(pl.col("kept") & _has_modalities(cohort.hstack(visits.rename(_own)), protocol))
        steps.append(_counts(visits, f"fewer than {protocol.least_modalities} modalities"))

    attrition = pl.concat(steps).with_columns(removed=-pl.col("people").diff().over("cohort").fill_null(0))
    if earlier_steps is not None:
        attrition = pl.concat([earlier_steps, attrition], how="diagonal_relaxed")
    attrition = attrition.select(ATTRITION.names()).cast(ATTRITION).sort("cohort", maintain_order=True)
    return cohort.filter(visits["kept"]), attrition, notes


def _own(name: str) -> str:
    return f"_eligibility.{name}"


def _counts(visits: pl.DataFrame, step: str) -> pl.DataFrame:
    people = pl.col("person").filter("kept").n_unique().cast(pl.Int64)
    return visits.group_by("cohort").agg(people=people, visits=pl.sum("kept")).with_columns(step=pl.lit(step))


def _rules(visits: pl.DataFrame, protocol: Protocol) -> Iterator[tuple[str, pl.Series]]:
    for name, condition in protocol.include.items():
        yield f"{name} is not {condition}", _meets(visits[name], condition)
    for name, condition in protocol.exclude.items():
        yield f"{name} is {condition}", ~_meets(visits[name], condition)


def _meets(column: pl.Series, condition: Condition) -> pl.Series:
    if condition.values:
        return _labels(column).is_in(_labels(pl.Series(condition.values)).to_list()).fill_null(False)
    if not column.dtype.is_numeric():
        raise InputError(f"source: `min` and `max` need numbers, and '{column.name}' is not. List its values instead.")
    low, high = (pl.lit(end, pl.Float64) for end in (condition.min, condition.max))
    return pl.select(
        (((low <= column) | low.is_null()) & ((high >= column) | high.is_null())).fill_null(False)
    ).to_series()


def _labels(column: pl.Series) -> pl.Series:
    """Comparable however the column was typed: yes, true, 1 and 1.0 are one value."""
    return pl.select(fold_label(pl.lit(column).cast(pl.String)).replace(TRUTHS)).to_series()


def _idle_values(visits: pl.DataFrame, protocol: Protocol) -> Iterator[str]:
    for key, conditions in (("include", protocol.include), ("exclude", protocol.exclude)):
        for name, condition in conditions.items():
            present = _labels(visits[name])
            if idle := [value for value in condition.values if _labels(pl.Series([value]))[0] not in present]:
                yield f"source.{key}.{name}: no visit has {listing(idle)}. Check the spelling."


def _listed(identifiers: pl.DataFrame, file: Path) -> tuple[pl.Series, list[int]]:
    """The rows whose person is in the file, and the numbers of the lines that name nobody."""
    refuse_larger(file, _MOST_LIST_BYTES, "As source.exclude_people, expected an identifier on each line.")
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError):
        raise InputError(f"source.exclude_people: {file.name} is not a text file in UTF-8. Save it as one.") from None
    names = identifiers.select(fold_label(pl.col(name).cast(pl.String)) for name in identifiers.columns)
    known, listed, idle = {name for column in names for name in column.drop_nulls()}, set[str](), []
    for number, entry in enumerate(fold_labels([line.strip(' ",;\t') for line in lines]), start=1):
        # A RID is written with and without leading zeros.
        found = set(fnmatch.filter(known, entry)) if "*" in entry else known & {entry} or known & {entry.lstrip("0")}
        listed |= found
        idle += [number] * bool(entry and not found)
    return names.select(pl.any_horizontal(pl.all().is_in(list(listed))).fill_null(False)).to_series(), idle


def _has_modalities(cohort: pl.DataFrame, protocol: Protocol) -> pl.Series:
    """A cohort whose download has one modality is not emptied by a rule that asks for two."""
    measured = [pl.any_horizontal(pl.col(list(members)).is_not_null()) for members in protocol.modalities.values()]
    people = (pl.col(protocol.id).filter(each & _own("kept")).n_unique().over(_own("cohort")) for each in measured)
    available = pl.sum_horizontal(count >= LEAST_MEASURED for count in people)
    return cohort.select(pl.sum_horizontal(measured) >= available.clip(1, protocol.least_modalities)).to_series()
