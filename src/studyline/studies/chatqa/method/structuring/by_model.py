"""Structuring by a language model. What breaks the schema, or does not stand in the note, is dropped and counted."""

from collections import Counter
from contextlib import suppress
from typing import Any, get_args

from pydantic import ValidationError

from studyline.learning.language.messages import Dialogue, Message, Prompt
from studyline.learning.language.replies import json_in
from studyline.studies.chatqa.data.conversations import Patient
from studyline.studies.chatqa.data.wording import holds
from studyline.studies.chatqa.method.structuring import schema
from studyline.studies.chatqa.method.structuring.schema import Chart, Entity, Relation

_ATTRIBUTES = "; ".join(f"{kind}: {', '.join(names)}" for kind, names in schema.ATTRIBUTES.items())
_RELATIONS = "\n".join(
    f"- {name}: from {', '.join(heads)} to {', '.join(tails)}" for name, (heads, tails) in schema.RELATIONS.items()
)
_INSTRUCTION = f"""\
Structure the discharge summary above. Reply with one JSON object:
{{"entities": [{{"id": 1, "type": "Medication", "name": "...", "section": "...", "assertion": "present",
"time": "discharge", "attributes": {{"strength": "..."}}}}], "relations": [{{"head": 1, "name": "...", "tail": 2}}]}}

Copy each name and attribute word for word from one section, and give that section's name as it follows ##.
Types: {", ".join(schema.TYPES)}.
Assertions: {", ".join(get_args(schema.Assertion))}. Times: {", ".join(get_args(schema.Time))}.
Attributes, where stated: {_ATTRIBUTES}. A medication's instruction is how often it is taken.
Relations, only where the summary states them. causes is adverse, and resulted_in is intended:
{_RELATIONS}"""


def sectioned(patient: Patient, note: int) -> str:
    """A note under its canonical headers, which the model must cite."""
    return "\n\n".join(f"## {name}\n{body.strip()}" for (own, name), body in patient.sections.items() if own == note)


def structure(patient: Patient, reply_tokens: int, tally: Counter[str]) -> Dialogue[Chart]:
    entities: list[Entity] = []
    relations: list[Relation] = []
    for note in range(1, len(patient.notes) + 1):
        reply = yield Prompt((Message("user", f"{sectioned(patient, note)}\n\n{_INSTRUCTION}"),), reply_tokens)
        if not (written := json_in(reply.text)):
            tally[unusable(reply.ending)] += 1
        places = {}
        for fields in objects(written.get("entities")):
            if entity := _entity(fields, note, patient):
                places[str(fields.get("id"))] = len(entities)
                entities.append(entity)
            else:
                tally["entities that break the schema or are not in their section"] += 1
        for fields in objects(written.get("relations")):
            head, name, tail = (str(fields.get(key)) for key in ("head", "name", "tail"))
            if {head, tail} <= places.keys() and schema.allowed(entities[places[head]], name, entities[places[tail]]):
                relations.append(Relation(head=places[head], name=name, tail=places[tail]))
            else:
                tally["relations that break the schema"] += 1
    return Chart(
        subject_id=patient.subject_id, notes=patient.notes, entities=tuple(entities), relations=tuple(relations)
    )


def unusable(ending: str) -> str:
    causes = {"too_long": "prompts too long for the generator", "length": "replies cut off by structuring.reply_tokens"}
    return causes.get(ending, "replies without a JSON object")


def objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _entity(fields: dict[str, Any], note: int, patient: Patient) -> Entity | None:
    stated = {key: value for key, value in fields.items() if value is not None}
    if isinstance(attributes := stated.get("attributes"), dict):
        stated["attributes"] = {key: str(value) for key, value in attributes.items() if value not in (None, "")}
    with suppress(ValidationError):
        entity = Entity.model_validate(stated | {"note": note})
        body = patient.sections.get(entity.place, "")
        if all(holds(body, quote) for quote in (entity.name, *entity.attributes.values())):
            return entity
    return None
