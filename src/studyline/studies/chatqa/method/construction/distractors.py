"""Planning a content question's wrong options: the patient's own facts recombined, or plausible absent ones."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, permutations
from random import Random

from studyline.studies.chatqa.data.conversations import LETTERS
from studyline.studies.chatqa.data.lexicon import ANTIBIOTICS, SPELLINGS, STRENGTHS
from studyline.studies.chatqa.data.wording import holds, keywords, plain, tidy
from studyline.studies.chatqa.method.construction.balance import RIGHT, Balance, Option
from studyline.studies.chatqa.method.construction.templates import Step
from studyline.studies.chatqa.method.construction.walking import NAME, Ask
from studyline.studies.chatqa.method.structuring.passages import is_clinical
from studyline.studies.chatqa.method.structuring.schema import Chart, Entity

WRONG = len(LETTERS) - 1
INVENTED = ("minimal_pair", "absent")
"""The plans whose options are not in the notes."""
_SETS, _DRAWS = 16, 40
_OWN_SCALE = ("value", "strength")  # plausible only for the same test or drug
_KNOWN = {kind: [concept[0] for concept in concepts] for kind, concepts in SPELLINGS.items()}
_KNOWN |= {"instruction": _KNOWN["frequency"], "Microbiology_Antibiotics": list(ANTIBIOTICS)}
_ACRONYM = re.compile(r"(?i)\b(?:alt|ast|bnp|bun|csf|ct|eeg|ercp|inr|mcv|mri|pet|ptt|tsh)\b")
# Each pair can be true of one prescription or problem, so neither is a safe distractor for the other.
_COMPATIBLE = [
    {"daily", "at_bedtime"},
    {"twice_a_day", "every_12_hours"},
    {"three_times_a_day", "every_8_hours"},
    {"four_times_a_day", "every_6_hours"},
    {"resolved", "improved", "well_controlled"},
    {"remained_stable", "unchanged", "persisted", "well_controlled"},
    {"worsened", "persisted", "recurred"},
]
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen".split()  # noqa: SIM905
_UNITS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}


class Stock:
    """What other patients' notes say, from which absent options are drawn."""

    def __init__(self, charts: Iterable[Chart]) -> None:
        self.answers: dict[Step, list[str]] = defaultdict(list)
        """Those given so far. A question's usual answers are its most plausible wrong ones."""
        counts: dict[tuple[object, ...], Counter[str]] = defaultdict(Counter)
        for entity in (entity for chart in charts for entity in chart.entities):
            if entity.type in ("Diagnosis", "Procedure") and not is_clinical(entity.name):
                continue  # a misread item would spread to other patients
            for attribute, value in (entity.attributes | {NAME: entity.name}).items():
                counts[_shelf(entity, attribute)][value] += 1
        self._shelves = {
            shelf: (list(own), list(accumulate(count**0.7 for count in own.values()))) for shelf, own in counts.items()
        }

    def draw(self, ask: Ask, random: Random) -> list[str]:
        values, weights = self._shelves.get(_shelf(ask.subject, ask.attribute), ([], []))
        drawn = random.choices(values, cum_weights=weights, k=_DRAWS) if values else []
        if len(set(map(plain, drawn))) <= len(LETTERS) + 1:  # a small corpus
            kind = ask.subject.type if ask.attribute == NAME else ask.attribute
            known = _KNOWN.get(kind, [])
            drawn += random.sample(known, min(len(known), 2 * len(LETTERS)))
        if ask.attribute not in _OWN_SCALE and (usual := self.answers[ask.step]):
            drawn += random.choices(usual, k=_DRAWS // 2)
        return drawn


def _shelf(entity: Entity, attribute: str) -> tuple[object, ...]:
    if attribute in _OWN_SCALE:
        return entity.type, attribute, entity.concept.split()[0]
    return entity.type, attribute, attribute == NAME and entity.listed


def option(ask: Ask, values: Sequence[str], plan: str) -> Option:
    text = ", then ".join(map(tidy, values))
    shown = _in_one_case(text) if ask.attribute == NAME else text
    return Option(shown, plan, f"{ask.step.question}{plain(text)}")


def _in_one_case(name: str) -> str:
    """Capitals would tell which section, or which patient, an option came from."""
    if name.isupper() and re.search(r"\w{6}", name):
        name = name.lower()
    name = re.sub(r"\b[A-Z][a-z]{2,}\b", lambda word: word[0].lower(), name)
    name = _ACRONYM.sub(lambda word: word[0].upper(), name)
    return name[0].upper() + name[1:]


def right_option(ask: Ask) -> Option:
    return option(ask, ask.values, RIGHT)


def candidates(
    ask: Ask, chart: Chart, stock: Stock, earlier: Sequence[str], random: Random
) -> list[tuple[Option, str]]:
    """Wrong options, each with the referent for which it would be right. No two say the same."""
    found: list[tuple[str, str, str]] = [*random.sample(ask.near, len(ask.near))]
    own = {plain(text) for text, _, _ in found}
    invented = [(text, "minimal_pair", "") for text in _altered(ask, random)]
    invented += [(text, "absent", "") for text in stock.draw(ask, random)]
    random.shuffle(invented)
    plans: dict[str, str] = {}
    for text, plan, _ in invented:  # most draws repeat an earlier one
        plans.setdefault(text, plan)
    found += [
        (text, plan, "") for text, plan in plans.items() if plain(text) not in own and _is_absent(text, ask, chart)
    ]
    taken, kept = [*ask.values, *(earlier if ask.attribute == NAME else ())], []
    for text, plan, referent in found:
        if ask.attribute == "strength" and _unit(text) != _unit(ask.values[0]):
            continue
        if plain(text) not in ask.also_right and not any(_alike(text, other, ask.attribute) for other in taken):
            taken.append(text)
            kept.append((option(ask, [text], plan), referent))
    return kept


def _unit(strength: str) -> str:
    return re.sub(r"[^a-z/-]|s$", "", strength.casefold())


def _is_absent(text: str, ask: Ask, chart: Chart) -> bool:
    if ask.attribute == NAME:
        shared = keywords(text) & chart.vocabulary
        nearby = keywords(text) & keywords(chart.sections[ask.subject.place])
        return bool(keywords(text)) and not nearby and 2 * len(shared) <= len(keywords(text)) - 1 + (not shared)
    return not any(holds(body, text) for (note, _), body in chart.sections.items() if note == ask.subject.note)


@lru_cache(maxsize=65536)
def _alike(one: str, other: str, attribute: str) -> bool:
    if attribute == NAME:
        shared = keywords(one) & keywords(other)
        return 2 * len(shared) >= min(len(keywords(one)), len(keywords(other)))
    if attribute in ("duration", "interval"):
        (low, high), (other_low, other_high) = _days(one), _days(other)
        return low <= other_high * 1.1 and other_low <= high * 1.1
    pair = {plain(one).strip(), plain(other).strip()}
    return len(pair) == 1 or any(pair <= group for group in _COMPATIBLE)


def _days(period: str) -> tuple[float, float]:
    words = plain(period).split()
    numbers = [
        int(w) if w.isdecimal() else _NUMBER_WORDS.index(w) + 1 for w in words if w.isdecimal() or w in _NUMBER_WORDS
    ]
    unit = next((days for name, days in _UNITS.items() if name in period.lower()), 1)
    return min(numbers, default=0) * unit, max(numbers, default=0) * unit


def _altered(ask: Ask, random: Random) -> Iterator[str]:
    """The answer with its number changed. It lies anywhere on the ladder, so being in the middle says nothing."""
    value = ask.values[0]
    if ask.attribute == NAME:
        sides = {"left": "right", "right": "left"}
        if (other := re.sub(r"(?i)\b(left|right)\b", lambda side: sides[side[0].lower()], value)) != value:
            yield other
        return
    if ask.attribute not in ("strength", "value", "disp") or not re.fullmatch(r"[\d./]+ ?[a-zA-Z]*", value):
        return
    lowest = random.randint(-WRONG - 1, 0)
    for rung in filter(None, range(lowest, lowest + WRONG + 2)):
        moved = re.sub(r"\d+(?:\.(\d+))?", partial(_moved, rung=rung, attribute=ask.attribute), value)
        if not re.match(r"0(?![.\d])", moved):
            yield moved


def _moved(number: re.Match[str], rung: int, attribute: str) -> str:
    if attribute == "strength":
        place = bisect_left(STRENGTHS, float(number[0])) + rung
        return f"{STRENGTHS[min(max(place, 0), len(STRENGTHS) - 1)]:g}"
    return f"{float(number[0]) * (1.06 if attribute == 'value' else 1.4) ** rung:.{len(number[1] or '')}f}"


def plan_sets(
    ask: Ask,
    wrong: list[tuple[Option, str]],
    mistaken: Sequence[str],
    recombined: float,
    balance: Balance,
    random: Random,
) -> list[list[Option]]:
    """Several ways to fill the four places. `mistaken` are the wrong options of the question that gave the referent."""
    if len(ask.values) == 2:
        return [_changes(ask, random.sample(wrong, 2), random) for _ in range(_SETS)]
    errors = set(map(plain, mistaken))
    options = [each._replace(plan="earlier_error") if plain(referent) in errors else each for each, referent in wrong]
    weights = {
        each: (1 + max(balance.owed(each.key), 0)) * (1 + 3 * (each.plan == "earlier_error")) for each in options
    }
    sets = []
    for _ in range(_SETS):
        ranked = sorted(options, key=lambda each: random.expovariate(weights[each]))
        own, invented = ([each for each in ranked if (each.plan in INVENTED) == kind] for kind in (False, True))
        planned = max(sum(random.random() < recombined for _ in range(WRONG)), WRONG - len(invented))
        sets.append([*own[:planned], *invented][:WRONG])
    return sets


def _changes(ask: Ask, others: list[tuple[Option, str]], random: Random) -> list[Option]:
    """Any pairs of four values, of which the answer is as likely a one as any."""
    plans = dict.fromkeys(ask.values, "other_admission") | {each.text: each.plan for each, _ in others}
    pairs = random.sample([pair for pair in permutations(plans, 2) if pair != ask.values], WRONG)
    return [option(ask, pair, max((plans[each] for each in pair), key=INVENTED.__contains__)) for pair in pairs]
