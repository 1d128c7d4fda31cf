"""What a table of points cannot say about itself."""

from typing import Literal

from pydantic import Field

from studyline.sources.settings import TableFormat

Problem = Literal["tsp", "cvrp"]


class PointsFormat(TableFormat):
    """How to read instances."""

    capacity: float | None = Field(None, gt=0)
    """Of a vehicle, for a table with a `demand` column. It replaces a CVRPLIB file's."""
    depot: str | None = None
    """The depot's `id` in such a table. By default, the first row."""
