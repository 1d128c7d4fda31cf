"""The JSON files of the SPEED family."""

import json
from pathlib import Path
from typing import Any

from studyline.errors import InputError

_MOST_BYTES = 200_000_000


def read_json(file: Path) -> Any:
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise InputError(f"{file}: larger than {_MOST_BYTES // 10**6} MB. Split it into several data sets.")
        return json.loads(file.read_bytes())
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid JSON: {error}. Copy or save it again.") from None
