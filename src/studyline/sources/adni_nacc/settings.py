"""Settings of the ADNI and NACC source. Loaded by every command, so nothing heavy is imported here."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from studyline.errors import suggestion
from studyline.settings import InputPath, Names
from studyline.sources.adni_nacc.column_map import faults_in
from studyline.sources.settings import Notation

AMYLOID_SOURCES = ("pet", "csf", "clinician")


class ReadingRules(Notation):
    """How the tables of a download become one row for each visit."""

    window_days: int = Field(180, ge=0, le=36_500)
    """The furthest that a scan or a sample may lie from its visit, in days."""
    columns: dict[str, str] = Field(default_factory=dict)
    """A documented column's name, and what your release calls it. `NAME` serves every table that lacks the documented
    column; `TABLE.NAME` serves one table, and overrules that column."""
    amyloid_from: Names = Field(AMYLOID_SOURCES, min_length=1)
    """What may decide amyloid status, in order of preference: `pet`, `csf` and `clinician`."""
    centiloid_threshold: float = 20
    """A scan that has no status otherwise is positive from this many centiloids on."""

    @field_validator("columns")
    @classmethod
    def _documented_names(cls, columns: dict[str, str]) -> dict[str, str]:
        if faults := faults_in(columns):
            raise ValueError("\n".join(faults))
        return columns

    @field_validator("amyloid_from")
    @classmethod
    def _known_sources(cls, sources: tuple[str, ...]) -> tuple[str, ...]:
        for source in sources:
            if source.lower() not in AMYLOID_SOURCES:
                raise ValueError(f"Unknown source '{source}'. {suggestion(source, AMYLOID_SOURCES)}")
        return tuple(dict.fromkeys(source.lower() for source in sources))


class Downloads(ReadingRules):
    """The folders into which ADNI's and NACC's tables were downloaded."""

    kind: Literal["adni_nacc"] = "adni_nacc"
    """Selects this source."""
    adni: InputPath | None = None
    """The folder of ADNI's tables, with zips extracted. Give this, `nacc` or both."""
    nacc: InputPath | None = None
    """The folder of NACC's and SCAN's tables. It may be the same as `adni`."""

    @model_validator(mode="after")
    def _some_folder(self) -> Self:
        if self.adni is None and self.nacc is None:
            raise ValueError("Expected `adni`, `nacc` or both: the folders that hold the downloaded tables.")
        return self
