"""A pipeline file, read and validated."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from studyline.errors import InputError, listing, suggestion
from studyline.orchestration.catalogue import Found, find_study, spelt
from studyline.orchestration.expansion import expand
from studyline.orchestration.study import Asset, Study
from studyline.orchestration.workspace import Workspace
from studyline.settings import PipelineSettings, parse
from studyline.yaml_files import parse_assignments, read_yaml


@dataclass(frozen=True)
class Link:
    """Another pipeline's asset, in whose folder an input lies."""

    pipeline: "Pipeline"
    asset: Asset

    @property
    def label(self) -> str:
        return f"{self.pipeline.name}/{self.asset.name}"

    @property
    def folder(self) -> Path:
        return self.pipeline.workspace.data / self.label


@dataclass(frozen=True)
class Pipeline:
    workspace: Workspace
    file: Path
    found: Found
    """Where its study comes from."""
    study: Study
    """With the assets that these settings give it."""
    settings: PipelineSettings
    overrides: Sequence[str]
    is_variant: bool
    """Whether it must leave the outputs under its name alone, as when it has overrides."""
    written_inputs: dict[str, str]
    """Each input's path as the file spells it, which is the same on every machine."""
    links: dict[str, Link]
    """By the input's key."""

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def inputs(self) -> dict[str, Path]:
        """The user's files and folders, by their keys."""
        return _inputs(self.settings)

    @property
    def reviews(self) -> Path:
        """The history of people's decisions. It is there once there has been one."""
        return self.workspace.root / "reviews" / f"{self.name}.jsonl"

    @property
    def ancestry(self) -> list["Pipeline"]:
        """The pipelines that feed it, however indirectly, and then itself."""
        found = [each for link in self.links.values() for each in link.pipeline.ancestry]
        return list({each.name: each for each in (*found, self)}.values())

    def owns(self, path: Path) -> bool:
        """Whether a path lies in one of the folders that a run replaces."""
        folders = (self.workspace.data / self.name / asset.name for asset in self.study.assets)
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)


def load_pipeline(workspace: Workspace, name_or_path: str, overrides: Sequence[str] = ()) -> Pipeline:
    """Read a pipeline by its name in the workspace or its path. Each override is `key.inner=value`."""
    return _load(workspace, name_or_path, overrides, fed=())


def _load(workspace: Workspace, name_or_path: str, overrides: Sequence[str], fed: tuple[str, ...]) -> Pipeline:
    known = workspace.pipeline_files()
    file = known.get(name_or_path) or Path(name_or_path).resolve()
    if name_or_path not in known and not (file.suffix in (".yaml", ".yml") and file.is_file()):
        raise InputError(f"There is no pipeline '{name_or_path}'. {suggestion(file.stem, known)}")
    check_name(file.stem)
    if name_or_path in known and all(file.with_suffix(suffix).exists() for suffix in (".yaml", ".yml")):
        raise InputError(f"pipelines/ has both {file.stem}.yaml and {file.stem}.yml. Rename one.")

    source = workspace.relative(file)
    written = read_yaml(file, source)
    if not isinstance(written, dict):
        raise InputError(f"{source}: expected keys and values, starting with `study: NAME`.")
    for key, value in parse_assignments(overrides, "--set").items():
        _assign(written, key, value)
    if not isinstance(written.get("study"), str):
        raise InputError(f"{source}: study: This key is required. `studyline list` names the studies.")
    written["study"] = spelt(written["study"])
    try:
        found = find_study(written["study"], workspace.root)
        found.study.require_extra()
    except InputError as error:
        raise InputError(*(f"{source}: study: {fault}" for fault in error.faults)) from None

    settings = parse(found.study.settings, written, source + " with --set" * bool(overrides), workspace.root)
    try:
        study = expand(found.study, settings)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    shadows_another = file.stem in known and not known[file.stem].samefile(file)
    inputs, as_written = _inputs(settings), dict(flatten(written))
    links = {
        key: link
        for key, path in inputs.items()
        if (link := _link(workspace, path, f"{source}: {key}", (*fed, file.stem)))
    }
    if written.get("restricted") is None and any(link.pipeline.settings.restricted for link in links.values()):
        settings = settings.model_copy(update={"restricted": True})
    paths = {key: str(as_written.get(key, workspace.relative(path))) for key, path in inputs.items()}
    is_variant = bool(overrides) or shadows_another
    pipeline = Pipeline(workspace, file, found, study, settings, overrides, is_variant, paths, links)
    if endangered := [key for key, path in pipeline.inputs.items() if pipeline.owns(path)]:
        raise InputError(f"{source}: {endangered[0]}: it lies among this pipeline's outputs. Move it to data/raw/.")
    return pipeline


def _link(workspace: Workspace, path: Path, where: str, fed: tuple[str, ...]) -> Link | None:
    """`fed` names the pipelines that wait for this input, the one that reads it last."""
    resolved, data = path.resolve(), workspace.data.resolve()
    name, asset, *_ = (*(resolved.relative_to(data).parts if resolved.is_relative_to(data) else ()), "", "")
    if not asset or name == fed[-1] or name not in workspace.pipeline_files():
        return None
    if name in fed:
        raise InputError(f"{where}: the pipelines {listing(fed)} read each other in a circle. Give one your own data.")
    try:
        upstream = _load(workspace, name, (), fed)
    except InputError as error:
        raise InputError(f"{where}: it is an output of '{name}', which cannot be loaded.", *error.faults) from None
    return next((Link(upstream, each) for each in upstream.study.assets if each.name == asset), None)


def _inputs(settings: PipelineSettings) -> dict[str, Path]:
    return {key: value for key, value in flatten(settings) if isinstance(value, Path)}


def load_all(workspace: Workspace, names: Iterable[str] | None = None) -> dict[str, Pipeline | InputError]:
    """Every pipeline in the workspace, or some. A bad one disables only itself."""
    loaded: dict[str, Pipeline | InputError] = {}
    for name in workspace.pipeline_files() if names is None else names:
        try:
            loaded[name] = load_pipeline(workspace, name)
        except InputError as error:
            loaded[name] = error
        except Exception as error:  # noqa: BLE001 - running it by name shows the traceback
            loaded[name] = InputError(f"{type(error).__name__}: {error}")
    return loaded


def check_name(name: str) -> None:
    """A name becomes a folder, a DVC stage and a Dagster key."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        raise InputError(f"'{name}' cannot name a pipeline. Use only ASCII letters, digits, _ and -.")
    if name.lower() == "raw":
        raise InputError("'raw' cannot name a pipeline, since data/raw holds your own files. Choose another name.")


def flatten(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested settings, in order, by their dotted keys. A `Field(exclude=True)` is left out."""
    if isinstance(value, set | frozenset):  # their order differs between processes
        value = sorted(value, key=str)
    if isinstance(value, BaseModel):
        excluded = {name for name, field in type(value).model_fields.items() if field.exclude}
        value = {name: inner for name, inner in value if name not in excluded}
    elif isinstance(value, list | tuple) and any(isinstance(item, BaseModel | Path | dict | set) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from flatten(inner, f"{key}.{name}" if key else name)
    else:
        yield key, value


def _assign(section: dict[str, Any], key: str, value: Any) -> None:
    """Set a dotted key. A name in the file may itself hold dots, as columns from R do."""
    head = max(
        (name for name in map(str, section) if f"{key}.".startswith(f"{name}.")),
        key=len,
        default=key.split(".")[0],
    )
    if head == key:
        section[key] = value
        return
    if section.get(head) is None:
        section[head] = {}
    if not isinstance(section[head], dict):
        raise InputError(f"--set {key}: '{head}' has no keys under it. Set it whole, as {head}={{key: value}}.")
    _assign(section[head], key.removeprefix(f"{head}."), value)
