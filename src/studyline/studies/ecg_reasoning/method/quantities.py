"""What a measurement question may ask for."""

import re
from collections.abc import Callable
from typing import NamedTuple

from studyline.studies.ecg_reasoning.method import rhythm
from studyline.studies.ecg_reasoning.method.reading import Reading


class Quantity(NamedTuple):
    name: str
    unit: str
    step: float
    """The width of a range in the questions that are built here."""
    measure: Callable[[Reading, int | None, str], float | None]
    """Given the beat and the lead that earlier questions chose."""


def _of_beat(reading: Reading, beat: int | None, name: str) -> float | None:
    """Beats of one shape last alike, so their median errs less than any one's own boundaries."""
    return reading.typical(name) if beat is None or beat in reading.usual else reading.beats[name][beat]


def _height(sign: int) -> Callable[[Reading, int | None, str], float | None]:
    return lambda reading, beat, lead: reading.height(beat, lead, sign) if beat is not None and lead else None


QUANTITIES = {
    each.name: each
    for each in (
        Quantity("QRS duration", "ms", 20, lambda reading, beat, _: _of_beat(reading, beat, "qrs_ms")),
        Quantity("PR interval", "ms", 20, lambda reading, beat, _: reading.typical("pr_ms")),
        Quantity("QRS axis", "degrees", 30, lambda reading, beat, _: reading.axis),
        Quantity("R amplitude", "mV", 0.3, _height(1)),
        Quantity("S amplitude", "mV", 0.3, _height(-1)),
        Quantity("heart rate", "bpm", 10, lambda reading, beat, _: reading.summary["rate_bpm"]),
        Quantity("atrial rate", "bpm", 15, lambda reading, beat, _: rhythm.atrial_rate(reading)),
    )
}


def quantity_in(question: str) -> Quantity | None:
    return next((each for name, each in QUANTITIES.items() if re.search(name, question, re.IGNORECASE)), None)


def taller_lead(reading: Reading) -> str:
    """Of V5 and V6."""
    return max(("V5", "V6"), key=lambda lead: reading.shapes[lead].r)
