"""Table 1: who is in the cohort, at each person's first visit in it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from studyline.studies.elpac.data.cohort import COHORT, FEW_PEOPLE, VISIT, Cohort

HIDDEN = "–"
_MOST_HEADINGS, _MOST_LEVELS, _COUNTED_VALUES = 5, 12, 4


def table_one(cohort: Cohort, stages: pl.Series) -> list[dict[str, str]]:
    """Mean (SD) or count (%), in the files' own units. Groups stand in the order of their mean stages."""
    design = cohort.design
    visits = cohort.visits.with_columns(_visits=pl.len().over(design.id), _stage=stages)
    visits = visits.sort(VISIT if VISIT in visits else "_row", nulls_last=True, maintain_order=True)
    people = visits.unique(design.id, keep="first", maintain_order=True)
    groups = {"All": people} | dict(_groups(people))

    rows = [{"Measure": "People"} | {heading: f"{group.height:,}" for heading, group in groups.items()}]
    described = {name.removeprefix("_describe."): name for name in people.columns if name.startswith("_describe.")}
    columns = {"Visits a person": "_visits"} | {name: name for name in design.covariates} | described
    columns |= {name: name for name in design.features}
    for label, column in columns.items():
        values, per = people[column].drop_nulls(), design.features[column].per if column in design.features else None
        if per:  # raw values of different tracers or assays are never pooled
            for level in _common(people.drop_nulls(column)[per]):
                cells = {
                    heading: _mean(group.filter(pl.col(per) == level)[column]) for heading, group in groups.items()
                }
                rows.append({"Measure": f"{label} ({level})"} | cells)
        elif values.dtype.is_numeric() and (values.n_unique() > _COUNTED_VALUES or column == "_visits"):
            rows.append({"Measure": label} | {heading: _mean(group[column]) for heading, group in groups.items()})
        else:
            levels = _common(values)
            levels = levels[-1:] if len(levels) == values.n_unique() == 2 else levels
            for level, shares in zip(levels, _shares([each[column] for each in groups.values()], levels), strict=True):
                cells = dict(zip(groups, shares, strict=True))
                rows.append(
                    {"Measure": f"{label}: {level:g}" if isinstance(level, float) else f"{label}: {level}"} | cells
                )
    return rows


def _groups(people: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    keys = [key for key in (COHORT, "_heading") if key in people]
    if not keys:
        return
    named = people.filter(pl.col(key).is_in(_common(people[key], _MOST_HEADINGS)) for key in keys)
    for labels, group in named.sort(
        *keys[:-1], pl.mean("_stage").over(keys[-1]), keys[-1], maintain_order=True
    ).group_by(keys, maintain_order=True):
        if group.height >= FEW_PEOPLE:
            yield " ".join(f"Group {each}" if str(each).isdigit() else str(each) for each in labels), group


def _common(column: pl.Series, most: int = _MOST_LEVELS) -> list[object]:
    counts = column.drop_nulls().alias("level").value_counts().filter(pl.col("count") >= FEW_PEOPLE)
    return counts.sort("count", "level", descending=True).head(most)["level"].sort().to_list()


def _mean(column: pl.Series) -> str:
    values = column.drop_nulls().to_numpy()
    if len(values) < FEW_PEOPLE:
        return HIDDEN
    mean, sd = values.mean(), values.std(ddof=1)
    places = 0 if abs(mean) >= 100 else 1 if abs(mean) >= 10 else 2 if abs(mean) >= 1 else 3
    return f"{mean:,.{places}f} ({sd:,.{places}f})"


def _shares(columns: list[pl.Series], levels: list[object]) -> list[list[str]]:
    """A row of cells for each level. The first column is everyone's."""
    counts = np.array([[(column == level).sum() for column in columns] for level in levels]).reshape(-1, len(columns))
    known = np.array([column.count() for column in columns])
    hidden = known < FEW_PEOPLE
    for part in (counts, known - counts):
        hidden = hidden | ((part > 0) & (part < FEW_PEOPLE))
    # Rows and columns add up to totals that are shown, so a cell that is hidden alone takes the smallest other with it.
    lines = [
        line for line in (*zip(hidden, counts, strict=True), *zip(hidden.T, counts.T, strict=True)) if len(line[0]) > 1
    ]
    while alone := next((line for line in lines if line[0].sum() == 1), None):
        covered, sizes = alone
        covered[np.where(covered, np.inf, sizes).argmin()] = True
    return [
        [HIDDEN if hide else f"{count:,} ({count / total:.0%})" for hide, count, total in zip(*row, known, strict=True)]
        for row in zip(hidden, counts, strict=True)
    ]
