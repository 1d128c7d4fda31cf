"""A pipeline as Dagster assets with keys `[pipeline, asset]`, and its data checks as asset checks."""

import logging
import re
from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from studyline.errors import InputError
from studyline.evidence.results import Results
from studyline.orchestration import tracking, versioning
from studyline.orchestration.pipeline import Pipeline, load_all, load_pipeline
from studyline.orchestration.steps import Outcome, Runner
from studyline.orchestration.study import Asset
from studyline.orchestration.workspace import Workspace, write_whole

_RunnerFactory = Callable[[dg.AssetExecutionContext], Runner]
_Observer = Callable[[str, Outcome | BaseException], None]

_INSTANCE_SETTINGS = """\
telemetry: {enabled: false}
nux: {enabled: false}
compute_logs: {module: dagster._core.storage.noop_compute_log_manager, class: NoOpComputeLogManager}
"""


OVERRIDES = dg.ResourceDefinition(
    lambda context: context.resource_config["set"],
    config_schema={"set": dg.Field([str], default_value=[], description="KEY=VALUE, as for `studyline run --set`.")},
)


def asset_key(pipeline: Pipeline, asset: str) -> dg.AssetKey:
    """A variant has keys of its own, so that its results and failures do not pass for the pipeline's."""
    return dg.AssetKey(["variants"] * pipeline.is_variant + [pipeline.name, asset])


def workspace_definitions(workspace: Workspace) -> dg.Definitions:
    """Every good pipeline's assets. Each step reads the pipeline file again, so edits need no reload."""
    assets: dict[str, list[dg.AssetsDefinition]] = {}
    for name, pipeline in load_all(workspace).items():
        if isinstance(pipeline, InputError) or _identifier(name) in assets:
            cause = pipeline if isinstance(pipeline, InputError) else "Dagster takes - for _, so its name is in use."
            logging.getLogger(__name__).warning("The pipeline %s is disabled. %s", name, cause)
        else:
            assets[_identifier(name)] = pipeline_assets(pipeline, _from_file(workspace, name))
    return dg.Definitions(
        assets=[each for group in assets.values() for each in group],
        resources={"overrides": OVERRIDES},
        executor=dg.in_process_executor,
    )


def pipeline_assets(
    pipeline: Pipeline, runner_for: _RunnerFactory, observe: _Observer = lambda name, result: None
) -> list[dg.AssetsDefinition]:
    """`observe` is told each step's outcome and, if it then fails, the exception."""

    def define(asset: Asset) -> dg.AssetsDefinition:
        key = asset_key(pipeline, asset.name)

        @dg.asset(
            key=key,
            deps=[asset_key(pipeline, name) for name in asset.upstream],
            check_specs=[
                dg.AssetCheckSpec(check.name, asset=key, description=check.description, blocking=True)
                for check in pipeline.study.checks_of(asset)
            ],
            description=asset.description,
            config_schema=dg.Shape({}),  # by default any config would be accepted, and ignored
            required_resource_keys={"overrides"},
            group_name=_identifier(pipeline.name),
        )
        def step(context: dg.AssetExecutionContext) -> Iterator[Any]:
            try:
                runner = runner_for(context)
                outcome = runner.bring_up_to_date(asset)
                observe(asset.name, outcome)
                yield from _events(context, runner, asset, outcome)
            except (Exception, dg.DagsterExecutionInterruptedError) as error:
                observe(asset.name, error)
                if isinstance(error, InputError):
                    raise dg.Failure(str(error), allow_retries=False) from None
                raise

        return step

    return [define(asset) for asset in pipeline.study.assets]


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    """The workspace's own record of runs. Point DAGSTER_HOME at `.dagster` to browse it."""
    home = workspace.root / ".dagster"
    with workspace.lock("dagster"):  # first starts would race to make its tables
        if not (home / "dagster.yaml").exists():
            write_whole(home / "dagster.yaml", _INSTANCE_SETTINGS)
        instance = dg.DagsterInstance.from_config(str(home))
        instance.get_runs(limit=1)
        instance.all_asset_keys()
    return instance


def _from_file(workspace: Workspace, name: str) -> _RunnerFactory:
    return lambda context: Runner(load_pipeline(workspace, name, context.resources.overrides), context.log.info)


def _events(context: dg.AssetExecutionContext, runner: Runner, asset: Asset, outcome: Outcome) -> Iterator[Any]:
    """Record an outcome in MLflow and DVC, and tell Dagster."""
    manifest, pipeline = outcome.manifest, runner.pipeline
    verdicts = [
        dg.AssetCheckResult(
            check_name=name,
            passed=not verdict.faults,
            metadata=verdict.model_dump() | {"data": manifest.content},
        )
        for name, verdict in manifest.checks.items()
        if dg.AssetCheckKey(context.asset_key, name) in context.selected_asset_check_keys
    ]
    if outcome.state == "failed":
        yield from verdicts
        raise InputError(*manifest.faults)
    for warning in manifest.all_warnings:
        runner.say(f"warning: {warning}")

    metadata = _describe(asset, outcome)
    if asset.role != "data":
        tracked = tracking.record(runner.planner, asset, outcome, context.run.run_id)
        metadata |= {"mlflow_run_id": tracked.id, "mlflow": dg.MetadataValue.url(tracked.url)}
        context.instance.add_run_tags(context.run.run_id, {"mlflow_run_id": tracked.id})
    if asset is pipeline.study.assets[-1] and not pipeline.is_variant:
        versioning.record(runner)
    yield dg.MaterializeResult(metadata=metadata, check_results=verdicts, data_version=dg.DataVersion(manifest.content))


def _describe(asset: Asset, outcome: Outcome) -> dict[str, Any]:
    metadata = outcome.manifest.metadata | {
        "state": outcome.state,
        "because": "; ".join(outcome.reasons) or "nothing changed",
        "folder": dg.MetadataValue.path(outcome.folder),
        "fingerprint": outcome.manifest.ingredients.fingerprint,
    }
    return metadata | (Results.load(outcome.folder).values if asset.role == "evaluation" else {})


def _identifier(name: str) -> str:
    return re.sub(r"\W", "_", name)
