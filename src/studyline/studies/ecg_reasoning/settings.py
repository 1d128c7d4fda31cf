"""The keys of an `ecg_reasoning` pipeline."""

from typing import Any, Literal, Self, get_args

from pydantic import Field, model_validator

from studyline.learning.language.settings import LanguageModel, refuse_unapproved
from studyline.sections import Intervals, ItemName
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.ecg.settings import SIMULATED, EcgFolder, Simulation, restricting_mimic

Diagnosis = Literal[
    "first_degree_av_block",
    "second_degree_av_block",
    "third_degree_av_block",
    "complete_left_bundle_branch_block",
    "complete_right_bundle_branch_block",
    "left_anterior_fascicular_block",
    "left_posterior_fascicular_block",
    "left_ventricular_hypertrophy",
    "right_ventricular_hypertrophy",
    "premature_atrial_complex",
    "premature_ventricular_complex",
    "anterior_myocardial_infarction",
    "inferior_myocardial_infarction",
    "lateral_myocardial_infarction",
    "anterior_ischemia",
    "inferior_ischemia",
    "lateral_ischemia",
]
DIAGNOSES: tuple[Diagnosis, ...] = get_args(Diagnosis)
PTBXL, MIMIC = "ptbxl", "mimic_iv_ecg"
MEASURING, FLOOR = "measuring", "floor"


class Selection(Settings):
    """Which samples are asked."""

    diagnoses: tuple[Diagnosis, ...] = Field(DIAGNOSES, min_length=1)
    """By default all 17."""
    per_label: int | None = Field(None, ge=1)
    """The most positive samples, and negative ones, for each diagnosis and source, spread over its paths. By default
    all that are given, or 100 of those that are built."""


class Protocol(Settings):
    """How a model is asked. After each turn, the right answer enters its history."""

    swap: bool = True
    """Ask again with another patient's ECG, as a control."""
    letters_only: bool = False
    """Where one option is right, take a local model's likeliest letter. It is quicker, and never unreadable."""
    reply_tokens: int = Field(64, ge=1)
    """The longest reply. A model that reasons aloud needs far more."""
    chart_pixels: int = Field(2048, ge=256, le=8192)
    """The width of the 12-lead chart."""


class Report(Settings):
    """The page."""

    title: str = "Step-by-step reasoning on ECGs"
    """Its heading."""


class EcgReasoningSettings(PipelineSettings):
    """A multi-turn benchmark of ECG reading: the released one, or one built from your ECGs."""

    study: Literal["ecg_reasoning"]
    """Selects this study."""
    samples: InputPath | None = None
    """The benchmark's .jsonl file, or a folder of .jsonl or .json files. Without it, samples are built from `ecgs`."""
    ecgs: dict[ItemName, EcgFolder] = Field(default_factory=dict)
    """The signals, by the samples' `data_source`: `ptbxl`, `mimic_iv_ecg`, or a name of your choice."""
    simulate: Simulation | None = None
    """Adds simulated ECGs, called `simulated`."""
    delineator: InputPath | None = None
    """The `model` folder of an `ecg_delineation` pipeline, in place of the shipped weights."""
    selection: Selection = Selection()
    models: dict[ItemName, LanguageModel] = Field(default_factory=dict)
    """Text-and-image models, by names of your choice. The measuring responder and the floor are always there."""
    approved_endpoints: Names = ()
    """The hosts that restricted ECGs may be sent to."""
    protocol: Protocol = Protocol()
    evaluation: Intervals = Intervals()
    report: Report = Report()

    @model_validator(mode="before")
    @classmethod
    def _restrict_mimic(cls, data: Any) -> Any:
        return restricting_mimic(data, "ecgs")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.ecgs and not self.simulate:
            raise ValueError("There are no signals. Add `ecgs`, or `simulate` for simulated ones.")
        if self.simulate and SIMULATED in self.ecgs:
            raise ValueError(f"ecgs.{SIMULATED}: `simulate` takes that name. Choose another.")
        if taken := sorted(self.models.keys() & {MEASURING, FLOOR}):
            raise ValueError(f"models.{taken[0]}: a responder that is always there has that name. Choose another.")
        for model in self.models.values():
            refuse_unapproved(model, self.restricted, self.approved_endpoints)
        return self
