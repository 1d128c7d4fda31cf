"""What a documented column may hold. Declarations only: `reading` applies them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

_NO_ANSWER = "-4|-1|unknown.*|missing.*|not (available|applicable|assessed|collected|done).*"


@dataclass(frozen=True)
class Text:
    """An identifier, kept as written."""


@dataclass(frozen=True)
class Day:
    """A date."""


@dataclass(frozen=True)
class Number:
    low: float
    high: float
    codes: tuple[float, ...] = ()
    """What this column, and no other, writes for "not measured"."""
    impossible: tuple[float, ...] = ()
    """Gaps in the range."""


@dataclass(frozen=True)
class Volume(Number):
    """A range in mm3 that spans less than a factor of 1,000, so that a value in cm3 shows by its size.

    Zero and every negative number mean "not measured".
    """


@dataclass(frozen=True)
class Concentration(Number):
    """A number that may be written as a bound, such as >1700."""


@dataclass(frozen=True)
class Label:
    """Text in the spelling of `fold_label`, and what it means."""

    meaning: Callable[[str], str | None] = str
    """Gives None for a label that is not documented."""
    codes: str = ""
    """A pattern of this column's own missing codes."""

    def is_missing(self, label: str) -> bool:
        return bool(re.fullmatch(f"{_NO_ANSWER}|{self.codes}", _code(label)))


Cell = Text | Day | Number | Label


def coded(patterns: Mapping[str, str], codes: str = "") -> Label:
    """A category. Each meaning has a pattern of its codes, and of the words that copies made in R hold instead."""

    def meaning(label: str) -> str | None:
        return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, _code(label))), None)

    return Label(meaning, codes)


def _code(label: str) -> str:
    """The 2 of `02` and of `2 = MCI`."""
    return re.sub(r"^0*(-?\d+)( ?[=:]\D.*| - \D.*)?$", r"\1", label.replace("−", "-"))
