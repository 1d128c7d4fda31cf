"""Reading a corpus's layout from its files' names, as a kernel's `files` and `compose`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any
from unicodedata import normalize

from studyline.sources.eeg.files import extension
from studyline.studies.neurodoc.method.drafting.rosters import KeyColumn

_DATE = r"(?:19|20)\d\d[-._]?[01]\d[-._]?[0-3]\d(?:[-_.T ]\d\d(?:[-._:]?\d\d){1,2})?"
_TOKEN = re.compile(rf"(?P<date>{_DATE})|(?P<number>\d+)|(?P<word>[^\W\d_]+)|(?P<mark>.)", re.DOTALL)
_INTRODUCED_BY = {
    "subject": ("subject", "subj", "sub", "participant", "patient", "s", "p", "pp", "vp", "id"),
    "session": ("session", "sess", "ses", "visit", "day"),
    "run": ("run", "r", "block"),
}
_KIND_OF_PERSON = re.compile(
    "h|hc|nc|cn|td|healthy.*|norm(al)?s?|patients?|ad|adhd|asd|ftd|mci|mdd|pd|sz|sch|schiz.*|epilep.*", re.IGNORECASE
)
_MOST_CONDITIONS, _LONGEST_ID = 8, 3


@dataclass
class _Slot:
    """One stretch of the names, as each file spells it."""

    kind: str
    values: Sequence[str]
    fact: str = ""

    @property
    def counts(self) -> Counter[str]:
        return Counter(value.casefold() for value in self.values)

    def mirrors(self, other: "_Slot") -> bool:
        return len(set(zip(self.values, other.values, strict=True))) == len(self.counts) == len(other.counts)


def layout_of(names: Sequence[str], columns: Sequence[KeyColumn] = ()) -> dict[str, Any]:
    """A pattern for each depth of folders. `columns` may tell which part of the names is the subject."""
    names = [normalize("NFC", name) for name in names]
    depths = sorted({name.count("/") for name in names})
    found = [_pattern([name for name in names if name.count("/") == depth], columns) for depth in depths]
    composed = [{"compose": {"subject": template}} for _, template in found if template]
    return {"files": [pattern for pattern, _ in found]} | next(iter(composed), {})


def _pattern(names: list[str], columns: Sequence[KeyColumn]) -> tuple[str, str]:
    """And how to compose the subject, if it is in several parts."""
    endings = [extension(Path(name)) for name in names]
    stems = [name[: len(name) - len(ending)].split("/") for name, ending in zip(names, endings, strict=True)]
    *folders, files = zip(*stems, strict=True)
    slots = [slot for level in folders for slot in [*_joined(_slots(level, apart=True)), _Slot("mark", ["/"])]]
    slots += _joined(_slots(files, apart=False))
    _name_by_words(slots)
    _join_listed_subject(slots, columns)
    _name_by_crossing([slot for slot in slots if len(slot.counts) > 1 and slot.kind != "date"], slots)
    template = _number_within_groups(slots)
    pieces = [
        f"{{{slot.fact}}}" if slot.fact else "*" if len(slot.counts) > 1 else re.sub("[{}*]", "*", slot.values[0])
        for slot in slots
    ]
    ending = endings[0] if len(set(endings)) == 1 else ".*"
    return re.sub(r"\*([-_. ]*\*)+", "*", "".join(pieces) + ending), template


def _slots(names: Sequence[str], *, apart: bool) -> list[_Slot]:
    """Words with spaces between them, such as a person's name, are one slot if something else sets them `apart`."""
    for separator in () if any(re.search(_DATE, name) for name in names) else (" - ", "_"):
        if all(separator in name.strip(separator) for name in names):
            heads, marks, tails = zip(*(name.partition(separator) for name in names), strict=True)
            return [*_slots(heads, apart=True), _Slot("mark", marks), *_slots(tails, apart=True)]
    phrases = any(" " in name for name in names) and not any(re.search(r"\d", name) for name in names)
    if apart and phrases and len({name.partition(" ")[0] for name in names}) > 1:
        return [_Slot("word", names)]
    return _aligned(names)


def _aligned(names: Sequence[str]) -> list[_Slot]:
    """Names are aligned for as long as they are built alike. The rest of them is one slot."""
    tokens = [list(_TOKEN.finditer(name)) for name in names]

    def alike(column: tuple[re.Match[str], ...]) -> bool:
        return len({each[0] if each.lastgroup == "mark" else each.lastgroup for each in column}) == 1

    columns = list(takewhile(alike, zip(*tokens, strict=False)))
    whole = all(len(each) == len(columns) for each in tokens)
    while not whole and columns and columns[-1][0].lastgroup != "mark":
        columns.pop()
    slots = [_Slot(str(column[0].lastgroup), [each[0] for each in column]) for column in columns]
    rest = ["".join(token[0] for token in each[len(columns) :]) for each in tokens]
    return slots if whole else [*slots, _Slot("rest" if all(rest) else "date", rest)]


def _joined(slots: list[_Slot]) -> list[_Slot]:
    """The letters and digits after `sub-` are one name."""
    joined, introducers = list[_Slot](), {word for words in _INTRODUCED_BY.values() for word in words if len(word) > 2}
    for slot in slots:
        introduced = len(joined) > 2 and joined[-3].values[0].casefold() in introducers and joined[-2].kind == "mark"
        if introduced and joined[-1].kind == "word" and slot.kind in ("word", "number"):
            joined[-1].values = [first + second for first, second in zip(joined[-1].values, slot.values, strict=True)]
        else:
            joined.append(slot)
    return joined


def _name_by_words(slots: list[_Slot]) -> None:
    """A letter introduces a number only, as in S003. A word also introduces a name, as in sub-ab."""
    unused, word = dict(_INTRODUCED_BY), ""
    for slot in slots:
        if slot.kind == "number" or (len(word) > 2 and slot.kind in ("word", "rest") and len(slot.counts) > 1):
            slot.fact = next((fact for fact, words in unused.items() if word in words), "")
            unused.pop(slot.fact, None)
        if slot.kind != "mark" or slot.values[0] == "/":
            word = slot.values[0].casefold() if slot.kind == "word" and len(slot.counts) == 1 else ""


def _join_listed_subject(slots: list[_Slot], columns: Sequence[KeyColumn]) -> None:
    """The stretch that a table lists becomes the subject: the one with the most values, such as PD01 rather than 01."""
    most, best = max([1, *(len(slot.counts) - 1 for slot in slots if slot.fact == "subject")]), None
    for first in range(len(slots)):
        for last in range(first + 1, min(first + _LONGEST_ID, len(slots)) + 1):
            if any(slot.values[0] == "/" or slot.fact not in ("", "subject") for slot in slots[first:last]):
                break
            values = list(map("".join, zip(*(slot.values for slot in slots[first:last]), strict=True)))
            count = len(set(values))
            if count > most and any(each.names_most(values) and 2 * count > len(each.keys) for each in columns):
                most, best = count, (first, last, values)
    if best:
        for slot in slots:
            slot.fact = slot.fact.replace("subject", "")
        slots[best[0] : best[1]] = [_Slot("word", best[2], "subject")]


def _name_by_crossing(varying: list[_Slot], slots: list[_Slot]) -> None:
    """A few values that recur are conditions. What is crossed with one, and has more values, is likely the subject."""
    named, free = [slot for slot in varying if slot.fact], list[_Slot]()
    for slot in varying:
        if min(slot.counts.values()) > 1 and not any(slot.mirrors(other) for other in named + free):
            free.append(slot)
    if not any(slot.fact == "subject" for slot in slots):
        numbers = [slot for slot in varying if slot.kind == "number" and not slot.fact]
        sizes = sorted(len(slot.counts) for slot in free)
        if numbers and any(map(_holds_groups, free)):
            max(numbers, key=lambda slot: len(slot.counts)).fact = "subject"
        elif len(free) > 1 and sizes[-1] > sizes[-2]:
            max(free, key=lambda slot: len(slot.counts)).fact = "subject"
    if len(free) > 2 and free[-1].kind == "number" and not any(slot.fact == "run" for slot in slots):
        free[-1].fact = free[-1].fact or "run"
    if groups := [slot for slot in free if not slot.fact and _holds_groups(slot)]:
        groups[0].fact = "group"
    conditions = (slot for slot in free if not slot.fact and len(slot.counts) <= _MOST_CONDITIONS)
    for number, slot in enumerate(conditions, start=1):
        slot.fact = "condition" + f"_{number}" * (number > 1)


def _number_within_groups(slots: list[_Slot]) -> str:
    """Patient 1 and healthy person 1 are two people. Under other conditions, one number is taken for one person."""
    subject = next((slot for slot in slots if slot.fact == "subject"), None)
    group = next((slot for slot in slots if slot.fact == "group"), None)
    if not (subject and group) or len(set(zip(subject.values, group.values, strict=True))) == len(subject.counts):
        return ""
    subject.fact = "number"
    return "{group}-{number}"


def _holds_groups(slot: _Slot) -> bool:
    return any(map(_KIND_OF_PERSON.fullmatch, slot.counts))
