"""Checks of single fields, which documents and tasks share."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from studyline.errors import suggestion
from studyline.studies.neurodoc.data.language import Evidence
from studyline.studies.neurodoc.method.rulebook import Breach


def outside(owner: object, field: str, values: Sequence[str]) -> Iterator[Breach]:
    if (value := attrgetter(field)(owner)) not in values:
        yield Breach(f"`{field}` is {repr(value) if value else 'missing'}. {suggestion(value, values)}")


def unlocatable(cited: Sequence[Evidence]) -> Iterator[Breach]:
    for number, each in enumerate(cited, start=1):
        if lacking := [field for field in ("source", "author", "date") if not getattr(each, field).strip()]:
            yield Breach(f"Evidence {number} has no {' or '.join(lacking)}.")
