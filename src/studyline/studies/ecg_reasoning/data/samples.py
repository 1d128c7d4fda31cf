"""Samples in the benchmark's format, in its current shape or its older one."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from studyline.errors import InputError, listing
from studyline.hashing import files_under
from studyline.studies.ecg_reasoning.settings import Diagnosis

Kind = Literal[
    "initial_diagnostic_question",
    "criterion_selection",
    "finding_identification",
    "lead_grounding",
    "wave_grounding",
    "measurement_grounding",
    "diagnostic_decision",
]
YES, NO = "Yes", "No"
FURTHER = "Further findings are required to confirm the diagnosis"
LETTERS = "ABCDE"
SAMPLES = "samples.jsonl"
MOST_SAMPLES, MOST_SAMPLE_BYTES = 100_000, 1_000_000
_OLDER_KINDS = {"finding": "finding_identification", "decision": "diagnostic_decision"}
_MOST_FAULTS = 10


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, protected_namespaces=())


class Question(_Part):
    question: str
    options: tuple[str, ...] = Field(min_length=2, max_length=len(LETTERS))
    answer: tuple[str, ...] = Field(min_length=1)
    """Its text decides, not its place, since an option may stand twice."""
    question_type: Kind
    model_response: str | None = None

    @field_validator("answer", mode="before")
    @classmethod
    def _as_list(cls, answer: Any) -> Any:
        return [answer] if isinstance(answer, str) else answer

    @field_validator("question_type", mode="before")
    @classmethod
    def _as_current(cls, kind: Any) -> Any:
        return _OLDER_KINDS.get(kind, kind) if isinstance(kind, str) else kind

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not set(self.answer) <= set(self.options):
            raise ValueError("expected an answer that is among the options")
        return self

    def released(self) -> dict[str, Any]:
        places, is_list = [self.options.index(each) for each in self.answer], self.question_type.endswith("grounding")
        answers = {"answer": self.answer if is_list else self.answer[0], "answer_idx": places if is_list else places[0]}
        if self.question_type == "initial_diagnostic_question":
            del answers["answer_idx"]
        return self.model_dump(exclude_none=True) | answers


class Loop(_Part):
    criterion_selection: Question
    finding_identification: Question = Field(validation_alias=AliasChoices("finding_identification", "finding"))
    ecg_grounding: tuple[Question, ...] = Field(validation_alias=AliasChoices("ecg_grounding", "grounding"))
    diagnostic_decision: Question = Field(validation_alias=AliasChoices("diagnostic_decision", "decision"))

    @property
    def questions(self) -> tuple[Question, ...]:
        return (self.criterion_selection, self.finding_identification, *self.ecg_grounding, self.diagnostic_decision)

    @classmethod
    def of(cls, questions: list[Question]) -> Self:
        first, finding, *grounding, last = questions
        return cls(
            criterion_selection=first,
            finding_identification=finding,
            ecg_grounding=tuple(grounding),
            diagnostic_decision=last,
        )


class Metadata(_Part):
    id: int | str
    data_source: str
    ecg_id: str
    target_dx: Diagnosis
    dx_label: bool
    path_idx: int = 0
    subject_id: str | None = None
    labelled_by: str | None = None
    """Set in samples that were built here, whose answers the measuring responder knows by construction."""


class Data(_Part):
    initial_diagnostic_question: Question
    reasoning: tuple[Loop, ...] = Field(min_length=1)


class Sample(_Part):
    metadata: Metadata
    data: Data

    @property
    def questions(self) -> list[Question]:
        """In the order in which they are asked."""
        return [
            self.data.initial_diagnostic_question,
            *(each for loop in self.data.reasoning for each in loop.questions),
        ]

    @property
    def ecg(self) -> tuple[str, str]:
        return self.metadata.data_source, self.metadata.ecg_id

    def answered(self, replies: Iterable[str]) -> "Sample":
        """With a `model_response` for each of its questions."""
        done = (
            each.model_copy(update={"model_response": reply})
            for each, reply in zip(self.questions, replies, strict=True)
        )
        first, loops = next(done), [Loop.of([next(done) for _ in loop.questions]) for loop in self.data.reasoning]
        return Sample(metadata=self.metadata, data=Data(initial_diagnostic_question=first, reasoning=tuple(loops)))

    def released(self) -> dict[str, Any]:
        loops = [
            {
                step: [each.released() for each in part] if isinstance(part, tuple) else part.released()
                for step, part in loop
            }
            for loop in self.data.reasoning
        ]
        data = {"initial_diagnostic_question": self.data.initial_diagnostic_question.released(), "reasoning": loops}
        return {"metadata": self.metadata.model_dump(exclude_none=True), "data": data}


def write_samples(samples: Iterable[Sample], file: Path) -> None:
    file.write_text("".join(json.dumps(sample.released()) + "\n" for sample in samples), encoding="utf-8")


def read_samples(path: Path) -> list[Sample]:
    """A .jsonl file, a .json file of one sample, or a folder of either. None that cannot be read is skipped."""
    files = sorted(each for each in files_under(path).values() if each.suffix.lower() in (".json", ".jsonl"))
    samples: list[Sample] = []
    faults: list[str] = []
    for file in files if path.is_dir() else [path]:
        for place, name, text in _texts(file, file.relative_to(path).as_posix() if path.is_dir() else file.name):
            try:
                samples.append(_parse(text, name))
            except ValueError as error:
                faults.append(f"{place}: {_cause(error)}. Correct or remove it.")
            if len(faults) >= _MOST_FAULTS:
                raise InputError(*faults)
            if len(samples) > MOST_SAMPLES:
                raise InputError(f"{path.name}: expected at most {MOST_SAMPLES:,} samples. Divide them.")
    if faults or not samples:
        raise InputError(*faults or [f"{path.name}: found no sample. Expected the benchmark's .jsonl or .json files."])
    return samples


def _texts(file: Path, shown: str) -> Iterator[tuple[str, str, bytes]]:
    """Where each sample stands, what to call one without an id, and its text."""
    try:
        with file.open("rb") as opened:
            if file.suffix.lower() == ".json" or not opened.peek(1):
                yield shown, file.stem, opened.read(MOST_SAMPLE_BYTES + 1)
                return
            for number, line in enumerate(iter(lambda: opened.readline(MOST_SAMPLE_BYTES + 1), b""), 1):
                if line.strip():
                    yield f"{shown}, line {number}", str(number), line
    except OSError as error:
        raise InputError(f"{shown}: cannot be read: {error.strerror}.") from None


def _parse(text: bytes, name: str) -> Sample:
    if len(text) > MOST_SAMPLE_BYTES:
        raise ValueError(f"expected one sample, of at most {MOST_SAMPLE_BYTES:,} bytes")
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        raise ValueError("expected one whole sample as JSON, in UTF-8") from None
    if isinstance(found, dict) and isinstance(found.get("metadata"), dict):
        found["metadata"].setdefault("id", int(name) if name.isdecimal() else name)
    return Sample.model_validate(found)


def _cause(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    faults = [
        f"{'.'.join(map(str, each['loc'])) or 'sample'}: {each['msg'].removeprefix('Value error, ')}"
        for each in error.errors()
    ]
    return listing(faults, 1)
