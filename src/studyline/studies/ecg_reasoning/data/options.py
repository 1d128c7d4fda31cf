"""The notation of grounding options: leads, stretches of time, intervals between beats, and ranges of a value."""

import math
import re
from typing import NamedTuple

from studyline.sources.ecg.leads import standard_name

_NUMBER = r"[+-]?\d+(?:\.\d+)?"
_UNIT = r"\s*(?:ms|mV|degrees|bpm|s)"


class Span(NamedTuple):
    """Of seconds, or of a measured value."""

    low: float
    high: float

    def overlap(self, other: "Span") -> float:
        """As a share of their union. Spans that lie apart get less than 0, the more so the farther."""
        union = max(self.high, other.high) - min(self.low, other.low)
        return (min(self.high, other.high) - max(self.low, other.low)) / union if union else 1.0

    def distance(self, value: float) -> float:
        return max(self.low - value, value - self.high, 0)


def lead_in(option: str) -> str | None:
    return standard_name(option)


def span_in(option: str) -> Span | None:
    """As in `[8.84s - 8.95s]`, `[-180 degrees - -90 degrees]` and `Below 90ms`."""
    if ends := re.search(rf"({_NUMBER}){_UNIT}\s*[-–]\s*({_NUMBER}){_UNIT}", option):
        return Span(float(ends[1]), float(ends[2]))
    if end := re.search(rf"(below|above)\s*({_NUMBER})", option, re.IGNORECASE):
        return Span(-math.inf, float(end[2])) if end[1].lower() == "below" else Span(float(end[2]), math.inf)
    return None


def first_beat_in(option: str) -> int | None:
    """The 2 of `[2nd QRS wave - 3rd QRS wave]`."""
    found = re.search(r"(\d+)(?:st|nd|rd|th) QRS", option)
    return int(found[1]) if found else None


def time_option(span: Span) -> str:
    return f"[{span.low:.2f}s - {span.high:.2f}s]"


def interval_option(first_beat: int) -> str:
    def ordinal(number: int) -> str:
        return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"

    return f"[{ordinal(first_beat)} QRS wave - {ordinal(first_beat + 1)} QRS wave]"


def range_option(span: Span, unit: str) -> str:
    low, high = (f"{end:zg}{' ' * (unit in ('degrees', 'bpm'))}{unit}" for end in span)
    return f"Below {high}" if math.isinf(span.low) else f"Above {low}" if math.isinf(span.high) else f"[{low} - {high}]"
