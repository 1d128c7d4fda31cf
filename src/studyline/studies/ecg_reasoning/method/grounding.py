"""Lead, wave and measurement questions. Each has exactly one right answer."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.random import Generator

from studyline.sources.ecg.leads import LEADS
from studyline.studies.ecg_reasoning.data import options
from studyline.studies.ecg_reasoning.data.options import Span
from studyline.studies.ecg_reasoning.data.samples import LETTERS, Kind, Question
from studyline.studies.ecg_reasoning.method import rhythm
from studyline.studies.ecg_reasoning.method.explaining import Link
from studyline.studies.ecg_reasoning.method.findings import premature_beat
from studyline.studies.ecg_reasoning.method.quantities import QUANTITIES, Quantity, taller_lead
from studyline.studies.ecg_reasoning.method.reading import Reading
from studyline.studies.ecg_reasoning.settings import Diagnosis

_CHOICES, _EDGE_SHARE, _RANDOM_TRIES = 4, 0.15, 50
_ON_A_BEAT = {"wide_qrs": "QRS duration", "long_pr": "PR interval"}
_ON_A_BEAT |= dict.fromkeys(("left_axis", "right_axis", "axis_over_100", "axis_over_60"), "QRS axis")
_HEIGHTS = {
    "r_avl": [("R", "aVL")],
    "tall_r": [("R", "V1")],
    "dominant_r": [("R", "V1")],
    "sokolow": [("S", "V1"), ("R", "")],
    "cornell": [("S", "V3"), ("R", "aVL")],
}


class UngroundableError(Exception):
    """The ECG offers no fair question."""


def question(kind: Kind, text: str, offered: Sequence[str], *answer: str) -> Question:
    return Question(question=text, options=tuple(offered), answer=answer, question_type=kind)


def ranges_around(value: float, quantity: Quantity, rng: Generator) -> tuple[list[Span], Span]:
    """Adjacent ranges, and the one that holds the value. The grid moves by half a step to keep it clear of an edge."""
    if quantity.unit == "mV" and value < _CHOICES * quantity.step:  # or the lowest range would mostly be right
        quantity = quantity._replace(step=0.1 if value > _CHOICES * 0.1 else 0.04)
    steps, (least, most) = value / quantity.step, (-180, 180) if quantity.unit == "degrees" else (0, math.inf)
    shift = 0.5 * (min(steps % 1, -steps % 1) < _EDGE_SHARE)
    first = math.floor(steps - shift) + shift - rng.integers(_CHOICES) + 1
    inner = [round(float(first + each) * quantity.step, 6) for each in range(-_CHOICES, 2 * _CHOICES)]
    inner = sorted(
        (edge for edge in inner if least < edge < most), key=lambda edge: abs(edge / quantity.step - first - 1)
    )
    edges = [-math.inf, *sorted(inner[: _CHOICES - 1]), math.inf]
    spans = [Span(*ends) for ends in itertools.pairwise(edges)]
    return spans, next(span for span in spans if span.low < value < span.high)


class Grounder:
    def __init__(self, reading: Reading, diagnosis: Diagnosis, rng: Generator) -> None:
        self.reading, self.diagnosis, self.rng = reading, diagnosis, rng

    @cached_property
    def early(self) -> int | None:
        """The premature beat that both loops are about, since an ECG may have either kind."""
        return premature_beat(self.reading, wide=self.diagnosis == "premature_ventricular_complex")

    def ground(self, link: Link) -> Iterator[Question]:
        key, finding = link.criterion.key, link.finding
        if key in _HEIGHTS:
            for wave, lead in _HEIGHTS[key]:
                yield from self._height(wave, lead)
            if key == "cornell":
                yield self._range("QRS duration")
        elif key in _ON_A_BEAT:
            yield self._wave(f"Which stretch is a {finding.wave} of a usual beat?", finding.wave, finding.spans)[0]
            yield self._range(_ON_A_BEAT[key])
        elif link.criterion.leads:
            if finding.present:
                yield self._leads(link)
            text = f"The finding is judged on the {finding.wave}. Which stretch is one, of a usual beat?"
            yield self._wave(text, finding.wave, finding.spans)[0]
        elif key == "slow" or (key == "dissociation" and finding.present):
            yield self._range("heart rate" if key == "slow" else "atrial rate")
        elif key.startswith("premature_"):
            yield self._range("QRS duration", self.early, of="the premature beat's")
        elif key == "pause" and finding.present:
            yield self._pause()
        elif key == "premature" and self.early is not None:
            beat = self.reading.complexes[self.early]
            yield self._wave("Which stretch is a premature beat?", finding.wave, [beat], finding.spans)[0]
        elif finding.wave == "non-conducted P wave":
            yield self._wave(f"Which stretch is a {finding.wave}?", finding.wave, finding.spans)[0]

    def _leads(self, link: Link) -> Question:
        own, showing = link.criterion.leads, link.finding.leads
        spare = self.rng.permutation([lead for lead in LEADS if lead not in (*own, *showing)])[
            : len(LETTERS) - len(own)
        ]
        if not len(spare):
            raise UngroundableError
        offered = [lead for lead in LEADS if lead in (*own, *spare)]
        answer = (f"Lead {lead}" for lead in offered if lead in showing)
        return question(
            "lead_grounding",
            "Which of these leads show it? Give all that do.",
            [f"Lead {each}" for each in offered],
            *answer,
        )

    def _wave(self, text: str, wave: str, right: list[Span], alike: Sequence[Span] = ()) -> tuple[Question, Span]:
        """No wrong option holds a wave that could be taken for the right one. All are as long, or length would tell."""
        reading = self.reading
        if not right:
            raise UngroundableError
        rivals = {"QRS complex": reading.complexes, "P wave": reading.p_waves}.get(
            wave, reading.t_waves * ("T" in wave)
        )
        answer, seconds = right[self.rng.integers(len(right))], reading.ecg.length / reading.ecg.rate
        middles = self.rng.permutation(
            [sum(each) / 2 for each in (*reading.p_waves, *reading.complexes, *reading.t_waves)]
        )
        offered, length = [answer], answer.high - answer.low
        for middle in (*middles, *self.rng.uniform(0, seconds, _RANDOM_TRIES)):
            span = Span(middle - length / 2, middle + length / 2)
            if 0 < span.low < seconds - length and all(
                span.overlap(each) < 0.05 for each in (*rivals, *right, *alike, *offered)
            ):
                offered.append(span)
            if len(offered) == _CHOICES:
                shown = [options.time_option(span) for span in sorted(offered)]
                text += " The options are in seconds."
                return question("wave_grounding", text, shown, options.time_option(answer)), answer
        raise UngroundableError

    def _height(self, wave: str, lead: str) -> Iterator[Question]:
        where = f"lead {lead}" if lead else "that lead"
        if not lead:
            lead = taller_lead(self.reading)
            if abs(self.reading.shapes["V5"].r - self.reading.shapes["V6"].r) < 0.03:
                raise UngroundableError
            yield question(
                "lead_grounding", "Which of these leads has the taller R wave?", ["Lead V5", "Lead V6"], f"Lead {lead}"
            )
        usual = [self.reading.complexes[beat] for beat in self.reading.usual]
        asked, span = self._wave(
            f"Which stretch is a QRS complex, on which to measure the {wave} amplitude in {where}?",
            "QRS complex",
            usual,
        )
        yield asked
        yield self._range(f"{wave} amplitude", self.reading.complexes.index(span), lead, of="that complex's")

    def _range(self, name: str, beat: int | None = None, lead: str = "", of: str = "the") -> Question:
        quantity = QUANTITIES[name]
        if (value := quantity.measure(self.reading, beat, lead)) is None:
            raise UngroundableError
        spans, right = ranges_around(value, quantity, self.rng)
        offered = [options.range_option(span, quantity.unit) for span in spans]
        return question(
            "measurement_grounding", f"In which range is {of} {name}?", offered, offered[spans.index(right)]
        )

    def _pause(self) -> Question:
        """A beat's place in the list is also the number, from 1, of the beat before it."""
        reading = self.reading
        short = np.flatnonzero(rhythm.rr_shares(reading) < (1 + rhythm.LONG) / 2)
        if len(short) < _CHOICES - 1:
            raise UngroundableError
        right = rhythm.pauses(reading)[0]
        offered = [
            options.interval_option(int(each))
            for each in sorted([right, *self.rng.choice(short, _CHOICES - 1, replace=False)])
        ]
        text = f"Which interval is the long one? The 1st QRS wave is at {options.time_option(reading.complexes[0])}."
        return question("wave_grounding", text, offered, options.interval_option(right))
