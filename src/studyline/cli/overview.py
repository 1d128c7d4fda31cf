"""`studyline list`, `settings` and `status`. None changes anything."""

from pathlib import Path

from studyline.errors import InputError, listing
from studyline.orchestration.catalogue import find_study, spelt, study_names
from studyline.orchestration.pipeline import Pipeline, load_all, load_pipeline
from studyline.orchestration.planning import Plan, Planner
from studyline.orchestration.versioning import outdated_stages
from studyline.orchestration.workspace import Workspace, nearest_root


def list_everything() -> None:
    print("Studies")
    root = nearest_root()
    _show({name: _summary(name, root) for name in study_names(root)})
    print("Pipelines")
    try:
        pipelines = load_all(Workspace.find())
    except InputError as error:
        print(f"  {error}")
        return
    _show(
        {
            name: each.settings.study if isinstance(each, Pipeline) else _disabled(each)
            for name, each in pipelines.items()
        }
    )


def _summary(name: str, root: Path | None) -> str:
    try:
        found = find_study(name, root)
    except InputError as error:
        return _disabled(error)
    origin = {"workspace": f" (studies/{name})", "package": f" ({found.requirement})", "shipped": ""}
    return found.study.summary + origin[found.origin]


def show_settings(study: str | None) -> None:
    from studyline.orchestration.reference import reference
    from studyline.orchestration.schema import settings_classes

    root = nearest_root()
    kinds = {spelt(study): find_study(spelt(study), root).study.settings} if study else settings_classes(root)
    print(reference(kinds), end="")


def show_status(name: str | None) -> None:
    """A faulty pipeline is an error if it was asked for by name. Among all, it is one line."""
    workspace = Workspace.find()
    asked = {name: load_pipeline(workspace, name)} if name else {}
    everything = load_all(workspace)
    outdated = outdated_stages(workspace, everything)
    for label, pipeline in (asked or everything).items():
        try:
            if isinstance(pipeline, InputError):
                raise pipeline
            plans = (planner := Planner(pipeline)).plans()
        except InputError as error:
            if name:
                raise
            print(f"{label}: {_disabled(error)}")
        else:
            print(pipeline.name)
            _show({asset: _state(plan, plans) for asset, plan in plans.items()})
            for key in planner.inputs.absent:
                print(f"  {planner.inputs.describe_absence(key)}, so its recorded hash stands for it.")
            if pipeline.name in outdated and not pipeline.is_variant:
                print(f"  Its stage in dvc.yaml is out of date. Run `studyline run {pipeline.name}` before using DVC.")


def _state(plan: Plan, plans: dict[str, Plan]) -> str:
    if plan.manifest:
        return "up to date"
    if plan.rejection:
        return "\n    ".join(["failed its data check:", *plan.rejection.faults])
    if _is_blocked(plan, plans):
        return "blocked by a failed data check"
    if plan.reasons:
        return f"would run, because {'; '.join(plan.reasons)}"
    return f"would run if {listing(plan.waits_for).replace(', ', ' or ')} comes out different"


def _is_blocked(plan: Plan, plans: dict[str, Plan]) -> bool:
    return any(plans[name].rejection or _is_blocked(plans[name], plans) for name in plan.waits_for if name in plans)


def _disabled(error: InputError) -> str:
    return f"cannot run. {listing(error.faults, 1)}"


def _show(rows: dict[str, str]) -> None:
    for name, text in rows.items():
        print(f"  {name:<{max(map(len, rows))}}  {text}")
