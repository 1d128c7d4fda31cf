"""What a cohort must satisfy before ELPAC is fitted to it, and what is only worth a warning."""

import numpy as np
import polars as pl

from studyline.errors import listing
from studyline.evidence.rules import Rule, Suite
from studyline.sources.table import fold_labels
from studyline.studies.elpac.data.cohort import FEW_PEOPLE, FIRST_ENDPOINT, HEALTHY, anchors
from studyline.studies.elpac.settings import Design

LEAST_PEOPLE, LEAST_ANCHORS, LEAST_MEASURED = 40, 10, 10
_MOST_LEVELS = 100
_FAR_OUT = 5  # times the span of the middle 90% of values
_CLEAR_Z, _CLEAR_EFFECT = 3, 0.3
_NO_VALUE = "Correct the cell, or list its code under `missing`."


def suites(cohort: pl.DataFrame, design: Design, source: str) -> list[Suite]:
    """Rules for each visit, and for the counts of the whole cohort."""
    identified = Rule(design.id, "an identifier", "Fill it in, or delete the row.")
    visits = Suite(source, cohort, [identified, *_possible(design), *_plausible(cohort, design)])
    counted = [*_counts(cohort, design), *_healthy_in_each_level(cohort, design), *_directions(cohort, design)]
    totals = pl.DataFrame({rule.column: [count] for count, rule in counted})
    return [visits, Suite(source, totals, [rule for _, rule in counted])]


def impossible_values(frame: pl.DataFrame, design: Design, source: str) -> list[str]:
    """The faults that also bar a row from being predicted."""
    return [fault for _, fault in Suite(source, frame, _possible(design)).faults()]


def unusable(cohort: pl.DataFrame, design: Design) -> list[str]:
    """The features and covariates that too few people have, or in which too few vary."""
    return [
        name
        for name in (*design.covariates, *design.features)
        if cohort.drop_nulls(name)[design.id].n_unique() < LEAST_MEASURED or _unusual(cohort, design, name) < FEW_PEOPLE
    ]


def _unusual(cohort: pl.DataFrame, design: Design, name: str) -> int:
    """The people who do not have the commonest value."""
    return cohort.filter(pl.col(name) != cohort[name].drop_nulls().mode().min())[design.id].n_unique()


def _possible(design: Design) -> list[Rule]:
    rules = []
    for name, feature in design.features.items():
        if feature.range:
            low, high = feature.range
            rules.append(Rule(name, f"a value from {low:g} to {high:g}", _NO_VALUE, low, high))
        if feature.transform != "none":
            least = 0 if feature.transform == "log" else -1
            remedy = _NO_VALUE + (" If zeros are real, use `transform: log1p`." if least == 0 else "")
            rules.append(Rule(name, f"a value above {least}, for its logarithm", remedy, least, above=True))
    return rules


def _plausible(cohort: pl.DataFrame, design: Design) -> list[Rule]:
    """A value far from the rest is often a missing code or another unit, but it may be real."""
    rules = []
    for name in (*design.covariates, *design.features):
        if cohort[name].dtype == pl.String or cohort[name].count() < LEAST_MEASURED:
            continue
        low, high = np.quantile(cohort[name].drop_nulls().to_numpy(), [0.05, 0.95]).tolist()
        reach = _FAR_OUT * (high - low)
        logged = name in design.features and design.features[name].transform != "none"
        if reach and not logged:
            remedy = "If it is a code, list it under `missing`; if the column is skewed, use `transform: log`."
            rules.append(Rule(name, "a value near the others", remedy, low - reach, high + reach, blocking=False))
    return rules


def _counts(cohort: pl.DataFrame, design: Design) -> list[tuple[int, Rule]]:
    def people(where: pl.Expr) -> int:
        return cohort.filter(where)[design.id].n_unique()

    def at_least(least: int, count: int, what: str, remedy: str) -> tuple[int, Rule]:
        return count, Rule(what, f"at least {least} {what}, found {count}", remedy, low=least)

    counts = [at_least(LEAST_PEOPLE, people(pl.lit(True)), "people", f"Check that '{design.id}' names the person.")]
    for name in design.features:
        measured = people(pl.col(name).is_not_null())
        counts.append(at_least(LEAST_MEASURED, measured, f"people with '{name}'", "Remove the feature."))
        if measured >= LEAST_MEASURED:
            what = f"people whose '{name}' is not its commonest value"
            counts.append(at_least(FEW_PEOPLE, _unusual(cohort, design, name), what, "Remove the feature."))
    for name in design.covariates:
        counts.append(
            at_least(LEAST_MEASURED, people(pl.col(name).is_not_null()), f"people with '{name}'", "Remove it.")
        )
        if cohort[name].dtype == pl.String:
            levels = cohort[name].n_unique()
            expected = f"at most {_MOST_LEVELS} categories in '{name}', found {levels}"
            counts.append((levels, Rule(f"levels of {name}", expected, "Merge some.", high=_MOST_LEVELS)))

    if design.group:
        group = pl.col(design.group)
        # A label that few people share could identify them, or be a misplaced value.
        sizes = cohort.drop_nulls(design.group).group_by(design.group).agg(pl.col(design.id).n_unique())
        common = sorted(sizes.filter(pl.col(design.id) >= LEAST_ANCHORS)[design.group])
        remedy = f"The groups of {LEAST_ANCHORS} people or more are: {listing(common, 12) or 'none'}."
        for key, labels in (("healthy", design.healthy), ("endpoints", design.endpoints)):
            found = {label: people(group == label) for label in fold_labels(labels)}
            counts += [
                at_least(1, 0, f"row with {design.group} '{label}'", remedy) for label in found if not found[label]
            ]
            if found and all(found.values()):
                counts.append(at_least(LEAST_ANCHORS, people(group.is_in(list(found))), f"people in `{key}`", remedy))
    return counts


def _healthy_in_each_level(cohort: pl.DataFrame, design: Design) -> list[tuple[int, Rule]]:
    """A site with only patients cannot be adjusted for, so its shift would pass for disease."""
    healthy, counts = cohort.filter(anchors(cohort, design) == HEALTHY), []
    for name in design.covariates:
        if cohort[name].dtype == pl.String and healthy.height:
            sizes = cohort.drop_nulls(name).group_by(name).agg(pl.col(design.id).n_unique())
            lacking = sorted(set(sizes.filter(pl.col(design.id) >= LEAST_ANCHORS)[name]) - set(healthy[name]))
            expected = f"healthy people in every category of '{name}', found none in {listing(lacking)}"
            rule = Rule(f"unadjusted {name}", expected, "These stay unadjusted.", high=0, blocking=False)
            counts.append((len(lacking), rule))
    return counts


def _directions(cohort: pl.DataFrame, design: Design) -> list[tuple[int, Rule]]:
    """A direction that the anchor groups contradict becomes a false axis. Most of them reverse the stages."""
    labels, clear = anchors(cohort, design), {}
    for name, feature in design.features.items():
        ranks = cohort.select(pl.col(design.id).alias("person"), rank=pl.col(name).rank() / pl.col(name).count())
        early, late = (
            ranks.filter(group).drop_nulls("rank").group_by("person").mean()["rank"].to_numpy()
            for group in (labels == HEALTHY, labels >= FIRST_ENDPOINT)
        )
        if feature.direction != "free" and min(len(early), len(late)) >= FEW_PEOPLE:
            effect = (late.mean() - early.mean()) * np.sqrt(12)  # in standard deviations of a uniform rank
            if abs(effect) > max(_CLEAR_EFFECT, _CLEAR_Z * np.sqrt(1 / len(early) + 1 / len(late))):
                clear[name] = (effect > 0) == (feature.direction == "up")
    opposed = [name for name, agrees in clear.items() if not agrees]
    expected = f"endpoint groups to differ from healthy ones as declared, but {listing(opposed, 20)} go the other way"
    remedy = "Correct `up` and `down`, or `healthy` and `endpoints`."
    mostly = 2 * len(opposed) > max(len(clear), 2)
    return [(len(opposed), Rule("opposed directions", expected, remedy, high=0, blocking=mostly))]
