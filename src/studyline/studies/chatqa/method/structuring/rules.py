"""Structuring by rules: lists, a lexicon, cues of negation, and the words between two entities."""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple, cast

from studyline.studies.chatqa.data.conversations import Patient
from studyline.studies.chatqa.data.wording import Term, terms
from studyline.studies.chatqa.method.structuring.medications import PERIOD, drugs
from studyline.studies.chatqa.method.structuring.passages import is_procedure, items, listed_names, sentences
from studyline.studies.chatqa.method.structuring.schema import (
    TYPES,
    Assertion,
    Chart,
    Entity,
    Relation,
    Time,
    Type,
    allowed,
)

_LISTS: dict[str, Type] = {
    "Discharge Diagnosis": "Diagnosis",
    "Admission Diagnosis": "Diagnosis",
    "Diagnosis": "Diagnosis",
    "Past Medical History": "Diagnosis",
    "Major Surgical or Invasive Procedure": "Procedure",
    "Past Surgical History": "Procedure",
    "Allergies": "Allergy",
    "Discharge Medications": "Medication",
    "Medications on Admission": "Medication",
    "Medications": "Medication",
}
_TIMES: dict[Time, tuple[str, ...]] = {
    "history": ("Past Medical History", "Past Surgical History", "Allergies"),
    "admission": ("Chief Complaint", "History of Present Illness", "Admission Diagnosis", "Medications on Admission"),
    "stay": ("Brief Hospital Course", "Major Surgical or Invasive Procedure", "Pertinent Results", "Complications"),
    "discharge": (
        *("Discharge Diagnosis", "Discharge Medications", "Discharge Disposition", "Discharge Condition"),
        *("Discharge Instructions", "Followup Instructions", "Diet", "Activity"),
    ),
}
_NOT_THE_PATIENT = ("Family History", "Social History", "Preamble", "Attending")
_LONGEST_PASSAGE = 2000
_IN_DOUBT = {"assertion": "possible", "attributes": {}}

_CUES: dict[Assertion, re.Pattern[str]] = {
    "conditional": re.compile(r"(?i)\b(?:if|should|call|return for|watch|monitor|risks?|prn|p\.r\.n|as needed)\b"),
    "absent": re.compile(r"(?i)\b(?:no|not|denie[sd]|deny|denying|without|negative for|free of|never|nor)\b"),
    "possible": re.compile(r"(?i)\b(?:possibl[ey]|probabl[ey]|suspected|rule out|concern(?:ing)? for|questionable)\b"),
}
_CLAUSE = re.compile(
    r"(?i);|\b(?:but|however|although|except|who|which|presents?|presented|reports|endorses|complain\w+|admits"
    r"|positive for)\b"
)
_NOT_NOW = re.compile(
    r"(?i)\b(?:consider|defer|declin|refus|needs|outpatient|schedul|recommend|prophyla|recently|previously"
    r"|last (?:year|month)|years ago|husband|wife|mother|father|sister|brother)"
)
"""A sentence with one of these may tell of a plan, of the past, or of somebody else."""
_VALUE = re.compile(
    r"(?i)(?:[ :=-]|\b(?:of|was|is|level|count)\b){1,6}(\d+(?:[./]\d+|,\d{3}\b)?)(?![\d/]| ?m[ge]\w?\b(?!/))"
)
_SHOWN = re.compile(
    r"(?i)[\w ]{0,40}? (?:showed|shows|revealed|reveals|demonstrated) (?:an? )?([^,;:.]{4,70})(?:[,;.]|$)"
)
_SUSCEPTIBILITY = re.compile(r"([A-Z][A-Z/]+)-{2,} *(?:[<>=]*[\d.]+ +)?([SIR])\b(?! +[<>=\d.]* *[SIR]\b)")
_NEAR = r"[\w ./-]{0,30}"
_BETWEEN = {
    ("administered_for", False): rf"{_NEAR}\b(?:for|to treat|prn)(?: (?:his|her|the|an?|possible|presumed))*[ :]",
    ("administered_for", True): r",? (?:\w+ ){0,3}(?:treated with|managed with|started on) (?:\w+ )?",
    ("improves", True): r" (?:\w+ )?(?:improved|resolved|relieved|controlled) (?:with|on|by|after) (?:\w+ )?",
    ("worsens", True): r" (?:\w+ )?(?:worse|worsened|exacerbated) (?:with|on|by) ",
    ("causes", False): r",? (?:\w+ ){0,2}(?:complicated by|caused|causing) (?:\w+ )?",
    ("causes", True): r",? (?:\w+ ){0,3}(?:due to|secondary to|caused by|attributed to) (?:\w+ )?",
    ("reveals", False): r"[\w /-]{0,30} (?:showed|shows|revealed|reveals|demonstrated) (?:an? )?",
    ("has_test", False): rf"{_NEAR}",
    ("detected", False): rf"(?:{_NEAR} (?:grew|grown|growing|positive for)| \(final[^)]{{0,20}}\):) (?:out )?",
    ("after", False): r" (?:\w+ )?(?:after|following) (?:the |his |her )?",
    ("switched_to", False): rf"{_NEAR} (?:switched|changed|transitioned|narrowed) to (?:\w+ )?",
}
"""What stands between two entities that are related. True where the relation's tail comes first."""
_CONNECTIVES = {key: re.compile(pattern, re.IGNORECASE) for key, pattern in _BETWEEN.items()}


class _Mention(NamedTuple):
    start: int
    end: int
    entity: Entity


def structure(patient: Patient) -> Chart:
    entities: list[Entity] = []
    relations: list[Relation] = []
    for (note, section), body in patient.sections.items():
        if section in _NOT_THE_PATIENT:
            continue
        time = next((time for time, names in _TIMES.items() if section in names), "unstated")
        here = Entity(type="Finding", name=section, note=note, section=section, time=cast(Time, time))
        if (kind := _LISTS.get(section)) and kind != "Medication":
            for name in listed_names(body):
                own: Type = "Procedure" if kind == "Diagnosis" and is_procedure(name) else kind
                entities.append(_like(here, own, name, listed=True, assertion=_assertion(name)))
            continue
        for passage in items(body) if kind else sentences(re.split(r"(?i)transitional issues", body)[0]):
            if len(passage) > _LONGEST_PASSAGE:
                continue
            mentions = sorted(_mentions(passage, here, is_item=bool(kind)), key=lambda each: each.start)
            if not kind and time != "discharge" and _NOT_NOW.search(passage):
                entities += [each.entity.model_copy(update=_IN_DOUBT) for each in mentions]
            else:
                relations += _relations(passage, mentions, len(entities))
                entities += [each.entity for each in mentions]
    return Chart(
        subject_id=patient.subject_id, notes=patient.notes, entities=tuple(entities), relations=tuple(relations)
    )


def _like(here: Entity, kind: Type, name: str, **fields: object) -> Entity:
    return here.model_copy(update={"type": kind, "name": name, **fields})


def _assertion(before: str) -> Assertion:
    clause = _CLAUSE.split(before)[-1]
    return next((assertion for assertion, cue in _CUES.items() if cue.search(clause)), "present")


def _mentions(passage: str, here: Entity, *, is_item: bool) -> Iterator[_Mention]:
    tested = list(_SUSCEPTIBILITY.finditer(passage))
    for row in tested:
        yield _Mention(*row.span(1), _like(here, "Microbiology_Antibiotics", row[1], attributes={"result": row[2]}))
    named = [] if tested else list(drugs(passage, is_item=is_item))
    for drug in named:
        assertion = "stopped" if drug.stopped else "present" if is_item else _assertion(passage[: drug.start])
        fields = {"attributes": drug.attributes, "assertion": assertion, "listed": is_item}
        yield _Mention(drug.start, drug.end, _like(here, "Medication", drug.name, **fields))
    found = list(terms(passage))
    for index, term in enumerate(found):
        if term.kind in TYPES and term.kind != "Medication" and not any(d.start <= term.start < d.end for d in named):
            yield from _from_lexicon(passage, term, found[index + 1 : index + 4], here)


def _from_lexicon(passage: str, term: Term, following: list[Term], here: Entity) -> Iterator[_Mention]:
    kind, before, after = cast(Type, term.kind), passage[: term.start], passage[term.end :]
    attributes = {}
    if kind in ("Lab_Test", "Vital_Sign"):
        if here.section in _LISTS or passage[term.start : term.end] in "Tt" or not (value := _VALUE.match(after)):
            return
        attributes["value"] = value[1]
    elif kind in ("Symptom", "Diagnosis"):
        course = next((each for each in following if each.kind == "course"), None)
        if course and re.fullmatch(
            r"[:,]?(?: (?:which|has|had|have|was|is|[a-z]+ly))* ", passage[term.end : course.start]
        ):
            attributes["course"] = passage[course.start : course.end]
        lasted = re.search(rf"(?i)({PERIOD})(?: history)? of $", before[-50:]) or re.match(
            rf"(?i) for (?:the (?:past|last) |about )?({PERIOD})", after
        )
        if lasted and kind == "Symptom":
            attributes["duration"] = lasted[1]
    elif kind == "Instruction":
        if here.time != "discharge" or not re.search(r"(?i)follow|see\b|appointment", passage):
            return
        if due := re.match(rf"(?i)(?:(?! and )[^;]){{0,40}}? (?:with)?in ({PERIOD})", after):
            attributes["interval"] = due[1]
    elif kind == "Outcome" and here.section != "Discharge Disposition":
        return
    name = passage[term.start : term.end]
    yield _Mention(term.start, term.end, _like(here, kind, name, attributes=attributes, assertion=_assertion(before)))
    if kind in ("Diagnostic_Imaging_Test", "Procedure") and (shown := _SHOWN.match(after)) and "_" not in shown[1]:
        yield _Mention(term.end + shown.start(1), term.end + shown.end(1), _like(here, "Finding", shown[1].strip()))


def _relations(passage: str, mentions: list[_Mention], offset: int) -> Iterator[Relation]:
    organisms = sum(mention.entity.type == "Microbiology_Organism" for mention in mentions)
    for (left, first), (right, second) in combinations(enumerate(mentions, offset), 2):
        if organisms == 1 and allowed(first.entity, "tested_against", second.entity):
            yield Relation(head=left, name="tested_against", tail=right)
        if right - left > 2 or "absent" in (first.entity.assertion, second.entity.assertion):
            continue
        for (name, tail_first), connective in _CONNECTIVES.items():
            head, tail = (right, left) if tail_first else (left, right)
            ends = mentions[head - offset].entity, mentions[tail - offset].entity
            if allowed(ends[0], name, ends[1]) and connective.fullmatch(passage, first.end, second.start):
                yield Relation(head=head, name=name, tail=tail)
