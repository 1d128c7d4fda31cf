"""The results of a run: every task's scores, each marked by the state of its entry's review, and the claims."""

import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from studyline.errors import InputError, listing
from studyline.evidence.results import Metric, Results
from studyline.exports import write_table
from studyline.review.history import History
from studyline.studies.neurodoc.evaluation.benchmark_task import BenchmarkTask
from studyline.studies.neurodoc.evaluation.claims import HALLUCINATION, claims
from studyline.studies.neurodoc.evaluation.metrics import MEASURES
from studyline.studies.neurodoc.evaluation.predictions import SHUFFLED, STATED, read_predictions, read_unsuitable
from studyline.studies.neurodoc.evaluation.scoring import CHANCE, Scored, unreviewed_warning
from studyline.studies.neurodoc.method.summary import Summary
from studyline.studies.neurodoc.settings import EvaluationSettings

SCORES, STANDINGS = "scores.parquet", "reviews.parquet"
DIFFERENCE = "difference"
Folders = Mapping[tuple[str, ...], Path]


def evaluate(
    folder: Path,
    entries: Folders,
    windows: Folders,
    scores: Folders,
    history: History,
    settings: EvaluationSettings,
    seed: int,
) -> list[str]:
    """Save the results and their tables, and return any warnings."""
    backbones = list(dict.fromkeys(backbone for _, backbone in scores))
    baseline, scored, standings = settings.baseline or backbones[0], [], []
    for (dataset,), entry in entries.items():
        standing = history.standing(dataset, Summary.load(entry).hashes)
        standings.append({"dataset": dataset, "state": standing.state, "changed": ", ".join(standing.changed)})
    for task in BenchmarkTask.all_in(entries, windows):
        predictions = {name: read_predictions(scores[task.dataset, name], task.definition.name) for name in backbones}
        own_seed = seed + zlib.crc32(task.dataset.encode())  # its tasks share their subjects, and so their resamples
        scored.append(task.scored_by_split(predictions, history, settings.resamples, own_seed))
    table = _table(scored, baseline)
    if (table["backbone"] == CHANCE).all():
        raise InputError(*left_out(scores), "backbones: None of them suits any task. Add band_power, say.")
    for name, frame in ((SCORES, table), ("scores.csv", table), (STANDINGS, pl.DataFrame(standings))):
        write_table(frame, folder / name)
    Results(metrics=_counts(scored) | _metrics(table), claims=claims(scored, backbones, baseline)).save(folder)
    return list(_cautions(scored))


def left_out(scores: Folders) -> list[str]:
    """Why each backbone was not run on some tasks."""
    tasks: dict[tuple[str, str], list[str]] = {}
    for (dataset, backbone), folder in scores.items():
        for task, reason in read_unsuitable(folder).items():
            tasks.setdefault((backbone, reason), []).append(f"{dataset}: {task}")
    return [f"{name} was not run on {listing(each, 3)}: {reason}." for (name, reason), each in tasks.items()]


def _cautions(scored: list[Scored]) -> Iterator[str]:
    if disowned := list(dict.fromkeys(each.dataset for each in scored if each.state == HALLUCINATION)):
        yield f"A reviewer found these entries untrustworthy, so the claims leave them out: {listing(disowned, 12)}."
    yield from unreviewed_warning(each for each in scored if each.dataset not in disowned)


def _table(scored: list[Scored], baseline: str) -> pl.DataFrame:
    """`split` is stated, shuffled, or `difference` for the stated figure less the baseline's."""
    rows = []
    for each in scored:
        estimates = {key: each.estimate(figure, MEASURES[key[2]].bounds) for key, figure in each.figures.items()}
        estimates |= {
            (backbone, DIFFERENCE, metric): each.estimate(figure - each.figures[baseline, STATED, metric])
            for (backbone, split, metric), figure in each.figures.items()
            if split == STATED and metric == each.task.metric and backbone not in (baseline, CHANCE)
            if (baseline, STATED, metric) in each.figures
        }
        marks = {"resampled": each.units, "reviewed": each.completed, "confounded": each.confounded}
        for (backbone, split, metric), estimate in estimates.items():
            row = {"dataset": each.dataset, "task": each.task.name, "backbone": backbone, "split": split}
            rows.append(row | {"metric": metric, "stated_metric": metric == each.task.metric} | dict(estimate) | marks)
    return pl.DataFrame(rows, schema_overrides=dict.fromkeys(["value", "low", "high"], pl.Float64))


def _counts(scored: list[Scored]) -> dict[str, Metric]:
    completed = {each.dataset: each.completed for each in scored}
    return {
        "entries": Metric(value=len(completed), meaning="Entries that were run"),
        "entries_completed": Metric(value=sum(completed.values()), meaning="Those that a person has completed"),
        "tasks": Metric(value=len(scored), meaning="Tasks that were run"),
        "windows": Metric(value=sum(each.windows for each in scored), meaning="Windows kept, summed over the tasks"),
    }


def _metrics(table: pl.DataFrame) -> dict[str, Metric]:
    endings = {
        STATED: ("", "on held-out units"),
        SHUFFLED: ("_shuffled", "with windows shuffled across the folds, which leaks"),
        DIFFERENCE: ("_minus_baseline", "less the baseline's"),
    }
    metrics = {}
    for row in table.filter(pl.col("backbone") != CHANCE).iter_rows(named=True):
        suffix, phrase = endings[row["split"]]
        meaning = f"{MEASURES[row['metric']].caption} {phrase}" + "; unreviewed" * (not row["reviewed"])
        name = "{dataset}.{task}.{backbone}.{metric}".format(**row) + suffix
        metrics[name] = Metric(value=row["value"], low=row["low"], high=row["high"], meaning=meaning)
    return metrics
