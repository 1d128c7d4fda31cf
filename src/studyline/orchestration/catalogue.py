"""The studies that can be run: a workspace's own, those of installed packages, and those that ship.

A name is looked for in that order, so that a study which ships in a later release takes over no lab's pipelines.
"""

import inspect
import pkgutil
import traceback
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Literal

from studyline.errors import InputError, listing, suggestion
from studyline.orchestration import workspace_code
from studyline.orchestration.code import CodeIndex
from studyline.orchestration.declarations import declaration_faults
from studyline.orchestration.study import Study

ENTRY_POINTS = "studyline.studies"
_SHIPPED = "studyline.assets"


@dataclass(frozen=True)
class Found:
    study: Study
    origin: Literal["workspace", "package", "shipped"]
    files: tuple[Path, ...] = ()
    """All of a workspace's that the study reaches."""
    requirement: str | None = None
    """The package that it comes from, as pip takes it."""
    serving: str | None = None
    """What, beside its weights, decides what a registered model predicts. None for a study that ships."""


def shipped_names() -> list[str]:
    modules = pkgutil.iter_modules(import_module(_SHIPPED).__path__)
    return sorted(module.name for module in modules if module.name != "definitions")


def study_names(root: Path | None = None) -> list[str]:
    """`root` is a workspace's folder."""
    return list(dict.fromkeys([*shipped_names(), *_installed(), *_in_workspace(root)]))


def spelt(name: str) -> str:
    return name.lower().replace("-", "_")


def find_study(name: str, root: Path | None = None) -> Found:
    if root and name in _in_workspace(root):
        module = f"{workspace_code.PACKAGE}.{name}.assets"
        return _load(EntryPoint(name, f"{module}:STUDY", ENTRY_POINTS), root)
    if offers := _installed().get(name):
        if len(offers) > 1:
            packages = [each.dist.name for each in offers if each.dist]
            raise InputError(f"The packages {listing(packages)} each have a study '{name}'. Uninstall all but one.")
        return _load(offers[0], None)
    if name not in shipped_names():
        raise InputError(f"There is no study '{name}'. {suggestion(name, study_names(root))}")
    return Found(import_module(f"{_SHIPPED}.{name}").STUDY, "shipped")


def _in_workspace(root: Path | None) -> list[str]:
    folders = [file.parent.name for file in root.glob(f"{workspace_code.PACKAGE}/*/assets.py")] if root else []
    return sorted(name for name in folders if name.isidentifier())


@cache
def _installed() -> dict[str, list[EntryPoint]]:
    offers: dict[str, list[EntryPoint]] = {}
    for each in sorted(entry_points(group=ENTRY_POINTS), key=lambda each: each.name):
        offers.setdefault(spelt(each.name), []).append(each)
    return offers


def _load(entry: EntryPoint, root: Path | None) -> Found:
    """Whatever is wrong with a lab's code becomes a fault of its own pipelines."""
    try:
        if root:
            workspace_code.enter(root)
        module = import_module(entry.module)
        files = (index := CodeIndex()).own_files(entry.module)
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # noqa: BLE001
        raise InputError(f"The study {entry.name} cannot be loaded. {_describe(error, root)}") from None
    for file in files:
        workspace_code.sources_when_imported.setdefault(file, file.read_bytes())
    variable = entry.attr or "STUDY"
    if not isinstance(study := getattr(module, variable, None), Study):
        raise InputError(f"{entry.module} must set {variable} to a `studyline.Study`.")
    if faults := declaration_faults(study, vars(module)):
        raise InputError(*(f"{entry.module}: {fault}" for fault in faults))
    if root:
        return Found(study, "workspace", tuple(files), serving=index.own_hash(*_predicting(study, entry.module)))
    requirement = f"{entry.dist.name}=={entry.dist.version}" if entry.dist else None
    return Found(study, "package", requirement=requirement, serving=requirement)


def _predicting(study: Study, module: str) -> tuple[str, str | None]:
    """Where its `predict` is defined. A lambda or the like has no name to look up, so the whole study counts."""
    if inspect.isfunction(study.predict) and study.predict.__qualname__.isidentifier():
        return study.predict.__module__, study.predict.__name__
    return module, None


def _describe(error: BaseException, root: Path | None) -> str:
    """With the last line of the lab's own code on the way to it."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    places = [place for place in places if not place[0].startswith(("<", str(Path(__file__).parents[1])))]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    own = [place for place in places if root and Path(place[0]).is_relative_to(root / workspace_code.PACKAGE)]
    file, line = (own or places)[-1]
    shown = Path(file).relative_to(root) if root and own else file
    return f"{shown}, line {line}: {type(error).__name__}: {getattr(error, 'msg', error)}"
