"""The keys of an ECLIPSE pipeline."""

import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from studyline.errors import suggestion
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.pose.settings import LabelFormat, PoseFolder
from studyline.studies.eclipse.model.settings import METHODS, Architecture, MethodName, Training
from studyline.studies.eclipse.rendering.settings import Rendering

SIMULATED = "simulated"
"""The name of the data set that a pipeline renders."""
NEAREST = "nearest_neighbour"
_PAPER = {
    "network": {"crop": 256, "thumbnail": 256, "width": 64, "blocks": 2},
    "training": {"steps_per_epoch": 2000, "batch_size": 64, "epochs": 50, "adaptation_images": 2000},
}


class Predictions(LabelFormat):
    """Poses from an estimator of your own."""

    files: dict[str, InputPath] = Field(min_length=1)
    """By the domain, folder or data set that each is for, or `all`."""
    allow_missing: bool = False
    """Score a frame that has no prediction as a failure. Otherwise it is refused."""


class Checks(Settings):
    images: bool = True
    """Decode every image. Scoring your own predictions needs none."""
    grid: bool = True
    """Require each frame of a trajectory under every lighting of its domain."""
    quaternion: float = Field(0.001, ge=0)
    """How far a label's length may be from 1."""
    replay_deg: float = Field(0.5, ge=0)
    """How much a frame's attitude may differ between lightings."""
    replay_mm_per_m: float = Field(5, ge=0)
    """The same for its position, for each metre of range."""


class Evaluation(Settings):
    hil: Names = ("lightbox", "sunlamp")
    """The domains in which errors below the precision of SPEED+'s laboratory labels count as 0."""
    reference_lighting: str | None = None
    """The one most like training. By default that of training or, for each trajectory, the best on the others."""
    failure_deg: float = Field(10, gt=0)
    failure_relative: float = Field(0.1, gt=0)
    """A frame fails if its attitude is wrong by more than the first, or its position by this share of the range."""
    resamples: int = Field(2000, ge=20, le=20_000)


class Predicting(Settings):
    """The `--read` options of `predict`."""

    camera: InputPath | None = None
    device: Literal["cpu", "cuda"] = "cpu"


class ReportSettings(Settings):
    title: str = "Spacecraft pose under changing light"


class EclipseSettings(PipelineSettings):
    preset: Literal["small", "paper"] = "small"
    """The defaults of `network` and `training`."""
    render: Rendering | None = None
    datasets: dict[str, PoseFolder] = Field(default_factory=dict)
    predictions: dict[str, Predictions] = Field(default_factory=dict)
    methods: tuple[MethodName, ...] = ("plain", "photometric", "lighting_randomisation", "adaptation")
    """With none, nothing is trained."""
    network: Architecture = Architecture()
    training: Training = Training()
    checks: Checks = Checks()
    evaluation: Evaluation = Evaluation()
    report: ReportSettings = ReportSettings()

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.get("preset") != "paper":
            return data
        given = {section: data.get(section) or {} for section in _PAPER}
        return data | {section: _PAPER[section] | own for section, own in given.items() if isinstance(own, dict)}

    @field_validator("datasets", "predictions", mode="before")
    @classmethod
    def _from_paths(cls, items: Any, info: Any) -> Any:
        """An item may be written as its one path."""
        if not isinstance(items, dict):
            return items
        whole = (
            (lambda path: {"path": path}) if info.field_name == "datasets" else lambda path: {"files": {"all": path}}
        )
        return {name: whole(item) if isinstance(item, str) else item for name, item in items.items()}

    @field_validator("methods", mode="before")
    @classmethod
    def _in_order(cls, given: Any) -> Any:
        names = [
            str(name).lower().replace("ization", "isation")
            for name in (given if isinstance(given, list | tuple) else [given])
        ]
        if unknown := [name for name in names if name not in METHODS]:
            raise ValueError(f"There is no method '{unknown[0]}'. {suggestion(unknown[0], METHODS)}")
        return [name for name in METHODS if name in names]

    @model_validator(mode="after")
    def _agree(self) -> Self:
        faults = [
            f"{name}: Expected a name of up to 40 lower-case letters, digits and _"
            for name in (*self.datasets, *self.predictions)
            if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name)
        ]
        taken = (name for name in self.predictions if name in (*METHODS, NEAREST))
        faults += [f"predictions.{name}: One of the study's methods has that name. Choose another" for name in taken]
        conflicts = {
            "datasets: There are no images. Add a data set, or `render: {}`": not (self.render or self.datasets),
            f"datasets.{SIMULATED}: What is rendered has that name": self.render and SIMULATED in self.datasets,
            "methods: There is nothing to score. Add one, or `predictions`": not (self.methods or self.predictions),
            "checks.images: Training needs the images. Set `methods: []`": self.methods and not self.checks.images,
        }
        if faults := faults + [fault for fault, is_so in conflicts.items() if is_so]:
            raise ValueError("\n".join(faults))
        return self
