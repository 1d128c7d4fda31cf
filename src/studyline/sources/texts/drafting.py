"""The section of a drafted pipeline that names a user's texts."""

from pathlib import Path

import polars as pl

from studyline.errors import counted
from studyline.settings import parse
from studyline.sources.texts.reading import read_texts
from studyline.sources.texts.settings import TextFormat
from studyline.yaml_files import key_lines


def drafted_source(key: str, data: Path, written_as: str, options: dict[str, object]) -> tuple[str, pl.DataFrame]:
    """Its lines, and the texts."""
    texts = read_texts(data, parse(TextFormat, options, "--read"))
    words = texts["text"].str.count_matches(r"\S+").sum()
    size = f"{counted(texts.height, 'text')}, of {words:,} words in all"
    return f"{key}:    # {size}\n{key_lines({'path': written_as} | options, 2)}", texts
