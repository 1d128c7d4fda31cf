"""From harmonised visits to the cohort that a protocol asks for."""

from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing, rows_phrase, suggestion
from studyline.sources.adni_nacc.harmonised import Harmonised
from studyline.sources.settings import TableFormat
from studyline.sources.table import ROW, Table, fold_labels
from studyline.studies.elpac.data.cohort import COHORT, VISIT, Cohort, columns_of, refuse_oversize, type_cohort
from studyline.studies.elpac.data.eligibility import select_visits
from studyline.studies.elpac.data.outcomes import first_at_risk, outcome_columns
from studyline.studies.elpac.data.quality import LEAST_ANCHORS, unusable
from studyline.studies.elpac.settings import (
    AlzheimersProtocol,
    Design,
    Protocol,
    Source,
    TableSource,
    protocol_of,
)

_MOST_COHORTS = 5
_CAUSE = pl.col("aetiology").replace_strict({"AD": "AD ", None: ""}, default="other ")
_GROUP = pl.concat_str(
    pl.when(diagnosis="dementia").then(_CAUSE).otherwise(pl.lit("")),
    "diagnosis",
    pl.when("amyloid_positive").then(pl.lit(" A+")).when(~pl.col("amyloid_positive")).then(pl.lit(" A-")).fill_null(""),
)
"""Such as CN A-, MCI, AD dementia A+ and other dementia."""


def recruit(harmonised: Path, source: Source, restricted: bool, warnings: list[str]) -> Cohort:
    """Outcomes are read off all visits first, since a visit that is left out may still give a diagnosis."""
    protocol = protocol_of(source)
    rows_of = source.path.name if isinstance(source, TableSource) else "harmonised/visits.parquet"
    visits, earlier_steps = pl.read_parquet(harmonised / "visits.parquet", glob=False), None
    if downloaded := isinstance(protocol, AlzheimersProtocol):
        earlier_steps = Harmonised.load(harmonised).attrition
        visits = visits.with_columns(_GROUP.alias("group"), pl.int_range(1, pl.len() + 1).alias(ROW))
        _refuse_unknown_columns(protocol, visits)
    table = Table.from_frame(visits, rows_of, TableFormat(missing=protocol.missing))

    design = protocol.design
    everyone = type_cohort(table, design, restricted).join(
        _unseen_columns(harmonised, visits, table, protocol, restricted), ROW, how="left", maintain_order="left"
    )
    kept, attrition, idle_rules = select_visits(everyone, visits, protocol, earlier_steps)
    warnings += idle_rules
    if downloaded:
        design, departures = _within_reach(design, kept)
        warnings += departures
    refuse_oversize(kept, rows_of)
    if COHORT in kept:
        _refuse_mixed_cohorts(kept, design.id, rows_of)

    # Sorted by content, so that a file saved in another order trains nothing again.
    order = [*columns_of(design), *[COHORT] * (COHORT in kept), ROW]
    kept = first_at_risk(kept.sort(list(dict.fromkeys(order))), design.id)
    loadings = harmonised / "true_loadings.parquet"
    return Cohort(
        kept.select(*columns_of(design), pl.exclude(columns_of(protocol))),
        design,
        source=rows_of,
        attrition=attrition,
        true_loadings=pl.read_parquet(loadings, glob=False) if loadings.exists() else None,
    )


def _refuse_unknown_columns(protocol: Protocol, visits: pl.DataFrame) -> None:
    known = [name for name in visits.columns if name != ROW]
    if faults := [
        f"source: the harmonised visits have no column '{name}'. {suggestion(name, known)}"
        for name in protocol.columns_used
        if name not in known
    ]:
        raise InputError(*faults)


def _refuse_mixed_cohorts(visits: pl.DataFrame, person: str, source: str) -> None:
    if (count := visits[COHORT].drop_nulls().n_unique()) > _MOST_COHORTS:
        raise InputError(f"source.cohort: expected at most {_MOST_COHORTS} cohorts, found {count}. Merge some.")
    shared = pl.col(COHORT).drop_nulls().n_unique().over(person) > 1
    if rows := visits.drop_nulls(person).filter(shared)[ROW].sort().to_list():
        raise InputError(
            f"{source}, {rows_phrase(rows)}: an identifier is in several cohorts, so a model would be tested on people "
            "it has seen. Give each person one cohort or, if they are different people, different identifiers."
        )


def _unseen_columns(
    harmonised: Path, visits: pl.DataFrame, table: Table, protocol: Protocol, restricted: bool
) -> pl.DataFrame:
    """What judges and describes a visit: its cohort, time, outcomes, entries in Table 1 and any truth."""
    named = {COHORT: protocol.cohort, VISIT: protocol.time, "_heading": protocol.describe_by or protocol.group}
    named |= {"_group": protocol.group} | {f"_describe.{name}": name for name in protocol.describe}
    columns = visits.select(ROW, **{alias: visits[name] for alias, name in named.items() if name})
    if (truth := harmonised / "truth.parquet").exists():
        columns = columns.hstack(pl.read_parquet(truth, glob=False).rename(lambda name: f"_true.{name}"))
    faults = []
    for name in protocol.outcomes:
        try:
            columns = columns.join(outcome_columns(name, protocol, visits, table, restricted), ROW, how="left")
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*dict.fromkeys(faults))
    return columns


def _within_reach(design: Design, visits: pl.DataFrame) -> tuple[Design, list[str]]:
    """A download may lack any modality, amyloid included, and the user is told instead of stopped."""
    lacking = unusable(visits, design)
    narrowed = design.without(lacking)
    if len(narrowed.features) < 2:
        raise InputError(
            f"The {visits[design.id].n_unique():,} people who meet the rules share fewer than two features. Add tables "
            "to the downloads, or loosen `include`, `exclude` and `least_modalities`."
        )
    notes = [f"Too few people have {listing(lacking, 30)}, so the model does without."] * bool(lacking)

    usual = AlzheimersProtocol()
    for key in ("healthy", "endpoints"):
        labels = getattr(design, key)
        anchored = visits.filter(pl.col("group").is_in(fold_labels(labels)))[design.id].n_unique()
        if labels == getattr(usual, key) and anchored < LEAST_ANCHORS:
            broader = (
                ("CN A-", "CN") if key == "healthy" else ("AD dementia A+", "AD dementia", "dementia A+", "dementia")
            )
            present = tuple(label for label in broader if fold_labels([label])[0] in visits["group"])
            if present and present != labels:
                narrowed = narrowed.model_copy(update={key: present})
                notes.append(f"Too few people are {labels[0]}, so `{key}` is {listing(present)}: weaker anchors.")
    return narrowed, notes
