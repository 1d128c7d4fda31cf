"""What a table of points cannot say about itself."""

from typing import Literal

from pydantic import Field

from studyline.settings import parse
from studyline.sources.settings import TableFormat

Problem = Literal["tsp", "cvrp"]


class PointsFormat(TableFormat):
    """How to read instances."""

    capacity: float | None = Field(None, gt=0)
    """Of a vehicle, for a table with a `demand` column. It replaces a CVRPLIB file's."""
    depot: str | None = None
    """The depot's `id` or number. By default a table's first row, or a CVRPLIB file's own."""


def points_format(read: dict[str, object], capacity: float | None, depot: str | int | None) -> PointsFormat:
    """From the options of `solve`, of which these two stand apart from the rest."""
    given = {key: value for key, value in (("capacity", capacity), ("depot", depot)) if value is not None}
    return parse(PointsFormat, read | given, "solve")
