"""Dataclasses in an asset's folder, as JSON that is checked against their types when it is read."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


def save_json(file: Path, value: Any, kind: Any = None) -> None:
    """`kind` is needed for a list or a mapping, as in `list[Answer]`."""
    file.write_bytes(TypeAdapter(kind or type(value)).dump_json(value))


def load_json(file: Path, kind: type[T]) -> T:
    return TypeAdapter(kind).validate_json(file.read_bytes())
