"""Each source is a protocol and a place to read from."""

from typing import Literal

from pydantic import Field

from studyline.settings import InputPath, Settings
from studyline.sources.adni_nacc.settings import Downloads, ReadingRules
from studyline.sources.settings import TableFile
from studyline.studies.elpac.settings.alzheimers import AlzheimersProtocol
from studyline.studies.elpac.settings.design import FALLING, LOG, RISING, Design
from studyline.studies.elpac.settings.protocol import Protocol


class TableSource(Protocol, TableFile):
    """A cohort table, one row for each visit."""


class DownloadsSource(AlzheimersProtocol, Downloads):
    """ADNI's and NACC's tables, as they were downloaded."""


class HarmonisedSource(AlzheimersProtocol):
    """The `harmonised` asset of a pipeline on ADNI's or NACC's downloads."""

    kind: Literal["harmonised"] = "harmonised"
    """Selects this source."""
    path: InputPath
    """The other pipeline's folder, `data/<pipeline>/harmonised`."""


class _Simulation(Settings):
    seed: int = Field(0, ge=0)
    """Fixes the simulated disease and its people. The pipeline's own `seed` changes neither."""
    people: int = Field(1000, ge=1, le=100_000)
    """How many people to simulate."""
    subtypes: int = Field(2, ge=1, le=4)
    """The true number of subtypes."""
    axes: int = Field(3, ge=0, le=4)
    """The true number of coordination axes."""


class SimulatedDownloads(AlzheimersProtocol, ReadingRules, _Simulation):
    """Two simulated cohorts, written in ADNI's and NACC's layouts and read as downloads are."""

    kind: Literal["simulated_adni_nacc"] = "simulated_adni_nacc"
    """Selects this source. It leaves its files in `harmonised/downloads/`."""
    people: int = Field(1000, ge=100, le=100_000)
    """How many people to simulate, in the two cohorts together."""


SIMULATED_DESIGN = Design.model_validate(
    {
        "id": "participant",
        "group": "diagnosis",
        "healthy": "control",
        "endpoints": "dementia",
        "covariates": ("age", "sex"),
        "modalities": {
            "plasma": {"abeta_ratio": FALLING} | dict.fromkeys(("ptau217", "ptau181", "gfap", "nfl"), RISING | LOG),
            "pet": {
                **dict.fromkeys(("amyloid_frontal", "amyloid_precuneus"), RISING),
                **dict.fromkeys(("tau_entorhinal", "tau_temporal", "tau_parietal"), RISING | LOG),
            },
            "mri": {
                **dict.fromkeys(
                    ("hippocampus", "entorhinal_thickness", "temporal_thickness", "parietal_thickness"), FALLING
                ),
                "ventricles": RISING | LOG,
            },
            "cognition": {
                **dict.fromkeys(("memory", "executive", "language", "visuospatial"), FALLING),
                "trails_seconds": RISING | LOG,
            },
        },
    }
)
"""The columns of the simulated table."""


class SimulatedSource(_Simulation):
    """A simulated table with known stages, subtypes and axes."""

    kind: Literal["simulated"] = "simulated"
    """Selects this source."""
    activation: Literal["staged", "constant"] = "staged"
    """Whether the axes open at some stage, or act alike at all. Constant axes cannot be identified."""
    missing_modalities: float = Field(0.2, ge=0, lt=1)
    """The chance that a visit lacks a given modality."""
    repeat_visits: float = Field(0.2, ge=0, le=1)
    """The share of people who come a second time."""


Source = TableSource | DownloadsSource | HarmonisedSource | SimulatedSource | SimulatedDownloads


def protocol_of(source: Source) -> Protocol:
    return Protocol(**dict(SIMULATED_DESIGN), time="age") if isinstance(source, SimulatedSource) else source
