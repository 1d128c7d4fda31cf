"""Drugs and their attributes, in a list item or a sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from studyline.studies.chatqa.data.wording import Term, plain, terms

NUMBER = r"(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten|twelve|fourteen)"
PERIOD = rf"{NUMBER}(?:(?: to |-| or ){NUMBER})? (?:more )?(?:hour|day|week|month|year)s?"
_STRENGTH = re.compile(r"(?i)(?<![\w./,-])\d[\d.,/-]{0,12} ?(?:mg|mcg|g|grams?|meq|units?)\b(?!/)")
_PATTERNS = {
    "strength": _STRENGTH,
    "dosage": re.compile(rf"(?i)(?<![\w./*-]){NUMBER}(?: \(\d\))? (?:tablet|tab|capsule|puff|spray|drop)s?\b"),
    "duration": re.compile(rf"(?i)(?:(?<=for )|(?<=duration: )){PERIOD}"),
}
_COUNTED = re.compile(r"(?i)Sig:|(?:\d|_|two|three|four|half)\)? (?:tab|cap|puff|pill)")
_ONE = re.compile(r"(?i)(?<![\w./-])(?<!to )(?:1|one(?: \(1\))?) (?!to |or )[a-z]")
_STOPPED = re.compile(r"(?i)\b(?:held|hold(?! (?:for|if)\b)|stop(?:ped)?|discontinued?)\b")
_PRESCRIPTION = {"disp": r"Disp ?[#:]+\*(\d+)", "refills": r"Refills: ?\*(\d+)"}
_BY_LEXICON = {"frequency": "instruction", "route": "route", "form": "form"}
_ITEM_NAME = re.compile(r"(?:HELD- ?)?((?:[A-Za-z][A-Za-z-]* ){1,3})(?:\([^)]{0,40}\) |- )?(?=\d)")
_NOT_A_DRUG = re.compile(
    r"(?i)\b(?:the|she|he|his|her|and|or|then|to|of|on|at|is|was|are|for|with|take[sn]?|continue|includes?|also|"
    r"increased?|decreased?|resume|dose|tapering|start|plus|a|an|one|two)\b"
)


class Drug(NamedTuple):
    name: str
    start: int
    end: int
    attributes: dict[str, str]
    stopped: bool


def drugs(passage: str, *, is_item: bool) -> Iterator[Drug]:
    """A drug that the lexicon lacks is found only where it opens a list's item, before its strength."""
    passage, _, prescription = passage.partition("RX *")
    found = list(terms(passage))
    spans = [(term.start, term.end) for term in found if term.kind == "Medication"]
    if is_item:
        for clause in re.finditer(r"(?:^|, (?:and )?|; )(?=[A-Za-z])", passage):
            named = _ITEM_NAME.match(passage, clause.end())
            if named and _is_name(named[1]) and _STRENGTH.match(passage, named.end()):
                others = [span for span in spans if not named.start() <= span[0] < named.end()]
                spans = sorted([*others, (named.start(1), named.end(1) - 1)])
    for (start, end), following in zip(spans, [*(start for start, _ in spans[1:]), len(passage)], strict=False):
        # What follows a comma may be about another drug, which no rule has recognised.
        stop = re.search(r"[,;] (?!\d|then|currently|which)| and (?!then)|\. +[A-Z][a-z]", passage[end:following])
        limit = end + stop.start() if stop and "Sig:" not in passage else following
        attributes = _attributes(passage[end:limit], [term for term in found if end <= term.start < limit], passage)
        for name, pattern in _PRESCRIPTION.items():
            if len(spans) == 1 and (match := re.search(pattern, passage + prescription)):
                attributes[name] = match[1]
        around = passage[max(0, start - 20) : limit]
        stopped = passage.startswith("HELD") or bool(_STOPPED.search(around))
        yield Drug(passage[start:end], start, end, attributes, stopped)


def _is_name(words: str) -> bool:
    return not _NOT_A_DRUG.search(words) and next(terms(words)).kind not in _BY_LEXICON


def _attributes(text: str, own: list[Term], passage: str) -> dict[str, str]:
    """Only those with a single value: a taper has no one strength."""
    values = {name: pattern.findall(text) for name, pattern in _PATTERNS.items()}
    if _COUNTED.search(text) and not _ONE.search(text):  # the strength of two tablets would pass for the dose
        del values["strength"]
    for kind, name in _BY_LEXICON.items():
        values[name] = [_with_last_dot(passage, term) for term in own if term.kind == kind]
    return {name: found[0] for name, found in values.items() if len(set(map(plain, found))) == 1}


def _with_last_dot(passage: str, term: Term) -> str:
    written = passage[term.start : term.end]
    return written + "." * ("." in written and passage[term.end : term.end + 1] == ".")
