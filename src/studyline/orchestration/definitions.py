"""A workspace as Dagster loads it: for each pipeline a group of assets, a job, and any schedule and sensor."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dagster as dg

from studyline.errors import InputError, suggestion
from studyline.orchestration import automation
from studyline.orchestration.arrival import await_arrival
from studyline.orchestration.dagster_assets import (
    OVERRIDES,
    RunnerFactory,
    asset_key,
    define_asset,
    identifier,
    overrides_key,
)
from studyline.orchestration.instance import claim_run
from studyline.orchestration.pipeline import Pipeline, load_all, load_pipeline
from studyline.orchestration.planning import Planner
from studyline.orchestration.steps import Runner
from studyline.orchestration.workspace import Workspace

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Host:
    """A lab's own Dagster, which chooses its executor and looks after its runs."""

    url: str | None
    after: Mapping[str, Sequence[Any]]


def dagster_definitions(
    workspace: str | Path,
    *,
    pipelines: Collection[str] | None = None,
    url: str | None = None,
    after: Mapping[str, Sequence[Any]] | None = None,
) -> dg.Definitions:
    """A workspace's assets, checks, jobs, schedules and sensors, for `dagster.Definitions.merge`.

    Args:
        workspace: Its folder.
        pipelines: Only these, and those that feed them. By default, all.
        url: The address of your Dagster's web page, to which MLflow's runs then link.
        after: For a pipeline's name, your assets that write its inputs, as `dagster.asset` takes `deps`.
    """
    if not (found := Workspace.at(Path(workspace).expanduser().resolve())):
        raise InputError(f"{workspace} is not a workspace. Make one there with `studyline init`.")
    return _merged(found, [pipelines] if isinstance(pipelines, str) else pipelines, _Host(url, after or {}))


def workspace_definitions(workspace: Workspace) -> dg.Definitions:
    """For `studyline ui`. A process for each step would pay for the imports again."""
    return dg.Definitions.merge(_merged(workspace, None, None), dg.Definitions(executor=dg.in_process_executor))


def _merged(workspace: Workspace, names: Collection[str] | None, host: _Host | None) -> dg.Definitions:
    """A pipeline that does not load is left out. Each run reads the pipeline's file again."""
    pipelines = load_all(workspace, names)
    for each in list(pipelines.values()):
        pipelines |= {fed.name: fed for fed in each.ancestry} if isinstance(each, Pipeline) else {}
    if host and (unknown := [name for name in host.after if name not in pipelines]):
        raise InputError(f"after: '{unknown[0]}' is not among the pipelines. {suggestion(unknown[0], pipelines)}")
    loaded: dict[str, dg.Definitions] = {}
    for name, pipeline in pipelines.items():
        try:
            if isinstance(pipeline, InputError):
                raise pipeline
            if identifier(pipeline) in loaded:
                raise InputError("Dagster takes - for _, so its name is in use.")
            loaded[identifier(pipeline)] = _definitions(pipeline, host)
        except (InputError, dg.DagsterInvalidDefinitionError) as error:
            _log.warning("The pipeline %s is disabled. %s", name, error)
    return dg.Definitions.merge(dg.Definitions(), *loaded.values())


def _definitions(pipeline: Pipeline, host: _Host | None) -> dg.Definitions:
    assets, settings, runner_for = pipeline.study.assets, pipeline.settings, _from_file(pipeline, host)
    needed = [*Planner(pipeline).lineage(assets), *((pipeline, asset) for asset in assets)]
    job = dg.define_asset_job(
        identifier(pipeline, "run_"),
        dg.AssetSelection.assets(*(asset_key(owner, asset.name) for owner, asset in needed)),
        description=f"{pipeline.study.summary}. It runs what is stale in {pipeline.file.name}.",
        tags={"pipeline": pipeline.name},
        executor_def=dg.in_process_executor,
    )
    url, writers = (host.url, host.after.get(pipeline.name, ())) if host else (None, ())
    return dg.Definitions(
        assets=[define_asset(pipeline, asset, runner_for, url=url, writers=writers) for asset in assets],
        jobs=[job],
        resources={overrides_key(pipeline): OVERRIDES},
        schedules=[automation.schedule(pipeline, identifier(pipeline, "schedule_"), job)] if settings.schedule else [],
        sensors=[automation.sensor(pipeline, identifier(pipeline, "watch_"), job, bool(host))]
        if settings.watch
        else [],
    )


def _from_file(defined: Pipeline, host: _Host | None) -> RunnerFactory:
    """The steps of one run share a runner, so they see the same settings and hash the inputs once."""
    runners: dict[str, Runner] = {}

    def runner_for(context: dg.AssetExecutionContext) -> Runner:
        if (run := context.run.run_id) not in runners:
            if not host:
                claim_run(context.instance, run)
            overrides = getattr(context.resources, overrides_key(defined))
            pipeline = load_pipeline(defined.workspace, defined.name, overrides)
            _refuse_upstream_overrides(pipeline, context.run.run_config.get("resources", {}))
            if automation.UNATTENDED_TAG in context.run.tags:
                await_arrival(pipeline, context.log.info)
            runners[run] = Runner(pipeline, context.log.info)
        runners[run].say = context.log.info  # each step has its own log
        return runners[run]

    return runner_for


def _refuse_upstream_overrides(pipeline: Pipeline, resources: Any) -> None:
    for key in map(overrides_key, pipeline.ancestry[:-1]):
        if resources.get(key, {}).get("config", {}).get("set"):
            raise InputError(f"{key}: {pipeline.name} reads that pipeline's own outputs. Edit its file instead.")
