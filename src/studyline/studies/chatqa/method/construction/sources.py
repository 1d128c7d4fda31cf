"""The source question that is paired with each content question."""

from collections.abc import Collection
from random import Random

from studyline.studies.chatqa.data.conversations import Evidence, Patient, Place, Question
from studyline.studies.chatqa.data.grounding import written
from studyline.studies.chatqa.data.wording import holds, keywords
from studyline.studies.chatqa.method.construction.balance import RIGHT, Balance, Option
from studyline.studies.chatqa.method.construction.distractors import WRONG

QUESTION = "Which is the smallest set of sections that supports the previous answer?"
_NEVER_EVIDENCE = ("Preamble", "Attending", "Facility")
_SETS = 24


def irrelevant(evidence: Collection[Evidence], patient: Patient) -> list[Place]:
    """The sections that hold no part of the answer."""
    gold = {fact.place for fact in evidence}
    return [
        place
        for place, body in patient.sections.items()
        if place not in gold and place[1] not in _NEVER_EVIDENCE and keywords(body)
        if not any(_echoes(body, fact, same_note=place[0] == fact.note) for fact in evidence)
    ]


def _echoes(body: str, fact: Evidence, *, same_note: bool) -> bool:
    if all(holds(body, quote) for quote in fact.quotes):
        return True
    words = keywords(fact.quotes[-1])
    return same_note and (holds(body, fact.quotes[-1]) or 3 * len(words & keywords(body)) > 2 * len(words))


def source_question(
    evidence: Collection[Evidence], asked: str, patient: Patient, balance: Balance, random: Random
) -> Question:
    """There must be four `irrelevant` sections."""
    gold, spare = sorted({fact.place for fact in evidence}), irrelevant(evidence, patient)

    def option(places: Collection[Place]) -> Option:
        plan = _plan(set(places), set(gold))
        return Option(written(places, patient), plan, "|".join(sorted(name for _, name in places)))

    # A header tempts if it is often the right one, or is the right one of another admission.
    tempting = {
        place: 0.5 + max(balance.owed(place[1]), 0) ** 0.5 + 5 * any(place[1] == name for _, name in gold)
        for place in spare
    }
    choices = []
    for attempt in range(_SETS):
        others = sorted(spare, key=lambda place: random.expovariate(tempting[place]))[:WRONG]
        family = _mixed if attempt % 3 == 0 else _even
        choices.append([option(each) for each in family(random.sample(gold, len(gold)), others, random)])
    return balance.question(QUESTION, asked, f"{len(gold)}", option(gold), choices)


def _even(gold: list[Place], others: list[Place], random: Random) -> list[list[Place]]:
    """Sets of the right size, each with one section exchanged."""
    return [[*gold[1:], other] for other in others]


def _mixed(gold: list[Place], others: list[Place], random: Random) -> list[list[Place]]:
    """Of a, b, ab, ac and bc, the right set takes any role that it fits, so that its size does not single it out."""
    core, tail = gold[2:], gold[:2]
    while True:
        a, b, c = random.sample([*tail, *others][:3], 3)
        family = [{a}, {b}, {a, b}, {a, c}, {b, c}]
        if set(tail) in family:
            return [[*core, *each] for each in family if each != set(tail)]


def _plan(places: set[Place], gold: set[Place]) -> str:
    if places == gold:
        return RIGHT
    if places < gold or places > gold:
        return "partial" if places < gold else "right_plus_irrelevant"
    return "partial_plus_irrelevant" if places & gold else "irrelevant"
