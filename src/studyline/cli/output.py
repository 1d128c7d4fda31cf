"""With `--json`, standard output holds one object, also on failure."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from studyline.tools import json_object


@contextmanager
def json_output(pipeline: str, wanted: bool, **empty: Any) -> Iterator[dict[str, Any]]:
    """The block fills the object in."""
    try:
        with json_object(wanted, pipeline=Path(pipeline).stem, **empty) as shown:
            yield shown
    except BaseException as error:
        if isinstance(error, InterruptedError) or not isinstance(error, Exception):
            sys.exit("The run was interrupted. What it had finished is kept: run it again to go on.")
        raise
