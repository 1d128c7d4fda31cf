"""The structuring schema: 19 types of entity, and the typed relations between them."""

from functools import cached_property
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from studyline.studies.chatqa.data.conversations import Frozen, Patient, Place
from studyline.studies.chatqa.data.wording import keywords, plain

Type = Literal[
    "Diagnosis",
    "Finding",
    "Symptom",
    "Procedure",
    "Outcome",
    "Vital_Sign",
    "Physical_Exam",
    "Lab_Test",
    "Diagnostic_Imaging_Test",
    "Specimen",
    "Microbiology_Test",
    "Microbiology_Organism",
    "Microbiology_Antibiotics",
    "Activity",
    "Medication",
    "Event",
    "Allergy",
    "Medical_Device",
    "Instruction",
]
TYPES: tuple[Type, ...] = get_args(Type)
Assertion = Literal["present", "absent", "possible", "conditional", "stopped"]
Time = Literal["history", "admission", "stay", "discharge", "unstated"]

ATTRIBUTES: dict[Type, tuple[str, ...]] = {
    "Medication": ("strength", "dosage", "form", "route", "instruction", "duration", "disp", "refills"),
    "Lab_Test": ("value",),
    "Vital_Sign": ("value",),
    "Symptom": ("duration", "course"),
    "Diagnosis": ("course",),
    "Microbiology_Antibiotics": ("result",),
    "Instruction": ("interval",),
}
"""Besides assertion and time. A medication's `instruction` is how often it is taken."""

_PROBLEMS: tuple[Type, ...] = ("Diagnosis", "Symptom", "Finding")
_TREATMENTS: tuple[Type, ...] = ("Medication", "Procedure", "Medical_Device")
_TESTS: tuple[Type, ...] = ("Diagnostic_Imaging_Test", "Lab_Test", "Physical_Exam", "Vital_Sign", "Procedure")
RELATIONS: dict[str, tuple[tuple[Type, ...], tuple[Type, ...]]] = {
    "improves": (_TREATMENTS, _PROBLEMS),
    "worsens": ((*_TREATMENTS, "Activity"), _PROBLEMS),
    "causes": ((*_TREATMENTS, "Diagnosis", "Event", "Allergy"), (*_PROBLEMS, "Event")),
    "resulted_in": (_TREATMENTS, ("Outcome", "Finding")),
    "administered_for": (_TREATMENTS, (*_PROBLEMS, "Microbiology_Organism")),
    "reveals": (_TESTS, ("Finding", "Diagnosis")),
    "has_test": (("Specimen",), ("Microbiology_Test",)),
    "detected": (("Specimen", "Microbiology_Test"), ("Microbiology_Organism",)),
    "tested_against": (("Microbiology_Organism",), ("Microbiology_Antibiotics",)),
    "after": ((*_PROBLEMS, "Event"), ("Procedure", "Event")),
    "switched_to": (("Medication",), ("Medication",)),
    "has_instruction": ((*_TREATMENTS, "Diagnosis", "Activity"), ("Instruction",)),
}
"""The types that may stand at each relation's head and tail. `causes` is adverse, and `resulted_in` intended."""


class Entity(Frozen):
    """Its name and attributes are the note's own words."""

    type: Type
    name: str = Field(min_length=1)
    note: int
    section: str
    assertion: Assertion = "present"
    time: Time = "unstated"
    attributes: dict[str, str] = Field(default_factory=dict)
    listed: bool = False
    """Whether it is an item of a section that lists such entities, and not a mention in prose."""

    @model_validator(mode="after")
    def _known_attributes(self) -> Self:
        if self.attributes.keys() - ATTRIBUTES.get(self.type, ()):
            raise ValueError(f"not an attribute of {self.type}")
        return self

    @property
    def place(self) -> Place:
        return self.note, self.section

    @property
    def concept(self) -> str:
        return plain(self.name)


class Relation(Frozen):
    """Between two entities, by their positions in the chart."""

    head: int
    name: str
    tail: int


def allowed(head: Entity, relation: str, tail: Entity) -> bool:
    heads, tails = RELATIONS.get(relation, ((), ()))
    return head.type in heads and tail.type in tails and head.concept != tail.concept


class Chart(Patient):
    entities: tuple[Entity, ...]
    """In the order of the notes."""
    relations: tuple[Relation, ...]

    @cached_property
    def links(self) -> list[tuple[Entity, str, Entity]]:
        return [(self.entities[each.head], each.name, self.entities[each.tail]) for each in self.relations]

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset().union(*map(keywords, self.sections.values()))

    def of_type(self, kind: Type) -> list[Entity]:
        return [entity for entity in self.entities if entity.type == kind]
