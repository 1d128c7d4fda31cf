"""A pipeline's MLflow runs side by side. They are ranked by validation alone, and only on the same rows."""

from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from mlflow.entities import Run
from pydantic import BaseModel

from studyline.errors import InputError, suggestion
from studyline.evidence.results import Estimate, Results
from studyline.evidence.validation import Validation
from studyline.orchestration.pipeline import Pipeline
from studyline.orchestration.services import Addresses
from studyline.orchestration.tracking import records
from studyline.orchestration.tracking.client import Tracker, connect

_SHORT_HASH, _USUAL_METRICS = 8, 3


class Compared(BaseModel):
    run: str
    run_id: str
    rank: int | None = None
    """Among the runs with the same validation rows."""
    settings: dict[str, str | None]
    """Only those that differ. An input, and the code, stand as the start of their hash."""
    validation: Validation | None
    metrics: dict[str, Estimate]
    version: int | None
    aliases: list[str]


class Comparison(BaseModel):
    pipeline: str
    runs: list[Compared]
    """Grouped by their validation rows, the latest first, and then by rank."""
    url: str


def compare(pipeline: Pipeline, metrics: Sequence[str] = (), recipes: Collection[str] | None = None) -> Comparison:
    """All its runs, or those of some recipes, with the metrics that match a pattern or else the study's headline."""
    with connect(pipeline.workspace, pipeline.name) as tracker:
        runs = tracker.search(records.RECIPE_TAG)
        runs = [run for run in runs if recipes is None or run.data.tags[records.RECIPE_TAG] in recipes]
        if not runs:
            raise InputError(f"MLflow has no run of '{pipeline.name}'. Run `studyline run {pipeline.name}` first.")
        found = [_read(tracker, pipeline, run) for run in runs]
        versions = {each.tags.get(records.CONTENT_TAG): each.number for each in reversed(tracker.versions())}
        aliases = tracker.aliases()

    model = pipeline.study.with_role("model")
    differing = [key for key in _union(found, "settings") if len({each.settings.get(key) for each in found}) > 1]
    names = _union(found, "metrics")
    shown = _matching(names, metrics, pipeline.study.headline or names[:_USUAL_METRICS])
    for each, run in zip(found, runs, strict=True):
        each.settings = {key: each.settings.get(key) for key in differing}
        each.metrics = {name: each.metrics[name] for name in shown if name in each.metrics}
        each.version = versions.get(run.data.tags.get(records.asset_tag(model.name), "")) if model else None
        each.aliases = sorted(alias for alias, number in aliases.items() if number == each.version)
    url = records.page(Addresses.of(pipeline.workspace), f"experiments/{runs[0].info.experiment_id}/runs")
    return Comparison(pipeline=pipeline.name, runs=_ranked(found), url=url)


def _read(tracker: Tracker, pipeline: Pipeline, run: Run) -> Compared:
    tags, evaluation = run.data.tags, pipeline.study.with_role("evaluation")
    hashes = {key: tags[key].removeprefix("sha256:") for key in tags if key.startswith(records.INPUT_TAG)}
    hashes["code"] = tags.get(records.CODE_TAG, "")
    stored = evaluation and tracker.read(run, f"{evaluation.name}/results.json")
    metrics = Results.model_validate_json(stored).metrics if stored else {}
    validation = tags.get(records.VALIDATION_TAG)
    return Compared(
        run=run.info.run_name,
        run_id=run.info.run_id,
        settings=dict(sorted(run.data.params.items())) | {key: digest[:_SHORT_HASH] for key, digest in hashes.items()},
        validation=Validation.model_validate_json(validation) if validation else None,
        metrics={name: Estimate(**metric.model_dump()) for name, metric in metrics.items()},
        version=None,
        aliases=[],
    )


def _union(runs: list[Compared], part: str) -> list[str]:
    return list(dict.fromkeys(key for each in runs for key in getattr(each, part)))


def _matching(names: list[str], asked: Sequence[str], headline: Sequence[str]) -> list[str]:
    matches = {pattern: [name for name in names if fnmatchcase(name, pattern)] for pattern in asked or headline}
    if faults := [f"--metric {each}: no run has it. {suggestion(each, names)}" for each in asked if not matches[each]]:
        raise InputError(*faults)
    return list(dict.fromkeys(name for found in matches.values() for name in found))


def _ranked(runs: list[Compared]) -> list[Compared]:
    groups: dict[str, list[tuple[float, Compared]]] = {}
    for each in runs:
        if each.validation:
            groups.setdefault(each.validation.rows, []).append((each.validation.value, each))
    ordered = []
    for group in groups.values():
        for value, each in sorted(group, key=lambda entry: -entry[0]):
            each.rank = 1 + sum(other > value for other, _ in group)
            ordered.append(each)
    return ordered + [each for each in runs if not each.validation]
