"""The JSON Schema of pipeline files, from the studies' settings classes and their docstrings."""

import ast
import inspect
import json
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema

from studyline.errors import InputError
from studyline.orchestration.catalogue import find_study, study_names
from studyline.orchestration.workspace import Workspace, write_whole
from studyline.progress import say
from studyline.settings import PipelineSettings

FILE = "schema.json"
HEADER = f"# yaml-language-server: $schema={FILE}\n"
Schema = dict[str, Any]


def settings_classes(root: Path | None) -> dict[str, type[PipelineSettings]]:
    """Of every study that loads."""
    found = {}
    for name in study_names(root):
        try:
            found[name] = find_study(name, root).study.settings
        except InputError as error:
            say(f"warning: the settings of {name} are left out. {error.faults[0]}")
    return found


def write_schema(workspace: Workspace) -> Path:
    text = json.dumps(pipeline_schema(settings_classes(workspace.root)), indent=1, ensure_ascii=False) + "\n"
    with workspace.lock("schema"):
        write_whole(file := workspace.pipelines / FILE, text)
    return file


def pipeline_schema(studies: Mapping[str, type[PipelineSettings]]) -> Schema:
    """The key `study` chooses among the studies' own."""
    roots, shared = models_json_schema([(kind, "validation") for kind in studies.values()], schema_generator=_AsWritten)
    return {
        "$schema": _AsWritten.schema_dialect,
        "title": "A Studyline pipeline",
        "type": "object",
        "required": ["study"],
        "properties": {"study": {"enum": list(studies)}},
        "allOf": [
            {"if": {"properties": {"study": {"const": name}}, "required": ["study"]}, "then": roots[kind, "validation"]}
            for name, kind in studies.items()
        ],
    } | shared


class _AsWritten(GenerateJsonSchema):
    """Accepts what `Settings` do: a key with nothing after it, and a number where text is expected."""

    ignored_warning_kinds = GenerateJsonSchema.ignored_warning_kinds | {"non-serializable-default"}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        described, kind = super().model_schema(schema), schema["cls"]
        for name, key in described.get("properties", {}).items():
            if meaning := _field_docstrings(kind).get(name):
                key["description"] = meaning
            if isinstance(key.get("default"), dict) and key["default"]:  # a section's keys have their own
                del key["default"]
            if name not in described.get("required", []) and {"type": "null"} not in key.get("anyOf", []):
                notes = {word: key.pop(word) for word in ("default", "description") if word in key}
                described["properties"][name] = notes | {"anyOf": [*key.get("anyOf", [key]), {"type": "null"}]}
        return described

    def str_schema(self, schema: Any) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def tagged_union_schema(self, schema: Any) -> JsonSchemaValue:
        """`oneOf` would refuse a section that fits two kinds until its default `kind` is filled in."""
        return {"anyOf": super().tagged_union_schema(schema)["oneOf"]}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> JsonSchemaValue:
        return {}  # a lab's own type, for which anything passes here

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


@cache
def _field_docstrings(kind: type[BaseModel]) -> dict[str, str]:
    """Pydantic's `use_attribute_docstrings` would parse every class's source in every command."""
    found = {}
    for base in (each for each in reversed(kind.__mro__) if issubclass(each, BaseModel) and each is not BaseModel):
        with suppress(OSError, TypeError):  # a class that was made at run time has no source
            (definition,) = ast.parse(textwrap.dedent(inspect.getsource(base))).body
            for field, after in pairwise(getattr(definition, "body", [])):
                match field, after:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                        found[name] = " ".join(text.split())
    return found
