"""The keys of an ELPAC pipeline file. `ElpacSettings` is the whole of it. From the inside out:

design      each column's role
protocol    who is included, and what judges the stages
alzheimers  a protocol for ADNI and NACC
sources     a protocol and a place to read from
fitting     the model's structure, and its training
"""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from studyline.sections import Intervals
from studyline.settings import PipelineSettings, Settings
from studyline.studies.elpac.settings.alzheimers import AlzheimersProtocol
from studyline.studies.elpac.settings.design import MAX_FEATURES, Design
from studyline.studies.elpac.settings.fitting import MAX_AXES, MAX_SUBTYPES, ModelSettings, TrainingSettings
from studyline.studies.elpac.settings.protocol import Condition, Outcome, Protocol
from studyline.studies.elpac.settings.sources import (
    SIMULATED_DESIGN,
    DownloadsSource,
    HarmonisedSource,
    SimulatedDownloads,
    SimulatedSource,
    Source,
    TableSource,
    protocol_of,
)

__all__ = [
    "MAX_AXES",
    "MAX_FEATURES",
    "MAX_SUBTYPES",
    "SIMULATED_DESIGN",
    "AlzheimersProtocol",
    "Condition",
    "Design",
    "DownloadsSource",
    "ElpacSettings",
    "FoldSettings",
    "HarmonisedSource",
    "ModelSettings",
    "Outcome",
    "Protocol",
    "ReportSettings",
    "SimulatedDownloads",
    "SimulatedSource",
    "Source",
    "StabilitySettings",
    "TableSource",
    "TrainingSettings",
    "protocol_of",
]

_RESTRICTED_IDENTIFIERS = ("rid", "ptid", "naccid")


class FoldSettings(Settings):
    """Cross-validation. A person's fold follows from their identifier and the seed alone."""

    count: int = Field(5, ge=2, le=20)
    """How many folds."""


class StabilitySettings(Settings):
    """Refits, which measure how stable the model is and widen its curves' bands."""

    resamples: int = Field(10, ge=0, le=1000)
    """How many times the model is fitted again, to people drawn with replacement. 0 skips the refits."""


class ReportSettings(Settings):
    """The report's wording."""

    title: str = "Stages, subtypes and coordination axes"
    """The report's heading."""


def _kind(source: Any) -> str:
    return str(source.get("kind", "table") if isinstance(source, dict) else getattr(source, "kind", "table"))


_NAMES_ITS_KIND = Field(json_schema_extra={"required": ["kind"]})  # or an editor could not tell it from a table


class ElpacSettings(PipelineSettings):
    """An ELPAC pipeline. It is restricted by default if it reads ADNI's or NACC's downloads or identifiers."""

    source: Annotated[
        Annotated[TableSource, Tag("<table>")]
        | Annotated[DownloadsSource, Tag("<adni_nacc>"), _NAMES_ITS_KIND]
        | Annotated[HarmonisedSource, Tag("<harmonised>"), _NAMES_ITS_KIND]
        | Annotated[SimulatedSource, Tag("<simulated>"), _NAMES_ITS_KIND]
        | Annotated[SimulatedDownloads, Tag("<simulated_adni_nacc>"), _NAMES_ITS_KIND],
        Discriminator(
            lambda source: f"<{_kind(source)}>",
            custom_error_type="unknown_kind",
            custom_error_message="Expected a `kind` of table, adni_nacc, harmonised, simulated or simulated_adni_nacc.",
        ),
    ]
    """Where the visits come from, and what each column is. Its `kind` is `table` unless it says otherwise."""
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    folds: FoldSettings = FoldSettings()
    stability: StabilitySettings = StabilitySettings()
    evaluation: Intervals = Intervals()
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
        if faults := self.model.conflicts(protocol_of(self.source)):
            raise ValueError("\n".join(faults))
        return self
