"""Running a pipeline through Dagster, in this process."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

import dagster as dg

from studyline.errors import InputError
from studyline.evidence.results import Results
from studyline.orchestration import versioning
from studyline.orchestration.dagster_assets import OVERRIDES, define_asset, identifier, overrides_key
from studyline.orchestration.instance import open_instance, process_tag
from studyline.orchestration.pipeline import Pipeline
from studyline.orchestration.steps import Outcome, Runner
from studyline.orchestration.study import Asset
from studyline.orchestration.task import Place
from studyline.progress import Say

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass
class RunSummary:
    pipeline: str
    assets: dict[str, str] = field(default_factory=dict)
    """computed, reused, failed or blocked."""
    upstream: dict[str, str] = field(default_factory=dict)
    """The same for the assets of other pipelines that it reads, as pipeline/asset."""
    reasons: dict[str, list[str]] = field(default_factory=dict)
    results: Results | None = None
    report: str | None = None
    error: BaseException | None = None


def run_pipeline(
    pipeline: Pipeline, say: Say, until: str | None = None, forced: Collection[str] = (), place: Place | None = None
) -> RunSummary:
    """A step that fails is reported in the summary, not raised."""
    wanted = assets_until(pipeline, until)
    if beyond := [name for name in forced if pipeline.study.asset(name) not in wanted]:
        raise InputError(f"--force {beyond[0]} lies beyond --until {until}. Leave one of them out.")
    if not pipeline.is_variant:
        versioning.refuse_taken_name(pipeline.workspace, pipeline.name)
        versioning.write_stages(pipeline.workspace)
    with open_instance(pipeline.workspace) as instance:
        return materialise(Runner(pipeline, say, forced, place), wanted, instance)


def assets_until(pipeline: Pipeline, last: str | None) -> list[Asset]:
    return pipeline.study.leading_to(pipeline.study.asset(last)) if last else list(pipeline.study.assets)


def materialise(
    runner: Runner, wanted: list[Asset], instance: dg.DagsterInstance, tags: dict[str, str] | None = None
) -> RunSummary:
    """One Dagster run, of the wanted assets and those of other pipelines that they rest on."""
    pipeline, lineage = runner.pipeline, runner.planner.lineage(wanted)
    runners = {each.name: Runner(each, partial(_say_of, each, runner.say)) for each, _ in lineage}
    runners[pipeline.name] = runner
    summary = RunSummary(
        pipeline.name,
        assets={asset.name: "blocked" for asset in wanted},
        upstream={f"{owner.name}/{asset.name}": "blocked" for owner, asset in lineage},
    )

    def observe(owner: Pipeline, asset: Asset, result: Outcome | BaseException) -> None:
        own = owner is pipeline
        states, name = (summary.assets, asset.name) if own else (summary.upstream, f"{owner.name}/{asset.name}")
        if not isinstance(result, Outcome):
            states[name], summary.error = "failed", summary.error or result
            return
        states[name], summary.reasons[name] = result.state, result.reasons
        if own and result.state != "failed" and asset.role == "evaluation":
            summary.results = Results.load(result.folder)
        if own and result.state != "failed" and asset.role == "report":
            summary.report = pipeline.workspace.relative(result.folder / "index.html")

    def define(owner: Pipeline, asset: Asset) -> dg.AssetsDefinition:
        return define_asset(owner, asset, lambda _: runners[owner.name], partial(observe, owner))

    name = identifier(pipeline, "variant_of_" if pipeline.is_variant else "run_")
    assets = [define(*each) for each in (*lineage, *((pipeline, asset) for asset in wanted))]
    resources = {overrides_key(each.pipeline): OVERRIDES for each in runners.values()}
    job = dg.Definitions(assets=assets, resources=resources, jobs=[dg.define_asset_job(name)]).resolve_job_def(name)
    job.execute_in_process(
        _QUIET | {"resources": {overrides_key(pipeline): {"config": {"set": list(pipeline.overrides)}}}},
        instance=instance,
        tags={"pipeline": pipeline.name} | process_tag() | (tags or {}),
        raise_on_error=False,
    )
    if summary.error is None and "blocked" in summary.assets.values():
        summary.error = InterruptedError("The run stopped before it was finished.")
    return summary


def _say_of(pipeline: Pipeline, say: Say, message: str) -> None:
    say(message if message.startswith("warning") else f"{pipeline.name}/{message}")
