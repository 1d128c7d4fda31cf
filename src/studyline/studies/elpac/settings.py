"""The keys of an ELPAC pipeline file."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from studyline.errors import listing
from studyline.settings import Names, PipelineSettings, Settings
from studyline.sources.settings import TableFile

MAX_SUBTYPES = 6
MAX_AXES = 8
MAX_FEATURES = 200


class Feature(Settings):
    """One measured column. `down` alone is short for `{direction: down}`."""

    direction: Literal["up", "down", "free"]
    """How it moves as disease advances; `free` may rise and fall."""
    transform: Literal["none", "log", "log1p"] = "none"
    range: tuple[float, float] | None = None
    """The possible values. Anything outside fails a data check, and predictions stay inside."""

    @model_validator(mode="before")
    @classmethod
    def _from_direction(cls, data: Any) -> Any:
        return {"direction": data} if isinstance(data, str) else data

    @field_validator("direction", "transform", mode="before")
    @classmethod
    def _any_case(cls, word: Any) -> Any:
        return word.lower() if isinstance(word, str) else word

    @field_validator("range")
    @classmethod
    def _ascending(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends and ends[0] >= ends[1]:
            raise ValueError("Expected [lowest, highest].")
        return ends


class Design(Settings):
    """What each column of a cohort table is to the model."""

    id: str
    """The person. Rows that share it are visits of one person. `_row` makes each row a person."""
    group: str | None = None
    healthy: Names = ()
    """Groups that anchor early stages, and on which covariates and scales are fitted."""
    endpoints: Names = ()
    """Groups that anchor late stages. Other groups, and blanks, are unlabelled."""
    covariates: Names = ()
    modalities: dict[str, dict[str, Feature]]
    missing: Names = ()
    """Codes that mean "not measured". The model keeps them for the tables that it is later given."""

    @property
    def features(self) -> dict[str, Feature]:
        return {name: feature for members in self.modalities.values() for name, feature in members.items()}

    @property
    def membership(self) -> list[int]:
        """The position of each feature's modality."""
        return [index for index, members in enumerate(self.modalities.values()) for _ in members]

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        features = [name for members in self.modalities.values() for name in members]
        uses = Counter(name.lower() for name in (self.id, self.group, *self.covariates, *features) if name)
        faults = []
        if repeated := [name for name, count in uses.items() if count > 1]:
            faults.append(f"Give each column one role; these have more: {listing(repeated)}.")
        if empty := [name for name, members in self.modalities.items() if not members]:
            faults.append(f"List features under these modalities, or remove them: {listing(empty)}.")
        if reserved := [name for name in uses if name == "*" or name.startswith("^")] + ["stage"] * (
            "stage" in features
        ):
            faults.append(f"Rename these columns, whose names mean something else here: {listing(reserved)}.")
        if not 2 <= len(features) <= MAX_FEATURES:
            faults.append(f"Expected 2 to {MAX_FEATURES} features under `modalities`, found {len(features)}.")
        if all(feature.direction == "free" for feature in self.features.values()) and not self.endpoints:
            faults.append("Nothing says which way disease runs: set a feature `up` or `down`, or name `endpoints`.")
        if (self.healthy or self.endpoints) and not self.group:
            faults.append("`healthy` and `endpoints` are values of a column: name it under `group`.")
        if both := {name.lower() for name in self.healthy} & {name.lower() for name in self.endpoints}:
            faults.append(f"A group is `healthy` or one of the `endpoints`, not both: {listing(sorted(both))}.")
        if self.covariates and not self.healthy:
            faults.append("Covariates are fitted on healthy people: name `healthy`, or remove `covariates`.")
        if faults:
            raise ValueError(" ".join(faults))
        return self


class Outcome(Settings):
    """A column that the model never sees, to judge stages by: a graded `column`, or a `time` to an `event`."""

    column: str | None = None
    direction: Literal["up", "down"] = "up"
    """How `column` moves as disease advances."""
    time: str | None = None
    event: str | None = None
    event_values: Names = ("1", "true", "yes")
    """Values of `event` that mean it happened. Any other value is censoring."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (bool(self.column), bool(self.time), bool(self.event)) not in [
            (True, False, False),
            (False, True, True),
        ]:
            raise ValueError("Expected either `column`, or both `time` and `event`.")
        return self


class TableSource(Design, TableFile):
    """A cohort table, one row for each visit."""

    outcomes: dict[str, Outcome] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _outcomes_unseen(self) -> Self:
        inputs = {name.lower() for name in (*self.features, *self.covariates)}
        for name, outcome in self.outcomes.items():
            if inputs & {(column or "").lower() for column in (outcome.column, outcome.time, outcome.event)}:
                raise ValueError(f"The outcome '{name}' is also a feature or covariate. Keep it out of the model.")
        return self


class SimulatedSource(Settings):
    """A simulated cohort with known stages, subtypes and axes."""

    kind: Literal["simulated"] = "simulated"
    seed: int = Field(0, ge=0)
    people: int = Field(1000, ge=1, le=100_000)
    subtypes: int = Field(2, ge=1, le=4)
    axes: int = Field(3, ge=0, le=4)
    activation: Literal["staged", "constant"] = "staged"
    missing_modalities: float = Field(0.2, ge=0, lt=1)
    """The chance that a visit lacks a given modality."""
    repeat_visits: float = Field(0.2, ge=0, le=1)
    """The share of people who come a second time."""


class ModelSettings(Settings):
    """The structure of the model. `auto` chooses a number by held-out likelihood."""

    subtypes: int | Literal["auto"] = 2
    axes: int | Literal["auto"] = 2
    order: Names = ()
    """Modalities in the order in which they are expected to change. Data can overrule it."""
    order_strength: float = Field(1.0, ge=0)
    endpoint_subtypes: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """The subtypes, counted from 1, that an endpoint group may belong to. By default, any."""
    grid_points: int = Field(31, ge=11, le=61)
    components: int = Field(12, ge=3, le=16)
    """Velocity components in each trajectory."""

    @field_validator("subtypes", "axes", mode="before")
    @classmethod
    def _count_or_auto(cls, count: Any, info: Any) -> Any:
        least, most = (1, MAX_SUBTYPES) if info.field_name == "subtypes" else (0, MAX_AXES)
        if str(count).lower() == "auto":
            return "auto"
        if not (str(count).isdecimal() and least <= int(count) <= most):
            raise ValueError(f"Expected a whole number from {least} to {most}, or auto.")
        return int(count)

    def conflicts(self, design: Design) -> list[str]:
        """What these settings ask that the design cannot give."""
        faults = []
        if unknown := [name for name in self.order if name not in design.modalities]:
            faults.append(f"model.order: no modality {listing(unknown)}. Use {listing(list(design.modalities), 15)}.")
        if len(set(self.order)) != len(self.order) or len(self.order) == 1:
            faults.append("model.order: name two or more modalities, each once.")
        if self.axes != "auto" and self.axes > len(design.features):
            faults.append(f"model.axes: at most one for each of the {len(design.features)} features.")
        for group, permitted in self.endpoint_subtypes.items():
            if group not in design.endpoints:
                faults.append(f"model.endpoint_subtypes: '{group}' is not listed under source.endpoints.")
            elif self.subtypes == "auto" or not permitted or not set(permitted) <= set(range(1, self.subtypes + 1)):
                faults.append(f"model.endpoint_subtypes.{group}: expected numbers from 1 to a fixed model.subtypes.")
        return faults


class TrainingSettings(Settings):
    """How long to fit. Budgets are in steps, so the time hardly grows with the cohort."""

    restarts: int = Field(8, ge=1)
    steps: int = Field(600, ge=1)
    encoder_steps: int = Field(300, ge=1)
    batch_size: int = Field(512, ge=16)
    learning_rate: float = Field(0.03, gt=0, le=1)


class FoldSettings(Settings):
    """Cross-validation. A person's fold follows from their identifier and the seed alone."""

    count: int = Field(5, ge=2, le=20)


class EvaluationSettings(Settings):
    resamples: int = Field(1000, ge=20)
    """Bootstrap resamples of people behind each 95% interval."""


class ReportSettings(Settings):
    title: str = "Stages, subtypes and coordination axes"


def _kind(source: Any) -> str:
    return str(source.get("kind", "table") if isinstance(source, dict) else getattr(source, "kind", "table"))


class ElpacSettings(PipelineSettings):
    source: Annotated[
        Annotated[TableSource, Tag("<table>")] | Annotated[SimulatedSource, Tag("<simulated>")],
        Discriminator(
            lambda source: f"<{_kind(source)}>",
            custom_error_type="unknown_kind",
            custom_error_message="Expected `kind: table` or `kind: simulated`.",
        ),
    ]
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    folds: FoldSettings = FoldSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    report: ReportSettings = ReportSettings()

    @model_validator(mode="after")
    def _model_suits_source(self) -> Self:
        if isinstance(self.source, TableSource) and (faults := self.model.conflicts(self.source)):
            raise ValueError("\n".join(faults))
        return self
