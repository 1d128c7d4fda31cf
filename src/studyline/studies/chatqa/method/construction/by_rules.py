"""Conversations written by rules, from the templates."""

from collections import Counter
from collections.abc import Iterable
from itertools import cycle, islice
from random import Random
from typing import NamedTuple

from studyline.studies.chatqa.data.conversations import CHANCE, Conversation, Turn
from studyline.studies.chatqa.data.grounding import evidence_faults
from studyline.studies.chatqa.method.construction.balance import Balance, Option
from studyline.studies.chatqa.method.construction.distractors import (
    INVENTED,
    WRONG,
    Stock,
    candidates,
    plan_sets,
    right_option,
)
from studyline.studies.chatqa.method.construction.sources import irrelevant, source_question
from studyline.studies.chatqa.method.construction.templates import TEMPLATES, Later, Next, Pick, Step, content_turns
from studyline.studies.chatqa.method.construction.walking import NAME, Ask, Walk
from studyline.studies.chatqa.method.structuring.schema import Chart, Type
from studyline.studies.chatqa.settings import Category, Construction

_OPENINGS, _ROUNDS = 3, 8
_OWED, _OWED_PER_TURN = 8, 0.15
_MOST_NEXT = 2  # asking what is listed next only moves the conversation on


class _Planned(NamedTuple):
    ask: Ask
    wrong: list[tuple[Option, str]]


class RuleWriter:
    """It remembers the conversations so far, to even out their categories, answers and cues."""

    def __init__(self, charts: Iterable[Chart], settings: Construction, seed: int) -> None:
        self._stock, self._settings, self._random = Stock(charts), settings, Random(seed)
        self._content, self._source = Balance(self._random), Balance(self._random)
        self._categories: Counter[Category] = Counter()
        self._asked: Counter[str] = Counter()
        self._answered: Counter[tuple[str, str]] = Counter()
        self._invented = 0

    def write(self, chart: Chart) -> Conversation | None:
        """In the rarest category so far that the notes can carry."""
        for category in sorted(self._settings.categories, key=lambda each: self._categories[each]):
            chains = (self._walk(chart, steps) for steps in TEMPLATES[category] for _ in range(_OPENINGS))
            if len(chain := max(chains, key=_worth)) >= self._settings.least_turns:
                self._categories[category] += 1
                turns = self._turns(chain, chart)
                return Conversation(
                    subject_id=chart.subject_id,
                    notes=chart.notes,
                    category=category,
                    origin="rule-generated",
                    turns=turns,
                )
        return None

    def _walk(self, chart: Chart, steps: tuple[Step, ...]) -> list[_Planned]:
        opening, *rest = steps
        assert isinstance(opening, Pick)
        walk = Walk(chart, opening, note=self._random.randint(1, max(1, len(chart.notes) - 1)))
        chain: list[_Planned] = []
        for step in [opening, *islice(cycle(rest), _ROUNDS * len(rest))]:
            asks = list(walk.asks(step))
            usable = (self._plan(ask, chain, chart) for ask in self._random.sample(asks, len(asks)))
            if planned := next(filter(None, usable), None):
                walk.take(planned.ask)
                chain.append(planned)
            if not chain or len(chain) == content_turns(len(chart.notes))[-1]:
                break
        return chain

    def _plan(self, ask: Ask, chain: list[_Planned], chart: Chart) -> _Planned | None:
        right = right_option(ask)
        # An answer that is right more often than chance can be guessed, whatever stands beside it.
        too_common = self._answered[_slot(ask), right.key] > CHANCE * self._asked[_slot(ask)] + 1
        if too_common or any(ask.key == each.ask.key or ask.standalone == each.ask.standalone for each in chain):
            return None
        # So can a section that is right more often than the other questions can offer it as wrong.
        if self._source.owed(ask.evidence[0].section) > _OWED + _OWED_PER_TURN * self._asked.total():
            return None
        if isinstance(ask.step, Next) and sum(isinstance(each.ask.step, Next) for each in chain) >= _MOST_NEXT:
            return None
        if any(evidence_faults(right.text, ask.evidence, chart)) or len(irrelevant(ask.evidence, chart)) < WRONG:
            return None
        earlier = [each.ask.values[0] for each in chain if each.ask.attribute == NAME]
        wrong = candidates(ask, chart, self._stock, earlier, self._random)
        # If only the answer stood in the notes, a later question would not need the history.
        needs_history = not chain or any(each.plan not in INVENTED for each, _ in wrong)
        return _Planned(ask, wrong) if len(wrong) >= WRONG and needs_history else None

    def _turns(self, chain: list[_Planned], chart: Chart) -> tuple[Turn, ...]:
        turns, mistaken = [], dict[Type, tuple[str, ...]]()
        for index, (ask, wrong) in enumerate(chain, 1):
            right, earlier = right_option(ask), mistaken.get(ask.step.about, ())
            sets = plan_sets(ask, wrong, earlier, self._recombined(), self._content, self._random)
            content = self._content.question(ask.question, ask.question, _slot(ask), right, sets)
            source = source_question(ask.evidence, ask.question, chart, self._source, self._random)
            turns.append(
                Turn(index=index, content=content, source=source, standalone=ask.standalone, evidence=ask.evidence)
            )
            self._asked[_slot(ask)] += 1
            self._stock.answers[ask.step].append(ask.values[0])
            self._invented += sum(plan in INVENTED for plan in content.plans)
            self._answered[_slot(ask), right.key] += 1
            if ask.attribute == NAME:
                mistaken[ask.subject.type] = tuple(each for each in content.options if each != content.answer)
        return tuple(turns)

    def _recombined(self) -> float:
        """Some questions have few facts of the patient's to offer, so the others make up for them."""
        planned = self._settings.recombined
        return planned**0.2 if self._invented > (1 - planned) * WRONG * self._asked.total() else planned


def _slot(ask: Ask) -> str:
    return f"{ask.subject.type} {ask.attribute} {len(ask.values)}"


def _worth(chain: list[_Planned]) -> tuple[bool, int]:
    """A long chain of varied questions, which spans admissions if it can."""
    spans = any(isinstance(each.ask.step, Later) or len(each.ask.evidence) > 1 for each in chain)
    return spans and len(chain) > 3, len(chain) + len({each.ask.step for each in chain})
