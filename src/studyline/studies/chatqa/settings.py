"""The settings of a ChatQA pipeline."""

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from studyline.learning.language.settings import LanguageModel, refuse_unapproved
from studyline.sections import FILES, FILES_OR_SIMULATED, SIMULATED, Intervals, is_simulated
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.notes.settings import NoteTable

Category = Literal[
    "diagnosis",
    "symptom",
    "procedure",
    "medication",
    "microbiology",
    "clinical_assessment",
    "clinical_outcome",
    "disch_plan",
]
CATEGORIES: tuple[Category, ...] = get_args(Category)
Condition = Literal["true_history", "single_turn", "no_history"]
RETRIEVAL = "retrieval"
MOST_NOTES = 5


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


_Categories = Annotated[
    tuple[Category, ...],
    Field(min_length=1),
    BeforeValidator(_listed, json_schema_input_type=Category | list[Category]),
]
_Conditions = Annotated[
    tuple[Condition, ...], BeforeValidator(_listed, json_schema_input_type=Condition | list[Condition])
]


class SimulatedNotes(Settings):
    """Simulated discharge summaries, written as MIMIC-IV-Note writes them."""

    simulated: int = Field(ge=1, le=100_000)
    """How many patients to simulate. Each has one to five notes."""


Source = Annotated[Annotated[NoteTable, FILES] | Annotated[SimulatedNotes, SIMULATED], FILES_OR_SIMULATED]


class Structuring(Settings):
    """Whose notes are structured, and by what."""

    patients: int = Field(1000, ge=1, le=20_000)
    """At most this many, drawn at random, each with their first five notes."""
    generator: LanguageModel | None = None
    """The model that structures the notes and writes the questions. Without one, rules do both."""
    reply_tokens: int = Field(8000, ge=1)
    """The most tokens in one of the generator's replies."""


class Construction(Settings):
    """How conversations are made from the structured notes."""

    categories: _Categories = CATEGORIES
    """What conversations may be about. Each patient gets the rarest so far that their notes can carry."""
    least_turns: int = Field(3, ge=1, le=7)
    """A patient who gives fewer content questions is left out."""
    recombined: float = Field(0.6, ge=0, le=1)
    """The planned share of distractors that are made of the patient's own facts, from 0 to 1."""


class Protocol(Settings):
    """How the conversations are put to the models."""

    conversations: int | None = Field(None, ge=1)
    """Language models answer only this many, drawn at random; by default all. The baselines always answer all."""
    conditions: _Conditions = ("true_history", "single_turn")
    """The claims' controls, which are asked besides the protocol itself. `[]` costs under half as much."""
    letters_only: bool = False
    """A local model answers with its likeliest letter, instead of writing a reply that is parsed."""
    reply_tokens: int = Field(2048, ge=1)
    """The most tokens in a reply of a model or the judge."""
    judge: LanguageModel | None = None
    """A model that marks answers from 0 to 2. With one, the models also answer in free text."""


class EvaluationSettings(Intervals):
    """What is scored, and the intervals."""

    reviewed_only: bool = False
    """Score only the conversations that a person has completed."""


class ReportSettings(Settings):
    """The report's wording."""

    title: str = "Multi-turn questions about discharge summaries"
    """The report's heading."""


class ChatqaSettings(PipelineSettings):
    """A ChatQA pipeline. It is restricted by default unless its notes are simulated, which also keeps the sample
    conversation and rare headers out of the report."""

    source: Source
    """A table of notes under `path`, or a number of patients under `simulated`."""
    questions: InputPath | None = None
    """A `questions.csv` in the released layout. Nothing is then generated."""
    structuring: Structuring = Structuring()
    construction: Construction = Construction()
    models: dict[str, LanguageModel] = Field(default_factory=dict)
    """Those to be scored, each under a name of letters, digits and `_`. Retrieval and the responders without notes
    always run."""
    protocol: Protocol = Protocol()
    approved_endpoints: Names = ()
    """Host names that may be sent restricted notes. Loopback needs no approval."""
    evaluation: EvaluationSettings = EvaluationSettings()
    report: ReportSettings = ReportSettings()

    @model_validator(mode="before")
    @classmethod
    def _restricted_by_default(cls, data: Any) -> Any:
        """Nothing in a table of notes shows that it may be shared."""
        if isinstance(data, dict) and data.get("restricted") is None:
            return data | {"restricted": not is_simulated(data.get("source"))}
        return data

    @model_validator(mode="after")
    def _models_may_be_used(self) -> Self:
        faults = [
            f"models.{name}: name it with letters, digits and _, and not '{RETRIEVAL}' or 'blind'."
            for name in self.models
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_]{0,39}", name) or name.lower() in (RETRIEVAL, "blind")
        ]
        used = {"structuring.generator": self.structuring.generator, "protocol.judge": self.protocol.judge}
        for key, model in (used | {f"models.{name}": each for name, each in self.models.items()}).items():
            try:
                if model:
                    refuse_unapproved(model, self.restricted, self.approved_endpoints)
            except ValueError as error:
                faults.append(f"{key}: {error}")
        if faults:
            raise ValueError("\n".join(faults))
        return self
