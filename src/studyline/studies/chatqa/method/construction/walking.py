"""Walking a template through a chart: each step's question, answer and evidence, and what could pass for the answer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from studyline.studies.chatqa.data.conversations import Evidence
from studyline.studies.chatqa.data.wording import holds, keywords, plain
from studyline.studies.chatqa.method.construction.cues import magnitude
from studyline.studies.chatqa.method.construction.templates import (
    REFERENTS,
    Change,
    Detail,
    Follow,
    Later,
    Next,
    Pick,
    Step,
)
from studyline.studies.chatqa.method.structuring.passages import items, sentences
from studyline.studies.chatqa.method.structuring.schema import Chart, Entity, Time, Type

NAME = "name"
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_ORDER: tuple[Time, ...] = ("history", "admission", "unstated", "stay", "discharge")


class Near(NamedTuple):
    """A fact of this patient's that is wrong as this answer."""

    text: str
    plan: str
    referent: str = ""
    """The entity for which it would be right."""


@dataclass(frozen=True)
class Ask:
    step: Step
    question: str
    standalone: str
    subject: Entity
    """The entity whose name or attribute is the answer."""
    attribute: str
    values: tuple[str, ...]
    """The answer or, of a change, its two parts."""
    evidence: tuple[Evidence, ...]
    near: list[Near]
    also_right: frozenset[str] = frozenset()
    """Plain values that may not be offered as wrong."""

    @property
    def key(self) -> tuple[object, ...]:
        """The same for two questions with one answer."""
        when = () if self.attribute == NAME else (self.attribute, len(self.values))
        return self.subject.type, self.subject.concept.split()[0], *when


@dataclass
class Walk:
    """The state of one conversation."""

    chart: Chart
    opening: Pick
    focus: dict[Type, Entity] = field(default_factory=dict)
    note: int = 1

    def asks(self, step: Step) -> Iterator[Ask]:
        """Every way to ask a step, given the answers so far."""
        if isinstance(step, Pick):
            yield from self._picks(step, self.note)
        elif (it := self.focus.get(step.about)) is None or it.note != self.note:
            return
        elif isinstance(step, Later):
            yield from self._picks(step, self.note + 1)
        elif isinstance(step, Detail):
            yield from self._details(step, it)
        elif isinstance(step, Change):
            yield from self._changes(step, it)
        elif isinstance(step, Follow):
            yield from self._related(step, it)
        elif isinstance(step, Next):
            yield from self._next(step, it)

    def take(self, ask: Ask) -> None:
        if ask.attribute == NAME:
            self.focus[ask.subject.type], self.note = ask.subject, ask.subject.note

    def _picks(self, step: Step, note: int) -> Iterator[Ask]:
        rule, alike = self.opening, self.chart.of_type(self.opening.about)
        timely = [each for each in alike if each.note == note and (not rule.times or each.time in rule.times)]
        fitting = [each for each in timely if each.assertion == rule.assertion and each.listed >= rule.listed]
        fitting = [each for each in fitting if rule.having is None or rule.having in each.attributes]
        if not fitting:
            return
        # A list speaks for itself. Prose may say the same anywhere in the note, in words that no rule knows.
        places = [each.place for each in fitting] if rule.listed else [p for p in self.chart.sections if p[0] == note]
        near = [
            Near(each.name, "other_referent" if each.note == note else "other_admission")
            for each in _apart(alike, (self.chart.sections[place] for place in places))
        ]
        if rule.assertion == "present" and not rule.listed:
            affirmed = {each.concept for each in alike if each.note == note and each.assertion != "absent"}
            denied = [each for each in timely if each.concept not in affirmed]
            near += [Near(each.name, "negated") for each in denied if each.type == "Symptom"]
        for each in fitting:
            yield self._ask(step, each, each, NAME, [each.name], near)

    def _details(self, step: Detail, it: Entity) -> Iterator[Ask]:
        valued = [each for each in self.chart.of_type(it.type) if step.attribute in each.attributes]
        own = [each for each in valued if _same(each, it) and each.note == it.note]
        if "{when}" in step.question and own:
            time = next((each.time for each in own if each.time == it.time), own[-1].time)
            own = [each for each in own if each.time == time or time == "unstated"]
        right = frozenset(plain(each.attributes[step.attribute]) for each in own)
        if not own or (len(right) > 1 and step.attribute != "value"):
            return
        near = self._other_values(own[0], step.attribute)
        subject = it if it in own else own[0]
        quotes = [subject.name, subject.attributes[step.attribute]]
        yield self._ask(step, subject, subject, step.attribute, quotes, near, right, named=it)

    def _changes(self, step: Change, it: Entity) -> Iterator[Ask]:
        valued = [each for each in self.chart.of_type(it.type) if _same(each, it) and step.attribute in each.attributes]
        by_time = "{when}" in step.question
        for other in valued if it in valued else ():
            later = (other.note, _ORDER.index(other.time)) > (it.note, _ORDER.index(it.time))
            if (
                not later
                or (other.note == it.note and not by_time)
                or (by_time and "unstated" in (it.time, other.time))
            ):
                continue
            ends = it, other
            rivals = [e for e in valued if any(e.note == x.note and (e.time == x.time or not by_time) for x in ends)]
            values = tuple(each.attributes[step.attribute] for each in ends)
            right = frozenset(plain(each.attributes[step.attribute]) for each in rivals)
            if plain(values[0]) == plain(values[1]) or (by_time and len(right) > 2):
                continue
            if not by_time and any(
                plain(values[e.note == it.note]) == plain(e.attributes[step.attribute]) for e in rivals
            ):
                continue
            words = {"later": self._when(other) if by_time else self._where(other.note)}
            evidence = tuple(_evidence(each, [each.name, value]) for each, value in zip(ends, values, strict=True))
            near = self._other_values(it, step.attribute)
            yield Ask(step, *self._worded(step, it, it, words), it, step.attribute, values, evidence, near, right)

    def _other_values(self, it: Entity, attribute: str) -> list[Near]:
        return [
            Near(each.attributes[attribute], "other_admission" if _same(each, it) else "other_referent", each.name)
            for each in self.chart.of_type(it.type)
            if attribute in each.attributes and (_same(each, it) or attribute != "value" or _on_one_scale(each, it))
        ]

    def _related(self, step: Follow, it: Entity) -> Iterator[Ask]:
        pairs = [(head, tail) for head, name, tail in self.chart.links if name == step.relation]
        if step.relation not in ("causes", "switched_to"):  # the types fix the direction
            pairs += [(tail, head) for head, tail in pairs]
        elif it.type == "Symptom":
            pairs = [(tail, head) for head, tail in pairs]
        pairs = [(one, other) for one, other in pairs if (one.type, other.type) == (it.type, step.to)]
        own = [(one, other) for one, other in pairs if _same(one, it) and one.note == it.note]
        right = [(one, other) for one, other in own if other.attributes.get("result") == step.result]
        if not right:
            return
        bodies = [body for (note, _), body in self.chart.sections.items() if note == it.note]
        beside = [part for body in bodies for part in _paragraphs(body) if holds(part, right[0][0].name)]
        referents = {other.concept: one.name for one, other in pairs}
        near = [
            Near(
                each.name,
                "other_referent" if each.note == it.note else "other_admission",
                referents.get(each.concept, ""),
            )
            for each in _apart(self.chart.of_type(step.to), beside)
        ]
        concepts = frozenset(other.concept for _, other in right)
        near += [Near(other.name, "negated") for _, other in own if other.attributes.get("result") == "S"]
        for one, other in right:
            yield self._ask(step, it, other, NAME, [one.name, other.name], near, concepts)

    def _next(self, step: Next, it: Entity) -> Iterator[Ask]:
        listed = [each for each in self.chart.of_type(it.type) if each.place == it.place]
        # "First after" must hold wherever the reader looks, so only for entities that the note names once.
        rivals = [each for each in self.chart.of_type(it.type) if each.note == it.note and each.time == it.time]
        if sum(_same(each, it) for each in rivals) > 1 and not all(each.listed for each in listed):
            return
        if sum(_same(each, it) for each in listed) > 1 or it is listed[-1]:
            return
        following = listed[listed.index(it) + 1]
        if following.assertion != it.assertion:
            return
        before = {after.concept: one.name for one, after in pairwise(listed)}
        near = [Near(each.name, "other_referent", before.get(each.concept, "")) for each in listed if each is not it]
        near += [
            Near(each.name, "other_admission")
            for each in _apart(self.chart.of_type(it.type), [self.chart.sections[it.place]])
            if each.note != it.note
        ]
        yield self._ask(step, it, following, NAME, [it.name, following.name], near)

    def _ask(
        self,
        step: Step,
        it: Entity,
        subject: Entity,
        attribute: str,
        quotes: list[str],
        near: list[Near],
        right: frozenset[str] = frozenset(),
        named: Entity | None = None,
    ) -> Ask:
        question, standalone = self._worded(step, it, named or it, {})
        if isinstance(step, Later):
            standalone = self._worded(self.opening, it, it, {})[1]
        return Ask(
            step, question, standalone, subject, attribute, (quotes[-1],), (_evidence(subject, quotes),), near, right
        )

    def _worded(self, step: Step, it: Entity, named: Entity, words: dict[str, str]) -> tuple[str, str]:
        words |= {"when": self._when(it), "where": self._where(it.note)}
        generic = f"that {REFERENTS[step.about]}"
        return step.question.format(it=generic, **words), step.question.format(it=named.name, **words)

    def _when(self, entity: Entity) -> str:
        which = f"the {_ORDINALS[entity.note - 1]} " * (len(self.chart.notes) > 1)
        return {
            "history": f"in the past history{f' of {which}summary' * bool(which)}",
            "admission": f"on {which}admission",
            "stay": f"during {which or 'the '}stay",
            "discharge": f"at {which}discharge",
        }.get(entity.time) or self._where(entity.note)

    def _where(self, note: int) -> str:
        return f"in the {_ORDINALS[note - 1]} admission" if len(self.chart.notes) > 1 else "in this admission"


def _same(one: Entity, other: Entity) -> bool:
    """A drug is the same whatever its salt."""
    if one.type == "Medication" and not one.concept.startswith((" vitamin", " calcium", " sodium", " insulin")):
        return one.concept.split()[:1] == other.concept.split()[:1]
    return one.concept == other.concept


def _on_one_scale(one: Entity, other: Entity) -> bool:
    """Whether one test's value could pass for the other's."""
    low, high = sorted(magnitude([each.attributes["value"] for each in (one, other)], ""))
    return high <= 3 * low and ("/" in one.attributes["value"]) == ("/" in other.attributes["value"])


def _apart(entities: list[Entity], texts: Iterable[str]) -> list[Entity]:
    """Those of which the texts hold no keyword."""
    words = frozenset().union(*map(keywords, texts))
    return [each for each in entities if keywords(each.name).isdisjoint(words)]


@lru_cache(maxsize=1024)
def _paragraphs(body: str) -> tuple[str, ...]:
    """Each sentence with the next, which may go on about it by a pronoun."""
    found = sentences(body) or items(body)
    return tuple(" ".join(found[index : index + 2]) for index in range(len(found)))


def _evidence(entity: Entity, quotes: list[str]) -> Evidence:
    return Evidence(note=entity.note, section=entity.section, quotes=tuple(quotes))
