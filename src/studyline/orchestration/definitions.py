"""A workspace as Dagster loads it: for each pipeline a group of assets, a job, and any schedule and sensor."""

import logging
from typing import Any

import dagster as dg

from studyline.errors import InputError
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


def workspace_definitions(workspace: Workspace) -> dg.Definitions:
    """A pipeline that does not load is left out. Each run reads the pipeline's file again."""
    loaded: dict[str, dg.Definitions] = {}
    for name, pipeline in load_all(workspace).items():
        try:
            if isinstance(pipeline, InputError):
                raise pipeline
            if identifier(pipeline) in loaded:
                raise InputError("Dagster takes - for _, so its name is in use.")
            loaded[identifier(pipeline)] = _definitions(pipeline)
        except (InputError, dg.DagsterInvalidDefinitionError) as error:
            logging.getLogger(__name__).warning("The pipeline %s is disabled. %s", name, error)
    # A process for each step would pay for the imports again.
    return dg.Definitions.merge(*loaded.values(), dg.Definitions(executor=dg.in_process_executor))


def _definitions(pipeline: Pipeline) -> dg.Definitions:
    assets, settings, runner_for = pipeline.study.assets, pipeline.settings, _from_file(pipeline)
    needed = [*Planner(pipeline).lineage(assets), *((pipeline, asset) for asset in assets)]
    job = dg.define_asset_job(
        identifier(pipeline, "run_"),
        dg.AssetSelection.assets(*(asset_key(owner, asset.name) for owner, asset in needed)),
        description=f"{pipeline.study.summary}. It runs what is stale in {pipeline.file.name}.",
        tags={"pipeline": pipeline.name},
    )
    return dg.Definitions(
        assets=[define_asset(pipeline, asset, runner_for) for asset in assets],
        jobs=[job],
        resources={overrides_key(pipeline): OVERRIDES},
        schedules=[automation.schedule(pipeline, identifier(pipeline, "schedule_"), job)] if settings.schedule else [],
        sensors=[automation.sensor(pipeline, identifier(pipeline, "watch_"), job)] if settings.watch else [],
    )


def _from_file(defined: Pipeline) -> RunnerFactory:
    """The steps of one run share a runner, so they see the same settings and hash the inputs once."""
    runners: dict[str, Runner] = {}

    def runner_for(context: dg.AssetExecutionContext) -> Runner:
        if (run := context.run.run_id) not in runners:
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
