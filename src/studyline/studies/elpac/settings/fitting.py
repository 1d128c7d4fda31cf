"""The model's structure, and how long it is fitted."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator

from studyline.errors import listing
from studyline.settings import Names, Settings
from studyline.studies.elpac.settings.design import Design

MAX_SUBTYPES, MAX_AXES = 6, 8


class ModelSettings(Settings):
    """The structure of the model: its subtypes, axes, ordering prior and resolution."""

    subtypes: int | Literal["auto"] = 2
    """From 1 to 6. `auto` takes the simplest within one standard error of the best likelihood on a held-out third, and
    the report shows each candidate."""
    axes: int | Literal["auto"] = 2
    """Coordination axes, from 0 to 8, or `auto` as for `subtypes`."""
    activations: Literal["by_subtype", "shared"] = "by_subtype"
    """Whether each subtype has activation curves of its own."""
    order: Names = ()
    """Modalities in the order in which they are expected to change. The report says where the data overruled it."""
    order_strength: float = Field(1.0, ge=0)
    """The weight of that order in the prior. It does not grow with the cohort."""
    endpoint_subtypes: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """The subtypes, counted from 1, that an endpoint group may have, as `{ad: [1], ftd: [2]}`. By default, any."""
    grid_points: int = Field(31, ge=11, le=61)
    """Stages on the grid."""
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
    """How long to fit, in steps, so that the time hardly grows with the cohort."""

    restarts: int = Field(8, ge=1)
    """Of the warm start. Raise it for four subtypes or more."""
    steps: int = Field(300, ge=1)
    """Gradient steps for the posterior, rounded up to epochs of 25."""
    encoder_steps: int = Field(150, ge=1)
    """Gradient steps for the encoder, rounded up to epochs of 25. A model with fewer than two axes has no encoder."""
    batch_size: int = Field(512, ge=16)
    """Visits in each step for the posterior. A smaller cohort is used whole."""
    learning_rate: float = Field(0.03, gt=0, le=1)
    """Adam's peak rate for the posterior."""
