"""Running a pipeline through Dagster, in this process."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import dagster as dg

from studyline.errors import InputError
from studyline.evidence.results import Results
from studyline.orchestration import versioning
from studyline.orchestration.definitions import OVERRIDES, asset_key, open_instance, pipeline_assets
from studyline.orchestration.pipeline import Pipeline
from studyline.orchestration.steps import Outcome, Runner

_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass
class RunSummary:
    pipeline: str
    assets: dict[str, str] = field(default_factory=dict)
    """computed, reused, failed or blocked."""
    reasons: dict[str, list[str]] = field(default_factory=dict)
    results: Results | None = None
    report: str | None = None
    error: BaseException | None = None


def run_pipeline(
    pipeline: Pipeline, say: Callable[[str], None], until: str | None = None, forced: Collection[str] = ()
) -> RunSummary:
    """A step that fails is reported in the summary, not raised."""
    study = pipeline.study
    wanted = study.leading_to(study.asset(until)) if until else list(study.assets)
    if beyond := [name for name in forced if study.asset(name) not in wanted]:
        raise InputError(f"--force {beyond[0]} lies beyond --until {until}. Leave one of them out.")
    if not pipeline.is_variant:
        versioning.refuse_taken_name(pipeline.workspace, pipeline.name)
        versioning.write_stages(pipeline.workspace)

    runner, outcomes = Runner(pipeline, say, forced), dict[str, Outcome]()
    summary = RunSummary(pipeline.name, assets={asset.name: "blocked" for asset in wanted})

    def observe(name: str, result: Outcome | BaseException) -> None:
        if isinstance(result, Outcome):
            outcomes[name] = result
            summary.assets[name], summary.reasons[name] = result.state, result.reasons
        else:
            summary.assets[name], summary.error = "failed", summary.error or result

    with open_instance(pipeline.workspace) as instance:
        dg.materialize(
            pipeline_assets(pipeline, lambda context: runner, observe),
            selection=[asset_key(pipeline, asset.name) for asset in wanted],
            instance=instance,
            resources={"overrides": OVERRIDES},
            run_config=_QUIET | {"resources": {"overrides": {"config": {"set": list(pipeline.overrides)}}}},
            tags={"pipeline": pipeline.name},
            raise_on_error=False,
        )

    for asset in wanted:
        if summary.assets[asset.name] in ("computed", "reused"):
            if asset.role == "evaluation":
                summary.results = Results.load(outcomes[asset.name].folder)
            elif asset.role == "report":
                summary.report = pipeline.workspace.relative(outcomes[asset.name].folder / "index.html")
    if summary.error is None and "blocked" in summary.assets.values():
        summary.error = InterruptedError("The run stopped before it was finished.")
    return summary
