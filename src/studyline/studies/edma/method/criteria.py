"""What a question asks of an item: by a model, or by rules about English clauses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import ValidationError

from studyline.learning.language.client import Connect
from studyline.learning.language.messages import Prompt
from studyline.learning.language.replies import json_in
from studyline.sources.documents import Record
from studyline.studies.edma.data.items import Modality
from studyline.studies.edma.settings import Planning

_CLAUSE = re.compile(r"\s(?=(?:that|whose|which|who|whom|where|when)\s)")
_PICTURE = "(?:picture|photo|logo|poster|cover|emblem|flag)"
_LOOKS = "red|orange|yellow|green|blue|purple|pink|brown|gr[ae]y|black|white|striped|spotted|bald|beard(?:ed)?"
_VISIBLE = re.compile(
    rf"\b(?:show(?:s|ing) an?|depict\w*|wear(?:s|ing)|holding an?|{_PICTURE} (?:shows|has|is|with)"
    rf"|(?:on|in) (?:its|his|her|their|the) {_PICTURE}|(?-i:{_LOOKS}))\b",
    re.IGNORECASE,
)
_LATEST, _EARLIEST = "most recent(?:ly)?|latest|newest|youngest", "earliest|oldest"
_SUPERLATIVE = re.compile(
    r"(?<!second[ -])(?<!third[ -])(?<!fourth[ -])(?<!fifth[ -])(?<!\d[nrt][dh][ -])(?<!at )"
    rf"\b(?:(?P<latest>{_LATEST})|(?P<earliest>{_EARLIEST})"
    r"|(?P<highest>most|highest|largest|biggest|greatest|longest|tallest|heaviest)"
    r"|(?P<lowest>least|fewest|lowest|smallest|shortest|lightest))\b(?P<of>(?: \S+){0,3})",
    re.IGNORECASE,
)
_SEVERAL = re.compile(r"\(s\)|^(?:list|name all)\b|^(?:which|what|who) (?:\w+s )?(?:are|were)\b", re.IGNORECASE)
_REQUEST = """\
A question will be answered from table rows, passages and pictures. Each of those will be checked alone against short \
criteria. Describe the question as one JSON object with these keys:
"question": the question, reworded so that it is clear
"answer_type": such as person, date, number or yes/no
"target": the kind of thing that it is about
"property": what it asks about that thing
"constraints": the conditions that single the thing out, each in a few words, without any superlative
"visible": further conditions that only a picture can show
"comparison": null, or {{"extreme": "highest", "lowest", "latest" or "earliest", "of": the quantity that is compared}}
"modalities": those of "table", "text" and "image" to try first
"several": whether the answer is a list

Question: {question}"""


@dataclass(frozen=True)
class Criterion:
    text: str
    is_visible: bool = False
    """Whether a picture is judged by its pixels, and not by its title."""


@dataclass(frozen=True)
class Comparison:
    extreme: Literal["highest", "lowest", "latest", "earliest"]
    of: str = ""


@dataclass(frozen=True)
class Criteria:
    criteria: tuple[Criterion, ...]
    comparison: Comparison | None = None
    first: tuple[Modality, ...] = ()
    wants_several: bool = False
    answer_type: str = ""
    by_model: bool = False


class _Plan(Record):
    answer_type: str | None = None
    target: str
    property: str
    constraints: list[str] | None = None
    visible: list[str] | None = None
    comparison: Comparison | None = None
    modalities: list[str] | None = None
    several: bool | None = None


def plan(questions: Sequence[str], planning: Planning, connect: Connect) -> list[Criteria]:
    if not planning.model:
        return [by_rules(question, planning.criteria) for question in questions]
    with connect(planning.model) as client:
        replies = client.ask([Prompt.of(_REQUEST.format(question=question), 400) for question in questions])
    return [
        _from_reply(reply.text, planning.criteria) or by_rules(question, planning.criteria)
        for question, reply in zip(questions, replies, strict=True)
    ]


def by_rules(question: str, most: int) -> Criteria:
    """The whole question is one criterion, and each clause after the first another."""
    clauses: list[str] = []
    for part in _CLAUSE.split(question.strip().rstrip(" ?")):
        if clauses and min(len(part.split()), len(clauses[-1].split())) < 3:
            clauses[-1] += f" {part}"
        else:
            clauses.append(part)
    visible = [Criterion(clause, True) for clause in clauses if _VISIBLE.search(clause)]
    rest = [Criterion(clause) for clause in clauses[1:] if not _VISIBLE.search(clause)]
    comparison = None
    if found := _SUPERLATIVE.search(question):
        extreme = next(name for name in ("latest", "earliest", "highest", "lowest") if found[name])
        of = found["of"].strip(" ?") + " age born birth" * (found[extreme].lower() in ("oldest", "youngest"))
        comparison = Comparison(extreme, of)  # type: ignore[arg-type]
    criteria = (Criterion(question), *visible, *rest)[:most]
    return Criteria(criteria, comparison, wants_several=bool(_SEVERAL.search(question)))


def _from_reply(reply: str, most: int) -> Criteria | None:
    try:
        found = _Plan.model_validate(json_in(reply))
    except ValidationError:
        return None
    criteria = [Criterion(text, True) for text in found.visible or [] if text]
    criteria += [Criterion(text) for text in found.constraints or [] if text]
    criteria.append(Criterion(f"{found.property} of the {found.target}"))
    named, kind = " ".join(found.modalities or ()).lower(), found.answer_type or ""
    first = tuple(each for each in get_args(Modality) if each in named)
    return Criteria(tuple(dict.fromkeys(criteria))[:most], found.comparison, first, bool(found.several), kind, True)
