"""Links between items that have none of their own, by the names that they share."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from studyline.sources.texts.words import words_of
from studyline.studies.edma.data.items import Item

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
    starts = {" ".join(words[:length]) for words in map(str.split, names) for length in range(1, len(words) + 1)}
    return [
        replace(item, about=tuple(sorted({*item.about, *names.intersection(_runs(item, starts))}))) for item in items
    ]


def _runs(item: Item, starts: Collection[str]) -> Iterator[str]:
    """Its whole title or cells, and each run of its words with which a name starts."""
    for text in [value for _, value in item.cells] if item.modality == "table" else [item.title, item.text]:
        yield name_of(text)
        runs: list[str] = []
        for word in words_of(text):
            runs = [run for run in (word, *(f"{before} {word}" for before in runs)) if run in starts]
            yield from (run for run in runs if not run.isdigit())  # a picture called 12 is not about every 12
