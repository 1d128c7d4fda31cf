"""The templates: for each category, chains of questions in which each points back at an earlier answer.

In a question, `{it}` is the latest entity of the type that the step is `about`, and `{when}` its time and admission.
Rules skip a step that the notes cannot answer, and repeat a chain's steps for as long as they lead somewhere.
"""

from dataclasses import dataclass

from studyline.studies.chatqa.method.structuring.schema import Assertion, Time, Type
from studyline.studies.chatqa.settings import Category

REFERENTS: dict[Type, str] = {
    "Diagnosis": "diagnosis",
    "Symptom": "symptom",
    "Procedure": "procedure",
    "Medication": "medication",
    "Lab_Test": "test",
    "Vital_Sign": "vital sign",
    "Diagnostic_Imaging_Test": "study",
    "Specimen": "specimen",
    "Microbiology_Organism": "organism",
    "Instruction": "service",
}


@dataclass(frozen=True)
class Step:
    about: Type
    question: str


@dataclass(frozen=True)
class Pick(Step):
    """One entity among those of its kind in a note."""

    times: tuple[Time, ...] = ()
    assertion: Assertion = "present"
    listed: bool = False
    having: str | None = None


@dataclass(frozen=True)
class Later(Step):
    """The chain's opening question again, about the next admission."""


@dataclass(frozen=True)
class Detail(Step):
    attribute: str


@dataclass(frozen=True)
class Change(Step):
    """An attribute's two values, in two sections or two admissions."""

    attribute: str


@dataclass(frozen=True)
class Follow(Step):
    """The other end of a relation."""

    relation: str
    to: Type
    result: str | None = None


@dataclass(frozen=True)
class Next(Step):
    """The entity that the section names next."""


def content_turns(notes: int) -> range:
    """How many the authors ask for."""
    return {1: range(5, 8), 2: range(7, 10)}.get(notes, range(8, 13))


_DOSE = Detail("Medication", "What dose of {it} is recorded {when}?", "strength")
_OFTEN = Detail("Medication", "How often is {it} taken {when}?", "instruction")
_LENGTH = Detail("Medication", "For how long is {it} prescribed {when}?", "duration")
_PURPOSE = (
    Follow("Medication", "For which diagnosis was {it} given {where}?", "administered_for", "Diagnosis"),
    Follow("Medication", "For which symptom was {it} given {where}?", "administered_for", "Symptom"),
)
_REGIMEN = (
    _DOSE,
    Change("Medication", "What was the dose of {it} {when}, and then {later}?", "strength"),
    _OFTEN,
    *_PURPOSE,
    _LENGTH,
    Detail("Medication", "By which route is {it} given {when}?", "route"),
    Later("Medication", "Which of these medications is on the same list for the next admission?"),
    Next("Medication", "Of these medications, which is listed first after {it} {when}?"),
)
_SWITCH = Follow("Medication", "What was {it} changed to {where}?", "switched_to", "Medication")
_TREATED = Follow("Diagnosis", "Which medication was given for {it} {where}?", "administered_for", "Medication")
_DIAGNOSIS_COURSE = Detail("Diagnosis", "What became of {it} {where}?", "course")
_WORKUP = (
    _TREATED,
    _DOSE,
    Follow("Diagnosis", "Which procedure was done for {it} {where}?", "administered_for", "Procedure"),
    _DIAGNOSIS_COURSE,
    Later("Diagnosis", "Which of these diagnoses is on the same list for the next admission?"),
    Next("Diagnosis", "Of these diagnoses, which is listed first after {it} {when}?"),
)
_SYMPTOM_COURSE = Detail("Symptom", "What became of {it} {where}?", "course")
_RELIEF = Follow("Symptom", "Which medication relieved {it} {where}?", "improves", "Medication")
_NEXT_SYMPTOM = Next("Symptom", "Of these symptoms, which is named first after {it} {when}?")
_COMPLICATION = Follow("Procedure", "Which complication followed {it} {where}?", "causes", "Diagnosis")


def _measured(kind: Type, plural: str) -> tuple[Step, ...]:
    return (
        Pick(kind, f"For which of these {plural} is a value given {{where}}?"),
        Detail(kind, "Which of these values is recorded for {it} {where}?", "value"),
        Change(kind, "Which value is recorded for {it} {where}, and then {later}?", "value"),
        Next(kind, f"Of these {plural}, which is reported first after {{it}} {{where}}?"),
    )


TEMPLATES: dict[Category, list[tuple[Step, ...]]] = {
    "diagnosis": [
        (Pick("Diagnosis", "Which of these diagnoses is listed {when}?", (time,), listed=True), *_WORKUP)
        for time in ("discharge", "admission", "history")
    ],
    "symptom": [
        (
            Pick("Symptom", "Which of these symptoms did the patient have {when}?", ("admission",)),
            Detail("Symptom", "For how long had {it} lasted {when}?", "duration"),
            _SYMPTOM_COURSE,
            _RELIEF,
            Follow("Symptom", "To which diagnosis was {it} attributed {where}?", "causes", "Diagnosis"),
            Later("Symptom", "Which of these symptoms brought the patient in the next time?"),
            _NEXT_SYMPTOM,
        )
    ],
    "procedure": [
        (
            Pick("Procedure", "Which of these procedures is recorded {when}?", (time,)),
            Follow("Procedure", "For which diagnosis was {it} done {where}?", "administered_for", "Diagnosis"),
            Follow("Procedure", "What did {it} show {where}?", "reveals", "Finding"),
            _COMPLICATION,
            _TREATED,
            Later("Procedure", "Which of these procedures was done in the next admission?"),
            Next("Procedure", "Of these procedures, which is recorded first after {it} {when}?"),
        )
        for time in ("stay", "history")
    ],
    "medication": [
        (Pick("Medication", "Which of these is on the medication list {when}?", (time,), listed=True), *_REGIMEN)
        for time in ("discharge", "admission", "unstated")
    ],
    "microbiology": [
        (
            Pick("Specimen", "Which of these cultures is reported {where}?"),
            Follow("Specimen", "Which organism grew from {it} {where}?", "detected", "Microbiology_Organism"),
            Follow(
                "Microbiology_Organism",
                "To which of these was {it} reported resistant {where}?",
                "tested_against",
                "Microbiology_Antibiotics",
                result="R",
            ),
            Follow(
                "Microbiology_Organism",
                "Which medication was given for {it} {where}?",
                "administered_for",
                "Medication",
            ),
            _SWITCH,
            _DOSE,
            _LENGTH,
            Later("Specimen", "Which of these cultures is reported in the next admission?"),
        )
    ],
    "clinical_assessment": [
        _measured("Lab_Test", "laboratory tests"),
        _measured("Vital_Sign", "vital signs"),
        (
            Pick("Diagnostic_Imaging_Test", "Which of these studies is reported {where}?"),
            Follow("Diagnostic_Imaging_Test", "What did {it} show {where}?", "reveals", "Finding"),
            Later("Diagnostic_Imaging_Test", "Which of these studies is reported in the next admission?"),
            Next("Diagnostic_Imaging_Test", "Of these studies, which is reported first after {it} {where}?"),
        ),
    ],
    "clinical_outcome": [
        (
            Pick("Symptom", "For which of these symptoms is an outcome stated {where}?", having="course"),
            _SYMPTOM_COURSE,
            _RELIEF,
            _SWITCH,
            _DOSE,
            Later("Symptom", "For which of these symptoms is an outcome stated in the next admission?"),
            _NEXT_SYMPTOM,
        ),
        (
            Pick("Diagnosis", "For which of these diagnoses is an outcome stated {where}?", having="course"),
            _DIAGNOSIS_COURSE,
            _TREATED,
            _SWITCH,
            _DOSE,
            Later("Diagnosis", "For which of these diagnoses is an outcome stated in the next admission?"),
        ),
    ],
    "disch_plan": [
        (
            Pick("Instruction", "With which of these services is follow-up planned {when}?", ("discharge",)),
            Detail("Instruction", "How soon is the patient to see {it} {when}?", "interval"),
            Next("Instruction", "Of these services, which is named first after {it} {when}?"),
            Later("Instruction", "With which of these services is follow-up planned at the next discharge?"),
        ),
        (
            Pick(
                "Medication", "Which of these is prescribed for a set time {when}?", ("discharge",), having="duration"
            ),
            _LENGTH,
            _DOSE,
            _OFTEN,
            *_PURPOSE,
            Detail("Medication", "What quantity of {it} was dispensed {when}?", "disp"),
            Later("Medication", "Which of these is prescribed for a set time at the next discharge?"),
        ),
        (
            Pick(
                "Symptom", "Which of these symptoms is the patient to watch for {when}?", ("discharge",), "conditional"
            ),
            _NEXT_SYMPTOM,
            Later("Symptom", "Which of these symptoms is the patient to watch for at the next discharge?"),
        ),
    ],
}
