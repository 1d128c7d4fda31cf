"""The keys of an ECLIPSE pipeline."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self, get_args

from pydantic import Field, field_validator, model_validator

from studyline.errors import suggestion
from studyline.sections import Intervals, ItemName, with_defaults
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.pose.settings import LabelFormat, PoseFolder

SIMULATED = "simulated"
"""The name of the data set that a pipeline renders."""
NEAREST = "nearest_neighbour"
_PAPER = {
    "network": {"crop": 256, "thumbnail": 256, "width": 64, "blocks": 2},
    "training": {"steps_per_epoch": 2000, "batch_size": 64, "epochs": 50, "adaptation_images": 2000},
}


MESH_SUFFIXES = (".glb", ".obj", ".stl", ".ply")
LightingName = Literal["frontal", "diffuse", "grazing", "backlit"]
LIGHTINGS: tuple[LightingName, ...] = get_args(LightingName)
NOMINAL, COMBINED = "nominal", "combined"
"""The domains that have all four lightings: with nothing else changed from training, and with everything."""
FACTORS = ("materials", "blur", "noise", "background")
"""The fields of `Appearance`, and the domains in which that one alone is changed."""


class Appearance(Settings):
    """All that an image owes to other things than the lighting, as in training."""

    materials: float = Field(0, ge=0, le=1)
    """How far each part's reflectance and roughness stray from the model's. At 1, by a factor of up to 3."""
    blur: float = Field(0.8, ge=0, le=30)
    """The standard deviation of the lens's spread, in pixels."""
    noise: float = Field(1, ge=0, le=100)
    """The standard deviation of the sensor's noise, in grey levels out of 255."""
    background: float = Field(0, ge=0, le=1)
    """The share of training images, or of trajectories, with the Earth behind."""


class Changed(Appearance):
    """What stands in for a laboratory. Half of SPEED's images show the Earth, and they have this much noise."""

    materials: float = Field(0.6, ge=0, le=1)
    """How far each part's reflectance and roughness stray from the model's. At 1, by a factor of up to 3."""
    blur: float = Field(4, ge=0, le=30)
    """The standard deviation of the lens's spread, in pixels."""
    noise: float = Field(12, ge=0, le=100)
    """The standard deviation of the sensor's noise, in grey levels out of 255."""
    background: float = Field(0.5, ge=0, le=1)
    """The share of trajectories with the Earth behind."""


class Rendering(Settings):
    """A simulated data set: training images, and approaches that are replayed under four lightings."""

    mesh: InputPath | None = None
    """A .glb, .obj, .stl or .ply file of up to 300 MB. By default, a built-in craft of Tango's size."""
    size_m: float | None = Field(None, gt=0)
    """Centre the mesh, and scale its longest side to this many metres. By default its units are metres, and its origin
    is kept.
    """
    keypoints: InputPath | None = None
    """A file of keypoints, in the mesh's own units. By default, 11 corners that lie far apart."""
    camera: InputPath | None = None
    """A calibration file. By default, SPEED+'s camera."""
    range_m: tuple[float, float] | None = None
    """The nearest and the farthest range, in metres. By default, the craft spans the image's height, and a third of it.
    """
    training_images: int = Field(3000, ge=0, le=200_000)
    """Poses to train on. Each is rendered twice: under `lighting`, and under a random one."""
    lighting: LightingName = "frontal"
    """The lighting of training."""
    trajectories: int = Field(14, ge=1, le=200)
    """Approaches to test on."""
    validation_trajectories: int = Field(14, ge=0, le=200)
    """Further approaches, for adapting and for choosing among methods."""
    frames: int = Field(20, ge=1, le=1000)
    """Frames in each approach."""
    nominal: Appearance = Appearance()
    changed: Changed = Changed()
    detail: int = Field(192, ge=16, le=4096)
    """At most this many pixels are traced across the craft. A larger one is enlarged from them."""
    samples: int = Field(1, ge=1, le=1024)
    """Rays for each of those pixels and each lamp."""
    bounces: int = Field(0, ge=0, le=8)
    """Reflections of light between the craft's parts. They are noisy with few samples."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.range_m and not 0 < self.range_m[0] <= self.range_m[1]:
            raise ValueError("range_m: expected the nearest and then the farthest range, both above 0.")
        if self.size_m and not self.mesh:
            raise ValueError("size_m: it scales a `mesh`. Give one, or remove it.")
        return self


MethodName = Literal["plain", "photometric", "lighting_randomisation", "adaptation", "all"]
_Spelt = Literal[MethodName, "lighting_randomization"]


class Method(NamedTuple):
    photometric: bool = False
    relit: bool = False
    adapts: bool = False


PLAIN: MethodName = "plain"
METHODS: dict[str, Method] = {
    PLAIN: Method(),
    "photometric": Method(photometric=True),
    "lighting_randomisation": Method(relit=True),
    "adaptation": Method(adapts=True),
    "all": Method(photometric=True, relit=True, adapts=True),
}


class Architecture(Settings):
    """The two networks' inputs and size."""

    crop: int = Field(64, ge=32, le=1024, multiple_of=16)
    """The side, in pixels, to which the craft's crop is resampled. The `paper` preset has 256."""
    thumbnail: int = Field(64, ge=32, le=1024, multiple_of=16)
    """The side, in pixels, to which the whole image is resampled to detect the craft. The `paper` preset has 256."""
    width: int = Field(32, ge=8, le=256, multiple_of=8)
    """Channels at a quarter of the crop's size, which double with each halving. The `paper` preset has 64."""
    blocks: int = Field(1, ge=1, le=8)
    """Residual blocks at each size. The `paper` preset has 2."""
    views: Literal[1, 2, 4] = 4
    """Turned copies of each crop and thumbnail, whose heatmaps are averaged when predicting."""


class Training(Settings):
    """How long the networks learn. It is the same for every method."""

    steps_per_epoch: int = Field(400, ge=1)
    """Batches in an epoch. The `paper` preset has 2,000."""
    epochs: int = Field(8, ge=1)
    """Each may end in a checkpoint, and adaptation labels its images afresh for each of the second half. The `paper`
    preset has 50.
    """
    batch_size: int = Field(32, ge=4, le=4096)
    """Crops in each step. The `paper` preset has 64."""
    crops_per_image: int = Field(2, ge=1, le=16)
    """Crops that are cut from each image of a batch, since decoding takes longer than cutting."""
    learning_rate: float = Field(0.016, gt=0)
    """Muon's, before its warm-up and cosine decay scale it."""
    adaptation_images: int = Field(400, ge=1)
    """The model labels at most this many images for an epoch. The `paper` preset has 2,000."""


class Predictions(LabelFormat):
    """Poses from an estimator of your own. They may be written as the path of one file."""

    files: dict[str, InputPath] = Field(min_length=1)
    """Tables of poses, by the domain, folder or data set that each is for, or `all`."""
    allow_missing: bool = False
    """Score a frame that has no prediction as a failure. Otherwise it is refused."""


class Checks(Settings):
    """What labels and images must meet."""

    images: bool = True
    """Decode every image. Scoring your own predictions needs none."""
    grid: bool = True
    """Require each frame of a trajectory under every lighting of its domain."""
    quaternion: float = Field(0.001, ge=0)
    """How far the length of a label's quaternion may be from 1."""
    replay_deg: float = Field(0.5, ge=0)
    """How much a frame's attitude may differ between lightings, in degrees."""
    replay_mm_per_m: float = Field(5, ge=0)
    """How much its position may, in millimetres for each metre of range."""


class Evaluation(Intervals):
    """How poses are scored, and lightings compared."""

    hil: Names = ("lightbox", "sunlamp")
    """The domains in which errors below the precision of SPEED+'s laboratory labels count as 0, as with `--hil`."""
    reference_lighting: str | None = None
    """The lighting most like training. By default that of training or, for each trajectory, the best on the others."""
    failure_deg: float = Field(10, gt=0)
    """A frame fails if its attitude is wrong by more degrees than this."""
    failure_relative: float = Field(0.1, gt=0)
    """A frame fails if its position is wrong by more than this share of the range."""


class Predicting(Settings):
    """The `--read` options of `predict`."""

    camera: InputPath | None = None
    """The calibration file. By default, the nearest `camera.json`, or else the camera of training."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the networks run."""


class ReportSettings(Settings):
    """The report."""

    title: str = "Spacecraft pose under changing light"
    """Its heading."""


class EclipseSettings(PipelineSettings):
    """Spacecraft pose from images, and how much of its sim-to-real gap is lighting."""

    preset: Literal["small", "paper"] = "small"
    """The defaults of `network` and `training`. `small` is for two cores, and `paper` needs a GPU."""
    render: Rendering | None = None
    """Simulated images, which become the data set `simulated`. `{}` takes the defaults."""
    datasets: dict[ItemName, PoseFolder] = Field(default_factory=dict)
    """Your labelled images, by name. Each may be written as its folder alone."""
    predictions: dict[ItemName, Predictions] = Field(default_factory=dict)
    """Poses from estimators of your own, by name, which are scored beside the methods."""
    methods: tuple[MethodName, ...] = ("plain", "photometric", "lighting_randomisation", "adaptation")
    """Any of `plain`, `photometric`, `lighting_randomisation`, `adaptation`, and `all` for those three together. With
    none, nothing is trained.
    """
    network: Architecture = Architecture()
    training: Training = Training()
    checks: Checks = Checks()
    evaluation: Evaluation = Evaluation()
    report: ReportSettings = ReportSettings()

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        return with_defaults(data, _PAPER) if isinstance(data, dict) and data.get("preset") == "paper" else data

    @field_validator("datasets", mode="before", json_schema_input_type=dict[str, str | PoseFolder])
    @classmethod
    def _folders_from_paths(cls, items: Any) -> Any:
        return _written_out(items, lambda path: {"path": path})

    @field_validator("predictions", mode="before", json_schema_input_type=dict[str, str | Predictions])
    @classmethod
    def _files_from_paths(cls, items: Any) -> Any:
        return _written_out(items, lambda path: {"files": {"all": path}})

    @field_validator("methods", mode="before", json_schema_input_type=_Spelt | list[_Spelt])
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
        taken = (name for name in self.predictions if name in (*METHODS, NEAREST))
        faults = [f"predictions.{name}: One of the study's methods has that name. Choose another" for name in taken]
        conflicts = {
            "datasets: There are no images. Add a data set, or `render: {}`": not (self.render or self.datasets),
            f"datasets.{SIMULATED}: What is rendered has that name": self.render and SIMULATED in self.datasets,
            "methods: There is nothing to score. Add one, or `predictions`": not (self.methods or self.predictions),
            "checks.images: Training needs the images. Set `methods: []`": self.methods and not self.checks.images,
        }
        if faults := faults + [fault for fault, is_so in conflicts.items() if is_so]:
            raise ValueError("\n".join(faults))
        return self


def _written_out(items: Any, whole: Callable[[str], dict[str, Any]]) -> Any:
    """An item may be written as its one path."""
    if not isinstance(items, dict):
        return items
    return {name: whole(item) if isinstance(item, str) else item for name, item in items.items()}
