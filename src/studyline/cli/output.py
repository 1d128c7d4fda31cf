"""Progress goes to standard error. With `--json`, standard output holds one object, also on failure."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from studyline.errors import InputError


def say(message: str) -> None:
    sys.stderr.write(f"{message}\n")  # in one piece, since several trials may speak at once


@contextmanager
def json_output(pipeline: str, wanted: bool, **empty: Any) -> Iterator[dict[str, Any]]:
    """The block fills the object in."""
    shown = {"pipeline": Path(pipeline).stem, **empty}
    try:
        yield shown
    except BaseException as error:
        shown["errors"] = error.faults if isinstance(error, InputError) else [f"{type(error).__name__}: {error}"]
        if isinstance(error, InterruptedError) or not isinstance(error, Exception):
            sys.exit("The run was interrupted. What it had finished is kept: run it again to go on.")
        raise
    finally:
        if wanted:
            print(json.dumps(shown))
