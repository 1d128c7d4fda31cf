"""The lines of an instance's or a solution's file."""

from collections.abc import Iterator
from pathlib import Path

from studyline.errors import InputError
from studyline.sources.settings import Notation
from studyline.sources.table_files import MAX_LINE_CHARACTERS, bounded_lines, open_text, reading


def numbered_lines(path: Path, form: Notation) -> Iterator[tuple[int, str]]:
    """Those that are not blank, stripped. Old files have any bytes in their comments, so none is refused."""
    with reading(path), open_text(path, form, lenient=True) as file:
        for number, line in enumerate(bounded_lines(file), 1):
            if len(line) > MAX_LINE_CHARACTERS or "\0" in line:
                raise InputError(
                    f"{path.name}: not {form.encoding} text. Set `encoding`, as in --read encoding=utf-16."
                )
            if text := line.removeprefix("\ufeff").strip():
                yield number, text
