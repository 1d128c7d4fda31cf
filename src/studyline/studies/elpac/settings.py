"""The keys of an ELPAC pipeline file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from studyline.errors import listing
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.adni_nacc.settings import Downloads, ReadingRules
from studyline.sources.settings import TableFile
from studyline.studies.elpac.alzheimers import AlzheimersProtocol
from studyline.studies.elpac.design import Design
from studyline.studies.elpac.protocol import Protocol

MAX_SUBTYPES = 6
MAX_AXES = 8
_RESTRICTED_IDENTIFIERS = ("rid", "ptid", "naccid")


class TableSource(Protocol, TableFile):
    """A cohort table, one row for each visit."""


class DownloadsSource(AlzheimersProtocol, Downloads):
    """ADNI's and NACC's tables, as they were downloaded."""


class HarmonisedSource(AlzheimersProtocol):
    """The `harmonised` asset of a pipeline on ADNI's or NACC's downloads."""

    kind: Literal["harmonised"] = "harmonised"
    path: InputPath


class _Simulation(Settings):
    seed: int = Field(0, ge=0)
    people: int = Field(1000, ge=1, le=100_000)
    subtypes: int = Field(2, ge=1, le=4)
    axes: int = Field(3, ge=0, le=4)


class SimulatedDownloads(AlzheimersProtocol, ReadingRules, _Simulation):
    """Two simulated cohorts, written in ADNI's and NACC's layouts and read as downloads are."""

    kind: Literal["simulated_adni_nacc"] = "simulated_adni_nacc"
    people: int = Field(1000, ge=100, le=100_000)


class SimulatedSource(_Simulation):
    """A simulated table with known stages, subtypes and axes."""

    kind: Literal["simulated"] = "simulated"
    activation: Literal["staged", "constant"] = "staged"
    missing_modalities: float = Field(0.2, ge=0, lt=1)
    """The chance that a visit lacks a given modality."""
    repeat_visits: float = Field(0.2, ge=0, le=1)
    """The share of people who come a second time."""


Source = TableSource | DownloadsSource | HarmonisedSource | SimulatedSource | SimulatedDownloads


class ModelSettings(Settings):
    """The structure of the model. `auto` chooses a number by held-out likelihood."""

    subtypes: int | Literal["auto"] = 2
    axes: int | Literal["auto"] = 2
    activations: Literal["by_subtype", "shared"] = "by_subtype"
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

    def within(self, design: Design) -> Self:
        """These settings, for a design that has lost features."""
        order = tuple(name for name in self.order if name in design.modalities)
        axes = self.axes if self.axes == "auto" else min(self.axes, len(design.features))
        return self.model_copy(update={"order": order if len(order) > 1 else (), "axes": axes})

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
    steps: int = Field(300, ge=1)
    encoder_steps: int = Field(150, ge=1)
    batch_size: int = Field(512, ge=16)
    learning_rate: float = Field(0.03, gt=0, le=1)


class FoldSettings(Settings):
    """Cross-validation. A person's fold follows from their identifier and the seed alone."""

    count: int = Field(5, ge=2, le=20)


class StabilitySettings(Settings):
    resamples: int = Field(10, ge=0, le=1000)
    """How many times the model is fitted again, to people drawn with replacement."""


class EvaluationSettings(Settings):
    resamples: int = Field(1000, ge=20)
    """Bootstrap resamples of people behind each 95% interval."""


class ReportSettings(Settings):
    title: str = "Stages, subtypes and coordination axes"


def _kind(source: Any) -> str:
    return str(source.get("kind", "table") if isinstance(source, dict) else getattr(source, "kind", "table"))


class ElpacSettings(PipelineSettings):
    source: Annotated[
        Annotated[TableSource, Tag("<table>")]
        | Annotated[DownloadsSource, Tag("<adni_nacc>")]
        | Annotated[HarmonisedSource, Tag("<harmonised>")]
        | Annotated[SimulatedSource, Tag("<simulated>")]
        | Annotated[SimulatedDownloads, Tag("<simulated_adni_nacc>")],
        Discriminator(
            lambda source: f"<{_kind(source)}>",
            custom_error_type="unknown_kind",
            custom_error_message="Expected a `kind` of table, adni_nacc, harmonised, simulated or simulated_adni_nacc.",
        ),
    ]
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    folds: FoldSettings = FoldSettings()
    stability: StabilitySettings = StabilitySettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    report: ReportSettings = ReportSettings()

    @model_validator(mode="before")
    @classmethod
    def _restricted_by_default(cls, data: Any) -> Any:
        """ADNI's and NACC's data is restricted, also where it comes as a table of the user's own."""
        if not (isinstance(data, dict) and isinstance(source := data.get("source"), dict)):
            return data
        theirs = (
            _kind(source) in ("adni_nacc", "harmonised") or str(source.get("id")).lower() in _RESTRICTED_IDENTIFIERS
        )
        return data | {"restricted": True} if theirs and data.get("restricted") is None else data

    @model_validator(mode="after")
    def _model_suits_source(self) -> Self:
        if isinstance(self.source, SimulatedSource):
            from studyline.studies.elpac.simulate import DESIGN  # it needs NumPy, which other pipelines are spared

            faults = self.model.conflicts(DESIGN)
        else:
            faults = self.model.conflicts(self.source)
        if faults:
            raise ValueError("\n".join(faults))
        return self
