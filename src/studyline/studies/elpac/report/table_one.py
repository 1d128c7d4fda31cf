"""Table 1: who is in the cohort, at each person's first visit in it."""

from collections.abc import Iterator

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
            for level in levels[-1:] if len(levels) == values.n_unique() == 2 else levels:
                cells = {heading: _share(group[column], level) for heading, group in groups.items()}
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
            yield " ".join(map(str, labels)), group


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


def _share(column: pl.Series, level: object) -> str:
    count, known = int((column == level).sum()), column.count()
    few = 0 < count < FEW_PEOPLE or 0 < known - count < FEW_PEOPLE or known < FEW_PEOPLE
    return HIDDEN if few else f"{count:,} ({count / known:.0%})"
