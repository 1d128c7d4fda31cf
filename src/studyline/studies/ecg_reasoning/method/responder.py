"""The measuring responder. It is given the signal, the questions and their options, and never an answer."""

import re
from typing import NamedTuple

from studyline.studies.ecg_reasoning.data import options
from studyline.studies.ecg_reasoning.data.criteria import Criterion
from studyline.studies.ecg_reasoning.data.options import Span
from studyline.studies.ecg_reasoning.data.samples import NO, YES, Kind, Sample
from studyline.studies.ecg_reasoning.data.trees import TREES, Ask, Tree, criteria_of, decision
from studyline.studies.ecg_reasoning.method import rhythm
from studyline.studies.ecg_reasoning.method.explaining import chain_of
from studyline.studies.ecg_reasoning.method.findings import Finding, judge, premature_width, usual_spans
from studyline.studies.ecg_reasoning.method.quantities import quantity_in, taller_lead
from studyline.studies.ecg_reasoning.method.reading import Reading
from studyline.studies.ecg_reasoning.settings import Diagnosis

UNANSWERED = ""


class Asked(NamedTuple):
    kind: Kind
    question: str
    options: tuple[str, ...]


def unanswered(sample: Sample) -> list[Asked]:
    return [Asked(each.question_type, each.question, each.options) for each in sample.questions]


def respond(reading: Reading, diagnosis: Diagnosis, questions: list[Asked]) -> list[str]:
    """An ECG that cannot be judged gets no replies, which count as wrong."""
    if reading.faults:
        return [UNANSWERED] * len(questions)
    responder = _Responder(reading, diagnosis)
    return [responder.reply(asked) for asked in questions]


class _Responder:
    """It keeps to its own findings. After a wrong one, the questions go where its tree would not."""

    def __init__(self, reading: Reading, diagnosis: Diagnosis) -> None:
        self.reading, self.is_present = reading, chain_of(reading, diagnosis).present
        self.tree: Tree = TREES[diagnosis]
        self.unasked = criteria_of(self.tree)
        self.criterion: Criterion | None = None
        self.finding = Finding(False, "")
        self.beat: int | None = None
        self.lead = ""

    def reply(self, asked: Asked) -> str:
        match asked.kind:
            case "initial_diagnostic_question":
                return decision(self.is_present)
            case "criterion_selection":
                preferred = [self.tree.criterion] if isinstance(self.tree, Ask) else []
                named = (
                    each
                    for criterion in preferred + self.unasked
                    for each in asked.options
                    if criterion.is_named_by(each)
                )
                return next(named, UNANSWERED)
            case "finding_identification":
                return self._find(asked.question)
            case "lead_grounding":
                return ", ".join(self._leads(asked))
            case "wave_grounding":
                return self._wave(asked)
            case "measurement_grounding":
                return self._range(asked)
            case "diagnostic_decision":
                return decision(self.tree)

    def _find(self, question: str) -> str:
        self.criterion = criterion = next((each for each in self.unasked if each.is_asked_by(question)), None)
        if criterion is None:
            return UNANSWERED
        self.unasked.remove(criterion)
        is_of_chosen_beat = criterion.key.startswith("premature_") and self.beat is not None
        self.finding = premature_width(self.reading, self.beat) if is_of_chosen_beat else judge(self.reading, criterion)
        if isinstance(self.tree, Ask):
            on_path = self.tree.criterion == criterion
            self.tree = self.tree.after(self.finding.present) if on_path else self.is_present
        return YES if self.finding.present else NO

    def _leads(self, asked: Asked) -> list[str]:
        if self.criterion and self.criterion.leads:
            wanted = set(self.criterion.leads) & set(self.finding.leads)
        else:
            self.lead = taller_lead(self.reading)
            wanted = {self.lead}
        return list(dict.fromkeys(each for each in asked.options if options.lead_in(each) in wanted))

    def _wave(self, asked: Asked) -> str:
        if named := re.search(r"amplitude in lead (\w+)", asked.question):
            self.lead = options.lead_in(named[1]) or ""
        if any(map(options.first_beat_in, asked.options)):
            return self._interval(asked)
        reading, offered = self.reading, {each: span for each in asked.options if (span := options.span_in(each))}
        kind = next(
            (each for each in ("ST segment and T wave", "T wave", "P wave") if each in asked.question), "QRS complex"
        )
        of_kind = {"P wave": reading.p_waves, "T wave": reading.t_waves}.get(kind, reading.complexes)
        of_kind = usual_spans(reading, kind) if kind.startswith("ST") else of_kind

        def fit(option: str) -> float:
            """Being a wave of the right kind counts for most, and showing the finding settles the rest."""
            return 2 * _best_overlap(offered[option], of_kind) + max(
                0, _best_overlap(offered[option], self.finding.spans)
            )

        if not offered:
            return UNANSWERED
        chosen = offered[reply := max(offered, key=fit)]
        self.beat = min(range(len(reading.complexes)), key=lambda beat: abs(reading.complexes[beat].high - chosen.high))
        return reply

    def _interval(self, asked: Asked) -> str:
        """The question says which complex it counts from."""
        complexes, first = self.reading.complexes, options.span_in(asked.question) or self.reading.complexes[0]
        start = min(range(len(complexes)), key=lambda beat: abs(complexes[beat].low - first.low))
        skipped = complexes[start].low > first.high  # it lies at the very edge, and was not found
        lengths = dict(enumerate(rhythm.rr_shares(self.reading)))
        return max(
            asked.options, key=lambda each: lengths.get(max(1, start - skipped + (options.first_beat_in(each) or 0)), 0)
        )

    def _range(self, asked: Asked) -> str:
        offered = {each: span for each in asked.options if (span := options.span_in(each))}
        quantity = quantity_in(asked.question)
        if not offered or not quantity or (value := quantity.measure(self.reading, self.beat, self.lead)) is None:
            return UNANSWERED
        return min(offered, key=lambda each: offered[each].distance(value))


def _best_overlap(span: Span, others: list[Span]) -> float:
    return max((span.overlap(other) for other in others), default=0)
