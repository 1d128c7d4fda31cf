"""Mistakes in how a study is declared, found when it is loaded and not hours into a run."""

import inspect
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import get_args

from studyline.errors import listing, suggestion
from studyline.orchestration.study import SUPPLIED, Asset, Check, Folders, Role, Step, Study
from studyline.settings import PipelineSettings, Settings


def declaration_faults(study: Study, module: Mapping[str, object]) -> list[str]:
    """`module` holds the names of the module that declares it."""
    if not (isinstance(study.settings, type) and issubclass(study.settings, PipelineSettings)):
        return ["`settings` must be a subclass of `studyline.PipelineSettings`."]
    if not (study.assets and all(isinstance(each, Asset) for each in study.assets)):
        return ["`assets` must list functions that are decorated with `@asset(role=...)`."]
    if not all(isinstance(each, Check) and each.asset in study.assets for each in study.checks):
        return ["`checks` must list functions that are decorated with `@asset_check(asset=...)`, of listed assets."]
    faults = [
        f"the check `{name}` would never run. Add it to the study's `checks`."
        for name, each in module.items()
        if isinstance(each, Check) and each.asset in study.assets and each not in study.checks
    ]
    listed = [each for other in (study, *module.values()) if isinstance(other, Study) for each in other.assets]
    faults += [
        f"the asset `{name}` would never run. Add it to the study's `assets`."
        for name, each in module.items()
        if isinstance(each, Asset) and each not in listed and each.function.__module__ == module["__name__"]
    ]
    for role, count in Counter(each.role for each in study.assets).items():
        if role not in get_args(Role):
            faults.append(f"'{role}' is no role. {suggestion(role, get_args(Role))}")
        elif role != "data" and count > 1:
            faults.append(f"{count} assets have the role '{role}'. Give all but one the role 'data'.")
    names = [each.name for each in study.assets]
    for position, each in enumerate(study.assets):
        faults += _step_faults(each, study, names[:position])
    for check in study.checks:
        faults += _step_faults(check, study, names[: names.index(check.asset.name) + 1])
    return faults


def _step_faults(step: Step, study: Study, readable: list[str]) -> Iterator[str]:
    function, fields = step.function, study.settings.model_fields
    if function.__qualname__ != function.__name__ or function.__name__ not in vars(sys.modules[function.__module__]):
        yield f"`{function.__qualname__}` must be defined at the top level of its module, so that it can be hashed."
        return
    each = step.each if isinstance(step, Asset) else step.asset.each if isinstance(step, Check) else ()
    when = step.when if isinstance(step, Asset) else None
    if unknown := [section for section in (*each, *filter(None, [when])) if section not in fields]:
        yield f"`{step.name}`: the settings have no section {listing(unknown)}."
        return
    items = [kind for section in each for kind in get_args(fields[section].annotation)[1:]]
    given = [Path, Folders, *SUPPLIED, study.settings, *items]
    repeated = [asset.name for asset in study.assets if set(asset.each) - set(each) or asset.when not in (None, when)]
    for name, kind in step.parameters.items():
        where = f"`{step.name}`, parameter `{name}`"
        if kind is inspect.Parameter.empty or isinstance(kind, str):
            yield f"{where}: it needs a type that the module imports, such as Context, Path or a setting's."
        elif kind in (Path, Folders) and name not in readable and not study.is_input(name, kind):
            advice = "List that one earlier." if study.declares(name) else suggestion(name, readable)
            yield f"{where}: a Path names an earlier asset. {advice}"
        elif kind is Path and name in repeated and name != getattr(step, "asset", step).name:
            yield f"{where}: there may be several such assets, or none. Make it `Folders`."
        elif kind not in given and name not in fields:
            alike = [key for key, field in fields.items() if field.annotation == kind]
            if len(alike) != 1 or not (isinstance(kind, type) and issubclass(kind, Settings)):
                yield f"{where}: no setting has that name. {suggestion(name, fields)}"
