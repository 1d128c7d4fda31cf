"""The keys of a NeuroDoc pipeline."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from studyline.errors import InputError, suggestion
from studyline.sections import Intervals, ItemName
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.eeg.settings import Preprocessing

SHIPPED = Path(__file__).with_name("entries")
_CLASSICAL = ("band_power", "tangent_space", "cca")
BUILT_IN = (*_CLASSICAL, "eegnet", "transformer")
BACKBONE_GROUP = "studyline.backbones"


def shipped_entry(name: str) -> Path:
    names = sorted(folder.name for folder in SHIPPED.iterdir() if folder.is_dir())
    if name not in names:
        raise ValueError(f"No entry '{name}' ships with Studyline. {suggestion(name, names)}")
    return SHIPPED / name


def _locate(entry: Any) -> Any:
    is_shipped = isinstance(entry, str) and entry.startswith("shipped:")
    return shipped_entry(entry.removeprefix("shipped:")) if is_shipped else entry


class Dataset(Settings):
    """A corpus of recordings, and the entry that defines its tasks."""

    path: InputPath | None = None
    """The folder of recordings."""
    simulated: Literal["imagery", "oddball"] | None = None
    """One of the demo's simulated corpora, in place of `path`."""
    entry: Annotated[InputPath, BeforeValidator(_locate)]
    """The folder of its task document and kernel, or `shipped:NAME`."""
    tasks: Names = ()
    """The entry's tasks that are run. By default, all."""
    preprocessing: Preprocessing = Preprocessing()
    """The keys given here replace the pipeline's, for this data set."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.simulated is None):
            raise ValueError("Give `path`, the folder of recordings, or else `simulated`.")
        return self

    def editable_entry(self) -> Path:
        if self.entry.is_relative_to(SHIPPED):
            advice = f"Make your own with `studyline neurodoc copy {self.entry.name} --output FOLDER`, and name that."
            raise InputError(f"This entry ships with Studyline, and is not edited in place. {advice}")
        return self.entry


class TrainingSettings(Settings):
    """How networks learn: by AdamW with a cosine schedule. With no early stopping, no test window decides anything."""

    epochs: int = Field(20, ge=1)
    """Passes over a fold's training windows."""
    least_steps: int = Field(200, ge=0)
    """A small task gets more epochs, to reach this many steps."""
    batch_size: int = Field(64, ge=2)
    """Windows in each step."""
    learning_rate: float = Field(3e-3, gt=0)
    """The rate that the schedule starts at."""
    weight_decay: float = Field(0.01, ge=0)
    """AdamW's decoupled weight decay."""


class Backbone(Settings):
    """What turns windows into features, under the linear head that all share."""

    kind: str | None = None
    """`band_power`, `tangent_space`, `cca`, `eegnet`, `transformer`, or one that an installed package registers, such
    as `eegx`. By default, the backbone's own name.
    """
    code: InputPath | None = None
    """Instead of a kind, a Python file that defines `build(layout, **options)`."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for the kind, or for `build`."""
    weights: InputPath | None = None
    """A file with every parameter of the network, which is loaded without running pickled code."""
    frozen: bool = False
    """Probe a network's features with the linear model, instead of training it."""
    sampling_rate: float | None = Field(None, gt=0, le=5000)
    """The rate, in Hz, that it must be given its windows at, if not the pipeline's."""
    training: TrainingSettings = TrainingSettings()
    """The keys given here replace the pipeline's, for this backbone."""


class EvaluationSettings(Intervals):
    """How the backbones are compared."""

    baseline: str | None = None
    """The backbone that the others are compared with. By default, the first."""


class ReportSettings(Settings):
    """The report."""

    title: str = "An EEG benchmark"
    """Its heading."""


_FOUR_BACKBONES = ("band_power", "tangent_space", "eegnet", "transformer")


class NeurodocSettings(PipelineSettings):
    """An EEG corpus as reviewed, executable tasks, on which backbones are compared."""

    preprocessing: Preprocessing = Preprocessing()
    datasets: dict[ItemName, Dataset] = Field(min_length=1)
    """The corpora, by name. Each has assets of its own, so adding one recomputes no other."""
    training: TrainingSettings = TrainingSettings()
    backbones: dict[ItemName, Backbone] = Field(
        {name: Backbone() for name in _FOUR_BACKBONES}, min_length=1, validate_default=True
    )
    """The models that are compared: a list of kinds, or a mapping from names to their keys."""
    evaluation: EvaluationSettings = EvaluationSettings()
    report: ReportSettings = ReportSettings()

    @field_validator("datasets")
    @classmethod
    def _inherit_preprocessing(cls, datasets: dict[str, Dataset], info: ValidationInfo) -> dict[str, Dataset]:
        if "preprocessing" not in info.data:
            return datasets
        merged = {
            name: info.data["preprocessing"].model_copy(update=each.preprocessing.model_dump(exclude_unset=True))
            for name, each in datasets.items()
        }
        if faults := [f"{name}: preprocessing.{each.fault()}" for name, each in merged.items() if each.fault()]:
            raise ValueError("\n".join(faults))
        return {name: each.model_copy(update={"preprocessing": merged[name]}) for name, each in datasets.items()}

    @field_validator("backbones", mode="before", json_schema_input_type=str | list[str] | dict[str, Backbone | None])
    @classmethod
    def _allow_bare_names(cls, backbones: Any) -> Any:
        if isinstance(backbones, str | list):
            return {str(name): {} for name in (backbones if isinstance(backbones, list) else [backbones])}
        return {name: each or {} for name, each in backbones.items()} if isinstance(backbones, dict) else backbones

    @field_validator("backbones")
    @classmethod
    def _resolve_kinds(cls, backbones: dict[str, Backbone]) -> dict[str, Backbone]:
        if "chance" in backbones:
            raise ValueError("chance: That name is the control's. Choose another.")
        if both := [name for name, each in backbones.items() if each.kind and each.code]:
            raise ValueError(f"{both[0]}: Give `kind` or `code`, not both.")
        kinds = {name: each.kind or name for name, each in backbones.items() if not each.code}
        for name, kind in kinds.items():
            if kind not in BUILT_IN and kind not in (registered := entry_points(group=BACKBONE_GROUP).names):
                advice = suggestion(kind, [*BUILT_IN, *sorted(registered)])
                raise ValueError(f"{name}: There is no backbone of the kind '{kind}', and it has no `code`. {advice}")
        return {name: each.model_copy(update={"kind": kinds.get(name)}) for name, each in backbones.items()}

    @field_validator("backbones")
    @classmethod
    def _inherit_training(cls, backbones: dict[str, Backbone], info: ValidationInfo) -> dict[str, Backbone]:
        """Only where it can matter, so that a change to it leaves the others' scores fresh."""

        def inheriting(backbone: Backbone) -> Backbone:
            if backbone.frozen or backbone.kind in _CLASSICAL or "training" not in info.data:
                return backbone
            merged = info.data["training"].model_copy(update=backbone.training.model_dump(exclude_unset=True))
            return backbone.model_copy(update={"training": merged})

        return {name: inheriting(each) for name, each in backbones.items()}

    @field_validator("evaluation")
    @classmethod
    def _baseline_is_run(cls, evaluation: EvaluationSettings, info: ValidationInfo) -> EvaluationSettings:
        if (name := evaluation.baseline) and name not in (backbones := info.data.get("backbones", [name])):
            raise ValueError(f"baseline: '{name}' is not among the backbones. {suggestion(name, backbones)}")
        return evaluation
