"""The lines of an instance's or a solution's file."""

from collections.abc import Iterator
from pathlib import Path

from studyline.errors import InputError
from studyline.sources.routing.instance import MOST_NODES
from studyline.sources.settings import Notation
from studyline.sources.table_files import bounded_lines, open_text, reading

_MOST_CHARACTERS = 50_000_000
_MOST_LINES = 4 * MOST_NODES  # a node may have a line in each of three sections


def numbered_lines(path: Path, form: Notation, *, of_many: bool = False) -> Iterator[tuple[int, str]]:
    """Those that are not blank, stripped. Old files have any bytes in their comments, so none is refused."""
    count = size = 0
    with reading(path), open_text(path, form, lenient=True) as file:
        for number, line in enumerate(bounded_lines(file, path), 1):
            if "\0" in line:
                raise InputError(
                    f"{path.name}: not {form.encoding} text. Set `encoding`, as in --read encoding=utf-16."
                )
            if text := line.removeprefix("\ufeff").strip():
                count, size = count + 1, size + len(text)
                if not of_many and (count > _MOST_LINES or size > _MOST_CHARACTERS):
                    raise InputError(
                        f"{path.name}: expected 2 to {MOST_NODES:,} nodes, found more text than they would take."
                    )
                yield number, text
