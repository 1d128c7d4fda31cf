"""What the sections of several studies' pipeline files share: items' names, intervals, and defaults from a preset."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, Tag

from studyline.settings import Settings

FILES, SIMULATED = Tag("<files>"), Tag("<simulated>")


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise ValueError("Expected a name of up to 40 lower-case letters, digits and _, since assets are named by it.")
    return name


ItemName = Annotated[str, AfterValidator(_check_name)]
"""The key of an item that has assets or metrics of its own, such as a data set."""


def is_simulated(source: Any) -> bool:
    return "simulated" in source if isinstance(source, dict) else hasattr(source, "simulated")


def _kind_of_source(source: Any) -> str:
    return (SIMULATED if is_simulated(source) else FILES).tag


FILES_OR_SIMULATED = Discriminator(_kind_of_source)
"""Tells a section that is tagged `FILES` from one that is tagged `SIMULATED`, and has a key of that name."""


class Intervals(Settings):
    """How intervals are found."""

    resamples: int = Field(1000, ge=20, le=100_000)
    """Bootstrap resamples of whole units, such as people or episodes, behind each 95% interval."""


def with_defaults(written: dict[str, Any], defaults: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """A file's keys, with the defaults of each section under those that it gives. A faulty section is left as it is."""
    given = {section: written.get(section) or {} for section in defaults}
    return written | {section: defaults[section] | own for section, own in given.items() if isinstance(own, dict)}
