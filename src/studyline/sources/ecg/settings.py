"""Settings of the ECG sources."""

from typing import Any, Literal

from pydantic import Field

from studyline.settings import InputPath, Names, Settings
from studyline.sources.settings import Notation

SIMULATED = "simulated"
Layout = Literal["ludb", "qtdb", "ptbxl", "multi_expert", "isp", "wfdb", "rater_tables"]


class RecordFormat(Settings):
    """What a WFDB header does not say, or says wrongly."""

    gain: float | None = Field(None, gt=0)
    """Digital units for a millivolt, in place of the headers' gains and units."""
    rename: dict[str, str] = Field(default_factory=dict)
    """Standard names for vague ones, such as `{ECG1: II}`. Nameless leads are `signal 0`, `signal 1` and so on."""


class EcgFolder(RecordFormat, Notation):
    """A folder of WFDB records, of raters' tables, or of both."""

    path: InputPath
    """The folder."""
    layout: Layout | None = None
    """By default, recognised from its files."""
    marks: dict[str, Names] = Field(default_factory=dict)
    """The extensions of each rater's annotation files. One that is a lead's name holds for that lead, and any other for
    all. `ii=ii2` gives lead II the extension ii2. The first rater's marks are the reference. By default, the
    layout's."""
    selected_beats: bool | None = None
    """Whether raters marked some beats and skipped others. By default, only in QTDB."""
    raters: Names = ()
    """The raters' columns of `map_file.csv`, or their tables' names. By default, all that can be."""
    decision: str | None = None
    """The column or table with the adjudicated decision. By default `unified_decision`, `gold_standard` or
    `consensus`."""
    patient: str | None = None
    """The column of `map_file.csv` or `ratings.csv` that names patients. By default `patient_id` or `patient`. Without
    one, each record is its own patient."""


class Simulation(Settings):
    """Simulated 12-lead records, in the multi-expert layout."""

    records: int = Field(120, ge=1, le=100_000)
    """Of ten seconds, at 500 or 1,000 Hz."""
    raters: int = Field(7, ge=1, le=30)
    """Simulated readers of unequal skill. About four read each record, and two mark its lead II."""


def is_named_mimic(name: object, path: object) -> bool:
    return "mimic" in f"{name} {path}".lower()


def restricting_mimic(written: Any, section: str) -> Any:
    """A pipeline file's keys, with `restricted` true by default if a folder's name or path says MIMIC."""
    folders = written.get(section) if isinstance(written, dict) else None
    if not isinstance(folders, dict) or written.get("restricted") is not None:
        return written
    paths = {name: keys.get("path") if isinstance(keys, dict) else "" for name, keys in folders.items()}
    return written | {"restricted": any(is_named_mimic(*each) for each in paths.items())}
