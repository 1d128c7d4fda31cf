"""What a responder gets without ever seeing the signal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from studyline.studies.ecg_reasoning.data.samples import Question, Sample

_COMMONEST = ("initial_diagnostic_question", "finding_identification", "lead_grounding")
_RANDOM = ("wave_grounding", "measurement_grounding")


class Floor:
    """It knows the rules, gives each criterion's commonest finding and leads, and guesses waves and ranges."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self._counts: dict[object, Counter[frozenset[str]]] = defaultdict(Counter)
        for sample in samples:
            for topic, asked in _topics(sample):
                self._counts[topic][frozenset(asked.answer)] += 1

    def chances(self, sample: Sample) -> list[float]:
        """Of being right at each question, so that its figures are expectations, with no luck in them."""
        return [self._chance(topic, asked) for topic, asked in _topics(sample)]

    def _chance(self, topic: object, asked: Question) -> float:
        if asked.question_type in _RANDOM:
            return 1 / len(set(asked.options))
        if asked.question_type not in _COMMONEST:
            return 1
        counts = self._counts[topic]
        commonest = [answer for answer, count in counts.items() if count == max(counts.values())]
        return (frozenset(asked.answer) in commonest) / max(1, len(commonest))


def _topics(sample: Sample) -> Iterator[tuple[object, Question]]:
    yield sample.metadata.target_dx, sample.data.initial_diagnostic_question
    for loop in sample.data.reasoning:
        for asked in loop.questions:
            yield (sample.metadata.target_dx, loop.criterion_selection.answer, asked.question_type), asked
