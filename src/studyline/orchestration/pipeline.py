"""A pipeline file, read and validated."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from studyline.errors import InputError, suggestion
from studyline.orchestration.study import Study, find_study
from studyline.orchestration.workspace import Workspace
from studyline.settings import PipelineSettings, parse

_MOST_BYTES = 1_000_000


@dataclass(frozen=True)
class Pipeline:
    workspace: Workspace
    file: Path
    study: Study
    settings: PipelineSettings
    overrides: Sequence[str]
    is_variant: bool
    """Whether it must leave the outputs under its name alone, as when it has overrides."""
    reads_environment: bool

    @property
    def name(self) -> str:
        return self.file.stem

    @property
    def inputs(self) -> dict[str, Path]:
        """The user's files and folders, by their keys."""
        return {key: value for key, value in flatten(self.settings) if isinstance(value, Path)}

    def owns(self, path: Path) -> bool:
        """Whether a path lies in one of the folders that a run replaces."""
        folders = (self.workspace.data / self.name / asset.name for asset in self.study.assets)
        return any(path.resolve().is_relative_to(folder.resolve()) for folder in folders)


def load_pipeline(workspace: Workspace, name_or_path: str, overrides: Sequence[str] = ()) -> Pipeline:
    """Read a pipeline by its name in the workspace or its path. Each override is `key.inner=value`."""
    known = workspace.pipeline_files()
    file = known.get(name_or_path) or Path(name_or_path).resolve()
    if name_or_path not in known and not (file.suffix in (".yaml", ".yml") and file.is_file()):
        raise InputError(f"There is no pipeline '{name_or_path}'. {suggestion(file.stem, known)}")
    check_name(file.stem)
    if name_or_path in known and all(file.with_suffix(suffix).exists() for suffix in (".yaml", ".yml")):
        raise InputError(f"pipelines/ has both {file.stem}.yaml and {file.stem}.yml. Rename one.")

    source = workspace.relative(file)
    written = _read(file, source)
    for key, value in parse_assignments(overrides, "--set").items():
        _assign(written, key, value)
    if not isinstance(written.get("study"), str):
        raise InputError(f"{source}: study: This key is required. `studyline list` names the studies.")
    written["study"] = written["study"].lower()
    try:
        study = find_study(written["study"])
    except InputError as error:
        raise InputError(f"{source}: study: {error}") from None

    settings = parse(study.settings, written, source + " with --set" * bool(overrides), workspace.root)
    shadows_another = file.stem in known and not known[file.stem].samefile(file)
    variables = any("${" in str(value) for _, value in flatten(written))
    pipeline = Pipeline(workspace, file, study, settings, overrides, bool(overrides) or shadows_another, variables)
    if endangered := [key for key, path in pipeline.inputs.items() if pipeline.owns(path)]:
        raise InputError(f"{source}: {endangered[0]}: it lies among this pipeline's outputs. Move it to data/raw/.")
    return pipeline


def load_all(workspace: Workspace) -> dict[str, Pipeline | InputError]:
    """Every pipeline in the workspace. A bad one disables only itself."""
    loaded: dict[str, Pipeline | InputError] = {}
    for name in workspace.pipeline_files():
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


def parse_assignments(assignments: Sequence[str], flag: str) -> dict[str, Any]:
    """`key=value` pairs from the command line. Values are YAML, as they would be in the file."""
    parsed = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key.strip() and equals):
            raise InputError(f"{flag} {assignment}: expected KEY=VALUE.")
        parsed[key.strip()] = value if value == "," else _parse_yaml(value, f"{flag} {key}")
    return parsed


def flatten(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested settings, in order, by their dotted keys."""
    if isinstance(value, BaseModel):
        value = dict(value)
    elif isinstance(value, list | tuple) and any(isinstance(item, BaseModel | Path | dict) for item in value):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from flatten(inner, f"{key}.{name}" if key else name)
    else:
        yield key, value


def _read(file: Path, source: str) -> dict[str, Any]:
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise InputError(f"{source}: larger than 1 MB. Expected a short file of settings.")
        written = _parse_yaml(file.read_bytes(), source)
    except OSError as error:
        raise InputError(f"{source}: cannot be read: {error.strerror}.") from None
    if not isinstance(written, dict):
        raise InputError(f"{source}: expected keys and values, starting with `study: NAME`.")
    return written


def _parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return YAML(typ="safe", pure=True).load(text)
    except MarkedYAMLError as error:
        raise InputError(
            f"{source}, line {error.problem_mark.line + 1}: not valid YAML: {error.problem}. "
            "Indent with spaces, give each key once, and quote text that holds : # { or [."
        ) from None
    except (YAMLError, AssertionError, KeyError, RecursionError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source}: not valid YAML in UTF-8: {cause}.") from None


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
