"""The keys of an `ecg_delineation` pipeline."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from studyline.sections import Intervals, ItemName
from studyline.settings import Names, PipelineSettings, Settings
from studyline.sources.ecg.settings import SIMULATED, EcgFolder, Simulation, restricting_mimic

Target = Literal["soft", "consensus", "dawid_skene", "one_rater"]


class Dataset(EcgFolder):
    """A folder of WFDB records, of raters' tables, or of both."""

    use: Literal["split", "test"] = "split"
    """`split` divides its patients among training, validation and test. Nothing is trained on a `test` set."""


class Split(Settings):
    """Shares of the patients. PTB-XL keeps its own folds: 9 validates and 10 tests."""

    validation: float = Field(0.2, ge=0, lt=0.5)
    """For calibrating the classifier and comparing settings."""
    test: float = Field(0.2, ge=0, lt=0.5)
    """For the report."""


class Checks(Settings):
    """What the records must meet before anything is trained."""

    voltages: Literal["required", "optional"] = "required"
    """A record that fails the checks of calibration and lead algebra stops the run. With `optional` it is only counted,
    and gets no voltages or axis."""


class DelineatorTraining(Settings):
    """Training a delineator on the marked records. Without this section, the shipped one is used."""

    start: Literal["shipped", "random"] = "shipped"
    """The first weights."""
    width: int = Field(24, ge=3, le=192, multiple_of=3)
    """Channels in the first layer. The shipped weights keep their own."""
    epochs: int = Field(10, ge=1)
    """Checkpoints and losses are kept after each."""
    steps_per_epoch: int = Field(100, ge=1)
    """A step takes 48 leads of five seconds."""
    learning_rate: float = Field(0.004, gt=0)
    """Muon's, before its warm-up and cosine decay scale it."""


class ClassifierTraining(Settings):
    """Training a classifier of abnormalities. Without this section, none is trained."""

    abnormalities: Names = ()
    """By default, all that have `least_positives`."""
    least_positives: int = Field(5, ge=2)
    """The training records with an abnormality, and without it, that it takes to learn it."""
    labels: Target = "soft"
    """The share of raters who saw it; their decision or majority; Dawid and Skene's posterior; or one rater's word."""
    controls: tuple[Target, ...] = ("consensus", "one_rater")
    """Other labels to train on, for as many steps, wherever they differ."""
    width: int = Field(16, ge=2)
    """Channels of the network over the median beat."""
    epochs: int = Field(60, ge=1)
    """Passes over the training records."""
    batch_size: int = Field(32, ge=1)
    """Records in a step."""
    learning_rate: float = Field(0.01, gt=0)
    """AdamW's, before its warm-up and cosine decay scale it."""


class Evaluation(Intervals):
    """How waves are scored, and intervals found."""

    tolerance_ms: float = Field(150, gt=0, le=500)
    """How far apart two marks of the same boundary may lie."""


class Report(Settings):
    """The page."""

    title: str = "ECG delineation and agreement"
    """Its heading."""


class EcgDelineationSettings(PipelineSettings):
    """Raters' agreement, wave boundaries, measurements and abnormalities, from WFDB records."""

    study: Literal["ecg_delineation"]
    """Selects this study."""
    datasets: dict[ItemName, Dataset] = Field(default_factory=dict)
    """By names of your choice."""
    simulate: Simulation | None = None
    """Adds a data set called `simulated`."""
    split: Split = Split()
    checks: Checks = Checks()
    delineator: DelineatorTraining | None = None
    classifier: ClassifierTraining | None = None
    evaluation: Evaluation = Evaluation()
    report: Report = Report()

    @model_validator(mode="before")
    @classmethod
    def _restrict_mimic(cls, data: Any) -> Any:
        return restricting_mimic(data, "datasets")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.datasets and not self.simulate:
            raise ValueError("There is no data. Add `datasets`, or `simulate` for simulated records.")
        if self.simulate and SIMULATED in self.datasets:
            raise ValueError(f"datasets.{SIMULATED}: `simulate` takes that name. Choose another.")
        return self
