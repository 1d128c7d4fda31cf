"""A first pipeline file for a cohort table. Every choice in it is a guess, and the comments say so."""

import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import InputError
from studyline.sources.names import fold_name
from studyline.sources.settings import TableFormat
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import read_table
from studyline.studies.elpac.data.cohort import FEW_PEOPLE
from studyline.studies.elpac.data.quality import LEAST_ANCHORS, LEAST_MEASURED
from studyline.studies.elpac.settings import MAX_FEATURES

_PERSON = [  # the surest first
    r"(patient|subject|subj|participant|person)(id|no|number|code)?|(nacc|pt|r|e)id|seqn",
    r"(study|record|case|sample)?id",
]
_GROUP = r"(baseline|bl|clinical)?(diagnosis|diag|dx|group|class|condition|dem|demented|dementia)(bl|group)?"
_COVARIATE = r"age(years|yrs|atvisit)?|(pt)?(sex|gender)|male|female|(pt)?educat(ion)?(years)?|educ"
_NOT_A_MEASURE = (
    r"(?i).*((?<!cau)date|visit|viscode|follow.?up|surviv|death|censor|unnamed|ethnic|ucod).*"
    r"|age([_. ].*|dem)|.*[_. ]id"
    r"|(id|time|status|event|stage|subtype|split|fold|site|batch|wave|years?|months?|days?|index|trt|arm|race)"
    r"([_. ].*)?"
)
_HEALTHY = (
    r"(healthy|control|cn|nc|hc|cu|nl|ctrl|ctl|(cognitively )?(normal|unimpaired)|non.?demented)s?( controls?)?"
    r"|0|no|false"
)
_ENDPOINT = r"dementia|demented|ad|alzheimer.*|impaired|disease|cases?|patients?|severe|yes|true"
_LEAST_RETURNING = 30
_FALLING = r"mmse|moca|hippocamp|thickness|albumin"


def draft(data: Path, written_as: str, form: TableFormat) -> str:
    table = read_table(data, form)
    columns = list(dict.fromkeys(table.columns))
    named = [name for pattern in _PERSON for name in columns if re.fullmatch(pattern, fold_name(name))]
    named += [name for name in columns if fold_name(name).endswith("id") and not table.is_numeric(name)]
    person = named[0] if named else None
    group, healthy, endpoints, common = _groups(table, [name for name in columns if name != person])
    covariates = [name for name in columns if re.fullmatch(_COVARIATE, fold_name(name))]
    measures, left_out = _measures(table, [name for name in columns if name not in (person, group, *covariates)])
    if person and measures.width > 3 and (traits := _traits(table, person, measures)):
        measures = measures.drop(traits)
        left_out |= dict.fromkeys(traits, "which is the same at all of a person's visits, so it may be a covariate")
    if measures.width < 3:
        raise InputError(f"{table.name}: fewer than two columns of measurements. Expected one column for each feature.")

    severity = pl.repeat(None, measures.height, dtype=pl.Float64, eager=True)
    if group:
        labels = measures.select(ROW).join(table.select(labels=[group]), on=ROW, how="left", maintain_order="left")[
            group
        ]
        severity = labels.replace_strict(
            dict.fromkeys(healthy, 0.0) | dict.fromkeys(endpoints, 1.0), default=None, return_dtype=pl.Float64
        )
    measures = measures.drop(ROW)
    rising = _rising(measures, severity)
    anchored = "the endpoint groups" if healthy and endpoints else "the columns' correlations alone"

    lines = [
        f"# Drafted from {_quoted(data.name)}. Every role, direction and modality is a guess: check them.",
        "study: elpac",
        "seed: 0",
        "restricted: true # a study of people: no cell is quoted in messages, and no row goes to a DVC remote",
        "source:",
        "  kind: table",
        f"  path: {_quoted(written_as)}",
        *(f"  {key}: {json.dumps(value)}" for key, value in form.model_dump(exclude_defaults=True).items()),
        f"  id: {_quoted(person)} # rows that share it are visits of one person"
        if person
        else f"  id: {ROW} # no identifier was recognised, so each row counts as a person; name it if there is one",
        f"  group: {_quoted(group)} # its groups include {_flow(common)}" if group else "  # group: COLUMN",
        _optional("healthy", healthy, "anchors early stages, and sets each feature's scale"),
        _optional("endpoints", endpoints, "anchors late stages; other groups, and blanks, are unlabelled"),
        _optional("covariates", covariates, "fitted on healthy people", active=bool(healthy)),
        f"  modalities: # up, down or free as disease advances, guessed from {anchored}",
    ]
    for modality, members in _modalities(measures).items():
        lines.append(f"    {_quoted(modality)}:")
        for name in members:
            direction = "up" if rising[name] else "down"
            entry = f"{{direction: {direction}, transform: log}}" if _is_skewed(measures[name]) else direction
            lines.append(f"      {_quoted(name)}: {entry}")
    lines += [
        *(f"  # Left out: {_quoted(name)}, {reason}." for name, reason in left_out.items()),
        "  # outcomes: # columns that the model never sees, to judge the stages by",
        "  #   grade: {column: COLUMN}",
        "  #   death: {time: COLUMN, event: COLUMN, event_values: [1]}",
        "model:",
        "  subtypes: 2 # or auto",
        f"  axes: {min(2, measures.width // 3)} # or auto",
        "  # order: [FIRST_MODALITY, LATER_MODALITY]",
    ]
    return "\n".join(lines) + "\n"


def _groups(table: Table, columns: list[str]) -> tuple[str | None, list[str], list[str], list[str]]:
    """The column of diagnoses, its healthy and endpoint groups, and all its groups large enough to name."""
    named = [name for name in columns if re.fullmatch(_GROUP, fold_name(name))]
    for name in named + [name for name in columns if not table.is_numeric(name)]:
        try:
            sizes = table.select(labels=[name])[name].drop_nulls().value_counts(name="_rows")
        except InputError:
            continue
        common = sorted(sizes.filter(pl.col("_rows") >= LEAST_ANCHORS)[name])[:20]
        healthy = [label for label in common if re.fullmatch(_HEALTHY, label)]
        endpoints = [
            label for label in common if re.fullmatch(_ENDPOINT, label) or (common == ["0", "1"] and label == "1")
        ]
        if name in named or (healthy and endpoints):
            return name, healthy, endpoints, common
    return None, [], [], []


def _measures(table: Table, columns: list[str]) -> tuple[pl.DataFrame, dict[str, str]]:
    left_out = {}
    for name in columns:
        if re.fullmatch(_NOT_A_MEASURE, name):
            left_out[name] = "which looks like a time, an outcome or a code"
        elif not table.is_numeric(name):
            left_out[name] = "which is text"
    numeric = [name for name in columns if name not in left_out]
    frame = table.select(numbers=numeric) if numeric else pl.DataFrame({ROW: []})
    for name in numeric:
        if (
            frame[name].count() < LEAST_MEASURED
            or (frame[name] != frame[name].drop_nulls().mode().min()).sum() < FEW_PEOPLE
        ):
            left_out[name] = "which is nearly empty or constant"
    kept = [name for name in numeric if name not in left_out]
    left_out |= dict.fromkeys(kept[MAX_FEATURES:], f"as ELPAC takes {MAX_FEATURES} features")
    return frame.select(ROW, *(frame[name] for name in kept[:MAX_FEATURES])), left_out


def _traits(table: Table, person: str, measures: pl.DataFrame) -> list[str]:
    """Columns such as schooling or a genotype. Taken for features, they would be found again as subtypes."""
    visits = measures.join(table.select(texts=[person]), on=ROW).drop_nulls(person).drop(ROW).group_by(person)
    repeated = visits.agg(pl.all().count() > 1).drop(person)
    changed = visits.agg(pl.all().drop_nulls().n_unique() > 1).drop(person)
    traits = [name for name in changed.columns if repeated[name].sum() >= _LEAST_RETURNING and not changed[name].any()]
    return traits if len(traits) < changed.width - 1 else []  # else the rows are copies, which the checks will say


def _rising(measures: pl.DataFrame, severity: pl.Series) -> dict[str, bool]:
    """Signs from the contrast of anchor groups or, without both, from the first principal component."""
    ranks = measures.select(pl.all().rank() / (pl.all().count() + 1) - 0.5).fill_null(0).to_numpy()
    if severity.drop_nulls().n_unique() == 2:
        signs = (severity - severity.mean()).fill_null(0).to_numpy() @ ranks
        # A feature that one anchor group lacks takes its sign from the other features.
        measured = [measures.filter(severity == group).count().row(0) for group in (0, 1)]
        contrasted = np.min(measured, axis=0) >= LEAST_MEASURED
        signs = np.where(contrasted, signs, (ranks @ (signs * contrasted)) @ ranks)
    else:
        signs = np.linalg.eigh(ranks.T @ ranks)[1][:, -1]
        falling = np.array([bool(re.search(_FALLING, fold_name(name))) for name in measures.columns])
        signs = signs * np.sign(-signs[falling].sum() if falling.any() else signs.sum() + 1e-9)
    return dict(zip(measures.columns, (signs >= 0).tolist(), strict=True))


def _modalities(measures: pl.DataFrame) -> dict[str, list[str]]:
    """Columns that go missing together or, where none do, that share the first word of their names."""
    absent = measures.select(pl.all().is_null()).to_numpy()
    blocks: dict[int, list[str]] = {}
    for index, name in enumerate(measures.columns):
        alike = (
            first
            for first in blocks
            if (absent[:, first] ^ absent[:, index]).sum() <= 0.3 * (absent[:, first] | absent[:, index]).sum()
        )
        blocks.setdefault(next(alike, index), []).append(name)

    by_word = defaultdict(list)
    for name in measures.columns:
        by_word[re.split(r"[_. ]", name)[0].lower()].append(name)
    if len(by_word) > 1 and all(len(members) > 1 for members in by_word.values()):
        return dict(by_word)
    groups = [members for members in blocks.values() if len(members) > 1]
    singles = [members[0] for members in blocks.values() if len(members) == 1]
    return {f"modality_{number}": members for number, members in enumerate(filter(None, [*groups, singles]), start=1)}


def _is_skewed(column: pl.Series) -> bool:
    values = column.drop_nulls()
    return bool((values > 0).all()) and values.n_unique() > 10 and (values.skew() or 0) > 1


def _optional(key: str, names: list[str], comment: str, active: bool = True) -> str:
    return f"  {'' if names and active else '# '}{key}: {_flow(names)} # {comment}"


def _flow(names: list[str]) -> str:
    return f"[{', '.join(map(_quoted, names))}]"


def _quoted(text: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_][\w./-]*", text) and text.lower() not in ("true", "false", "null")
    return text if plain else json.dumps(text, ensure_ascii=False)
