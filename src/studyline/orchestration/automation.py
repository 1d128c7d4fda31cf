"""Runs that nobody starts: `schedule` as a Dagster schedule, and `watch` as a sensor."""

import time
from typing import Any

import dagster as dg
from tzlocal import get_localzone_name

from studyline.errors import InputError
from studyline.orchestration.arrival import signature, still_arriving
from studyline.orchestration.instance import close_abandoned_runs
from studyline.orchestration.pipeline import Pipeline, load_pipeline

UNATTENDED_TAG = "studyline/unattended"
BAD_INPUT_TAG = "studyline/bad_input"
_FILES_TAG = "studyline/files"
_LOOK_SECONDS = 5
_ATTEMPTS, _RETRY_SECONDS = 3, 60


def schedule(pipeline: Pipeline, name: str, job: Any) -> dg.ScheduleDefinition:
    """Every tick starts a run, which computes only what is stale."""
    return dg.ScheduleDefinition(
        name=name,
        job=job,
        cron_schedule=pipeline.settings.schedule,
        execution_timezone=get_localzone_name() or "UTC",
        default_status=dg.DefaultScheduleStatus.RUNNING,
        tags={UNATTENDED_TAG: "true"},
        description=f"Runs what is stale in {pipeline.name}.",
    )


def sensor(pipeline: Pipeline, name: str, job: Any, hosted: bool) -> dg.SensorDefinition:
    """The runs of a lab's own Dagster, in which it is `hosted`, are not ours to close."""

    @dg.sensor(
        name=name,
        job=job,
        minimum_interval_seconds=_LOOK_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=f"Runs {pipeline.name} once its files have changed and come to rest.",
    )
    def watch(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if not hosted:
            close_abandoned_runs(context.instance)
        try:
            return _decide(load_pipeline(pipeline.workspace, pipeline.name), context.instance, name)
        except InputError as error:
            return dg.SkipReason(str(error))

    return watch


def _decide(pipeline: Pipeline, instance: dg.DagsterInstance, sensor: str) -> dg.RunRequest | dg.SkipReason:
    if not pipeline.settings.watch:
        return dg.SkipReason("`watch` was turned off.")
    latest = instance.get_runs(dg.RunsFilter(tags={"dagster/sensor_name": sensor}), limit=1)
    if latest and not latest[0].is_finished:
        return dg.SkipReason("Its last run has not ended. If that has lost its machine, terminate it.")
    files = signature(pipeline)
    attempts = instance.get_run_records(dg.RunsFilter(tags={_FILES_TAG: files, "dagster/sensor_name": sensor}))
    if attempts and not _deserves_retry(attempts[0], len(attempts)):
        return dg.SkipReason("No file has changed since its last run.")
    if reason := next(filter(None, map(still_arriving, pipeline.ancestry)), None):
        return dg.SkipReason(f"Waiting, because {reason}.")
    return dg.RunRequest(f"{files}-{len(attempts)}", tags={_FILES_TAG: files, UNATTENDED_TAG: "true"})


def _deserves_retry(last: dg.RunRecord, attempts: int) -> bool:
    """Bad input stays bad until a file changes. A killed run or a lost server may do better."""
    failed = last.dagster_run.status == dg.DagsterRunStatus.FAILURE and BAD_INPUT_TAG not in last.dagster_run.tags
    return failed and attempts < _ATTEMPTS and time.time() - (last.end_time or 0) > _RETRY_SECONDS
