"""Reading YAML with messages for its writer, and writing it."""

import io
import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from studyline.errors import InputError

_MOST_BYTES = _MOST_VALUES = 1_000_000


def read_yaml(file: Path, source: str) -> Any:
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise InputError(f"{source}: larger than 1 MB. Expected a short file of settings.")
        return parse_yaml(file.read_bytes(), source)
    except OSError as error:
        raise InputError(f"{source}: cannot be read: {error.strerror}.") from None


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        if _is_endless(document := _parsed(text)):
            raise InputError(f"{source}: its aliases stand for more than {_MOST_VALUES:,} values. Use fewer.")
        return deepcopy(document)
    except MarkedYAMLError as error:
        raise InputError(
            f"{source}, line {error.problem_mark.line + 1}: not valid YAML: {error.problem}. "
            "Indent with spaces, give each key once, and quote text that holds : # { or [."
        ) from None
    except (YAMLError, AssertionError, KeyError, RecursionError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source}: not valid YAML in UTF-8: {cause}.") from None


@lru_cache(maxsize=128)
def _parsed(text: str | bytes) -> Any:
    """The parser is slow, and a run reads every pipeline and DVC's files several times."""
    return YAML(typ="safe", pure=True).load(text)


def _is_endless(document: Any) -> bool:
    """Aliases let a few lines stand for any number of values, and a section for itself."""
    values = [document]
    for value in values:
        if isinstance(value, dict | list | tuple):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > _MOST_VALUES:
            return True
    return False


def parse_assignments(assignments: Sequence[str], flag: str) -> dict[str, Any]:
    """`key=value` pairs from the command line. Values are YAML, as they would be in the file."""
    parsed = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key.strip() and equals):
            raise InputError(f"{flag} {assignment}: expected KEY=VALUE.")
        parsed[key.strip()] = value if value == "," else parse_yaml(value, f"{flag} {key}")
    return parsed


def dump_yaml(document: Any) -> str:
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.representer.sort_base_mapping_type_on_output = False, False
    yaml.dump(document, text)
    return text.getvalue()


def key_lines(keys: Mapping[str, object], indent: int) -> str:
    """For a drafted file, with each value on its key's line."""
    return "\n".join(f"{' ' * indent}{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())
