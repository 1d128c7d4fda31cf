"""The results of a run: scores by method, condition and subject, and the claims."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from studyline.evidence.intervals import student_mean
from studyline.evidence.results import Claim, Metric, Results
from studyline.exports import write_table
from studyline.studies.eegx.data.labelled import Condition
from studyline.studies.eegx.data.store import Stored
from studyline.studies.eegx.evaluation import claims
from studyline.studies.eegx.evaluation.reconstructions import ERRORS
from studyline.studies.eegx.evaluation.scoring import Scores
from studyline.studies.neurodoc import unreviewed_warning

SCORES, UNITS = "scores.parquet", "subjects.parquet"


def evaluate(
    folder: Path,
    scored: Sequence[Scores],
    reconstructions: Path,
    pool: Sequence[Stored],
    baseline: str | None,
    restricted: bool,
) -> list[str]:
    """Save the results and their tables, and return any warnings. `pool` is what pretraining drew on."""
    errors = pl.read_parquet(reconstructions / ERRORS, glob=False)
    real_blinks = not any(each.simulated for each in pool if each.blinks)
    metrics, pretrained_on = dict(_counts(pool)), {each.corpus for each in pool}
    found: list[Claim] = []
    for scores in scored:
        found += claims.task_claims(scores, scores.task.dataset not in pretrained_on, baseline, real_blinks)
        for method, condition in scores.predictions:
            suffix, phrase = _described(condition)
            meaning = f"Balanced accuracy on held-out units{phrase}"
            metric = scores.estimate((method, condition)).as_metric(meaning)
            metrics[f"{scores.title}.{method}.balanced_accuracy{suffix}"] = metric
    for (method,), own in errors.group_by("method", maintain_order=True):
        by_person = own.group_by("person", maintain_order=True).agg(pl.col("error").mean())["error"].to_numpy()
        meaning = "Squared error against strangers' cleaned signal, as a share of its power"
        metrics[f"reconstruction.{method}.error"] = student_mean(by_person, claims.LEAST_PEOPLE).as_metric(meaning)
    Results(
        metrics=metrics, claims=[*found, *claims.reconstruction_claims(errors, real_blinks), claims.PUBLISHED]
    ).save(folder)

    if scored:
        units = pl.concat(each.by_unit() for each in scored)
        if restricted:  # numbered by their scores, which says nothing of who they are
            rank = pl.struct(pl.col("value").first().over("task", "unit"), "unit").rank("dense").over("task")
            units = units.with_columns(unit=pl.format("#{}", rank)).drop("fold").sort("task", "method", "unit")
        for name, table in ((SCORES, pl.concat(each.table() for each in scored)), (UNITS, units)):
            write_table(table, folder / name)
            write_table(table, (folder / name).with_suffix(".csv"))
    return unreviewed_warning(each.scored for each in scored)


def _counts(pool: Sequence[Stored]) -> Iterator[tuple[str, Metric]]:
    layouts = {frozenset(each.description.labels) for each in pool}
    yield "recordings", Metric(value=len(pool), meaning="Recordings that the final encoder was pretrained on")
    yield "layouts", Metric(value=len(layouts), meaning="Different sets of channels among them")


def _described(condition: Condition) -> tuple[str, str]:
    level = f"{condition.level:g}"
    return {
        "recorded": ("", ""),
        "channels": (f"_{level}_channels", f", each window cut to {level} random channels after training"),
        "noise": (f"_noise_{condition.level * 100:g}", f", with white noise of {level} times the window's deviation"),
        "blinks": ("_blinks", ", with a blink added to each window"),
    }[condition.kind]
