"""A pipeline as Dagster assets with keys `[pipeline, asset]`, and its data checks as asset checks."""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

import dagster as dg

from studyline.errors import InputError, UnavailableError
from studyline.evidence.results import Results
from studyline.evidence.validation import Validation
from studyline.orchestration import tracking, versioning
from studyline.orchestration.automation import BAD_INPUT_TAG
from studyline.orchestration.inputs import Inputs
from studyline.orchestration.pipeline import Pipeline
from studyline.orchestration.services import Addresses, DagsterRun
from studyline.orchestration.steps import Outcome, Runner
from studyline.orchestration.study import Asset

RunnerFactory = Callable[[dg.AssetExecutionContext], Runner]
Observer = Callable[[Asset, Outcome | BaseException], None]
SWEEP_TAG = "studyline/sweep"
"""The MLflow run under which a trial's is nested."""

OVERRIDES = dg.ResourceDefinition(
    lambda context: context.resource_config["set"],
    config_schema={"set": dg.Field([str], default_value=[], description="KEY=VALUE, such as model.axes=3.")},
    description="Settings to override, as with `studyline run --set`. The pipeline's own outputs are then left alone.",
)


def identifier(pipeline: Pipeline, prefix: str = "") -> str:
    """Its name, as Dagster allows for groups, jobs and resources."""
    return prefix + re.sub(r"\W", "_", pipeline.name)


def overrides_key(pipeline: Pipeline) -> str:
    return identifier(pipeline, "overrides_")


def asset_key(pipeline: Pipeline, asset: str) -> dg.AssetKey:
    """A variant has keys of its own, so that its results and failures do not pass for the pipeline's."""
    return dg.AssetKey(["variants"] * pipeline.is_variant + [pipeline.name, asset])


def define_asset(
    pipeline: Pipeline,
    asset: Asset,
    runner_for: RunnerFactory,
    observe: Observer = lambda asset, result: None,
    url: str | None = None,
    writers: Sequence[Any] = (),
) -> dg.AssetsDefinition:
    """`observe` is told the step's outcome and, if it then fails, the exception.

    `url` is that of the Dagster that runs it, if that is a lab's own, and `writers` its assets that write the inputs.
    """
    key = asset_key(pipeline, asset.name)
    inputs = list(Inputs(pipeline).read_by(asset))
    links = [pipeline.links[name] for name in inputs if name in pipeline.links]
    upstream = [asset_key(pipeline, name) for name in asset.upstream]
    upstream = list(dict.fromkeys([*upstream, *(asset_key(link.pipeline, link.asset.name) for link in links)]))

    @dg.asset(
        key=key,
        deps=[*upstream, *(writers if inputs or not upstream else ())],
        check_specs=[
            dg.AssetCheckSpec(check.name, asset=key, description=check.description, blocking=True)
            for check in pipeline.study.checks_of(asset)
        ],
        description=asset.description,
        config_schema=dg.Shape({}),  # by default any config would be accepted, and ignored
        required_resource_keys={overrides_key(pipeline)},
        group_name=identifier(pipeline),
    )
    def step(context: dg.AssetExecutionContext) -> Iterator[Any]:
        try:
            runner = runner_for(context)
            outcome = runner.bring_up_to_date(asset)
            observe(asset, outcome)
            yield from _events(context, runner, asset, outcome, url)
        except (Exception, dg.DagsterExecutionInterruptedError) as error:
            observe(asset, error)
            if isinstance(error, InputError):
                context.instance.add_run_tags(context.run.run_id, {BAD_INPUT_TAG: "true"})
            if isinstance(error, InputError | UnavailableError):
                raise dg.Failure(str(error), allow_retries=False) from None
            raise

    return step


def _events(
    context: dg.AssetExecutionContext, runner: Runner, asset: Asset, outcome: Outcome, url: str | None
) -> Iterator[Any]:
    """Record an outcome in MLflow and DVC, and tell Dagster."""
    manifest, pipeline, run = outcome.manifest, runner.pipeline, context.run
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
        runner.warn(warning)

    addresses = Addresses.of(pipeline.workspace)
    metadata = _describe(pipeline, asset, outcome, addresses)
    if asset.role != "data" and (
        tracked := tracking.record(
            runner, asset, outcome, DagsterRun(run.run_id, url or addresses.dagster), run.tags.get(SWEEP_TAG)
        )
    ):
        metadata |= {"mlflow": dg.MetadataValue.url(tracked.url(addresses)), "mlflow_run_id": tracked.id}
        context.instance.add_run_tags(run.run_id, {"mlflow_run_id": tracked.id})
    if asset.name == pipeline.study.assets[-1].name and not pipeline.is_variant:
        versioning.record(runner)
    yield dg.MaterializeResult(metadata=metadata, check_results=verdicts, data_version=dg.DataVersion(manifest.content))


def _describe(pipeline: Pipeline, asset: Asset, outcome: Outcome, addresses: Addresses) -> dict[str, Any]:
    metadata: dict[str, Any] = {"state": outcome.state, "because": "; ".join(outcome.reasons) or "nothing changed"}
    if pipeline.overrides:
        metadata["overrides"] = " ".join(pipeline.overrides)
    if asset.role == "report":
        page = quote((outcome.folder / "index.html").relative_to(pipeline.workspace.data).as_posix())
        metadata["report"] = dg.MetadataValue.url(f"{addresses.reports}/{page}")
    metadata |= outcome.manifest.metadata
    if figure := metadata.get("figure"):  # browsers refuse links to files
        image = base64.b64encode((outcome.folder / figure).read_bytes()).decode()
        metadata["figure"] = dg.MetadataValue.md(f"![{figure}](data:image/png;base64,{image})")
    if asset.role == "model" and (validation := Validation.load(outcome.folder)):
        metadata[f"validation_{validation.metric}"] = validation.value
    if asset.role == "evaluation":
        metadata |= Results.load(outcome.folder).values
    fingerprint = outcome.manifest.ingredients.fingerprint
    return metadata | {"folder": dg.MetadataValue.path(outcome.folder), "fingerprint": fingerprint}
