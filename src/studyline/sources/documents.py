"""JSON files of a fixed layout, such as a benchmark's."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from studyline.errors import InputError

_Record = TypeVar("_Record", bound="Record")
_MOST_BYTES = 200_000_000


class Record(BaseModel):
    """The keys of a JSON object that are read. Others are passed over."""

    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)


def as_record(kind: type[_Record], found: Any, where: str) -> _Record:
    """A fault names its key, but never a value."""
    try:
        return kind.model_validate(found)
    except ValidationError as error:
        faults = [(".".join(map(str, fault["loc"])) or "all", fault["msg"]) for fault in error.errors()[:5]]
        raise InputError(
            *(f"{where}, key '{key}': {fault}. Correct it, or copy the file again." for key, fault in faults)
        ) from None


def read_json(file: Path, most_bytes: int = _MOST_BYTES) -> Any:
    try:
        if file.stat().st_size > most_bytes:
            raise InputError(f"{file}: larger than {most_bytes // 10**6:,} MB. Split it into several data sets.")
        return json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid JSON: {error}. Copy or save it again.") from None
