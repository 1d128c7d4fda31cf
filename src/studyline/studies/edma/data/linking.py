"""Links between items that have none of their own, by the names that they share."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from studyline.sources.texts.words import words_of
from studyline.studies.edma.data.items import Item

_MOST_WORDS = 8
_FILE_SUFFIX = re.compile(r"\.(jpe?g|png|gif|webp|tiff?|bmp|txt|md)$", re.IGNORECASE)


def name_of(text: str) -> str:
    """`Ash_Vale (club)`, `ash-vale.png` and `Ash Vale` are one."""
    return " ".join(words_of(re.sub(r"\s*\(.*\)$", "", _FILE_SUFFIX.sub("", text))))


def link_by_names(items: Sequence[Item]) -> list[Item]:
    """A name is the title of a text or picture, or a cell that has a letter and is the only such in its column.

    An item is about each name that stands in it.
    """
    cells = Counter((item.title, column, value) for item in items for column, value in item.cells)
    names = {name_of(value) for (_, _, value), count in cells.items() if count == 1}
    names = {name for name in names if len(name) > 2 and re.search(r"[^\W\d]", name)}
    names |= {name_of(item.title) for item in items if item.modality != "table"} - {""}
    return [replace(item, about=tuple(sorted({*item.about, *_names_in(item, names)}))) for item in items]


def _names_in(item: Item, names: Collection[str]) -> set[str]:
    texts = [value for _, value in item.cells] if item.modality == "table" else [item.title, item.text]
    found = {name_of(text) for text in texts}
    for words in map(words_of, texts):
        for start in range(len(words)):
            runs = (" ".join(words[start : start + length]) for length in range(1, _MOST_WORDS + 1))
            found.update(run for run in runs if not run.isdigit())  # a picture called 12 is not about every 12
    return {name for name in found if name in names}
