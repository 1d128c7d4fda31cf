"""EGCA's pipeline file."""

from importlib.util import find_spec
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from studyline.errors import missing_extra
from studyline.sections import FILES, FILES_OR_SIMULATED, SIMULATED, ItemName, with_defaults
from studyline.settings import InputPath, PipelineSettings, Settings
from studyline.sources.settings import TableFormat

Family = Literal["ou", "cir", "jacobi", "reflected", "quartic", "custom"]
Formulation = Literal["noise", "clean", "velocity"]
Sampler = Literal["ancestral", "ddim"]
DESIGNED, LINEAR, COSINE, RESCALED = "designed", "linear", "cosine", "rescaled"
_DEPENDENT_KEYS = [
    ("design", "family", ("mean", "deviation", "a", "b", "lower", "upper")),
    ("network", "architecture", ("width", "depth")),
]


class Files(TableFormat):
    """Your images."""

    path: InputPath
    """A folder, whose subfolders may name classes; MNIST's IDX files; .npz or .npy; or a table of pixels."""


class Simulated(Settings):
    """Discs, squares, rings and crosses, as PNG files in a folder for each."""

    simulated: int = Field(ge=1, le=100_000)
    """The number of images."""


Images = Annotated[Annotated[Files, FILES] | Annotated[Simulated, SIMULATED], FILES_OR_SIMULATED]


class Preparation(Settings):
    """What is done to each image."""

    size: int = Field(16, ge=4, le=256)
    """The side in pixels. The middle square of each image is scaled to it."""


class Split(Settings):
    """Which images are held out. It does not follow `seed`, so that runs are compared on the same ones."""

    validation: float = Field(0.15, gt=0, le=0.4)
    """The share that ranks a sweep."""
    test: float = Field(0.2, gt=0, le=0.5)
    """The share that is scored."""


class Design(Settings):
    """The forward process. Pixels lie between −1 and 1."""

    family: Family = "ou"
    """Gaussian, Gamma, Beta, uniform or quartic when stationary, or `custom`."""
    eigenvalue: float = Field(2, ge=0.01, le=1000)
    """λ₁, to which the coefficients are scaled. DDPM's is 0.5."""
    tolerance: float = Field(0.1, ge=1e-6, le=0.9)
    """The chain ends when this much of the start is left. DDPM leaves 0.0064."""
    mean: float | None = Field(None, ge=-10, le=10)
    """Of the stationary law. By default that of the training pixels, or 0 without any."""
    deviation: float | None = Field(None, ge=0.1, le=100)
    """Likewise. By default 1 or, for `reflected`, as much more as it takes to cover the pixels."""
    a: str | None = None
    """For `custom`: a formula in x, whose process must cover the pixels."""
    b: str | None = None
    """Likewise."""
    lower: float | None = None
    """For `custom`: a reflecting end."""
    upper: float | None = None
    """Likewise."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.family != "custom":
            if any(each is not None for each in (self.a, self.b, self.lower, self.upper)):
                raise ValueError("`a`, `b`, `lower` and `upper` are for `family: custom`. Set that, or remove them.")
        elif self.a is None or self.b is None or (self.mean, self.deviation) != (None, None):
            raise ValueError("Expected `a` and `b` with `family: custom`, and no `mean` or `deviation`: they follow.")
        return self


class Network(Settings):
    """The denoiser."""

    architecture: Literal["mlp", "unet"] = "mlp"
    """`mlp` is quick up to about 28 pixels. `unet` is diffusers' UNet2DModel."""
    width: int | None = Field(None, ge=8, le=8192, multiple_of=8)
    """The MLP's units, by default 384, or the U-Net's first channels, by default 16."""
    depth: int = Field(2, ge=1, le=24)
    """The MLP's residual blocks, or the U-Net's resolutions."""

    @field_validator("architecture")
    @classmethod
    def _installed(cls, architecture: str) -> str:
        if architecture == "unet" and not find_spec("diffusers"):
            raise ValueError(missing_extra("diffusers", "diffusion"))
        return architecture


class Training(Settings):
    """Of every arm alike."""

    formulation: Formulation = "velocity"
    """What the network predicts."""
    steps: int = Field(2000, ge=10, multiple_of=10)
    """Of the optimiser. They are the measure of cost."""
    batch_size: int = Field(128, ge=1)
    """Images in a step."""
    learning_rate: float = Field(0.002, gt=0)
    """Adam's. It is constant, so that a run's first part is a shorter run."""
    repeats: int = Field(4, ge=1, le=100)
    """Runs from different seeds, over which the intervals are taken. The first is the model."""


class Sampling(Settings):
    """How images are drawn."""

    sampler: Sampler = "ddim"
    """For `predict` and the learning curves. The other is scored at the end."""
    steps: int = Field(20, ge=1, le=1000)
    """Passes of the network."""
    samples: int = Field(1000, ge=20, le=100_000)
    """For each score, unless there are fewer training images."""


class Variant(Settings):
    """Another arm. A key that it lacks is the pipeline's."""

    design: Design = Design()
    network: Network = Network()
    training: Training = Training()
    control: bool = False
    """Train linear DDPM beside it. By default, if it has keys for `network` or `training`."""


class Convergence(Settings):
    """How forward convergence is measured."""

    paths: int = Field(400_000, ge=1000, le=10_000_000)
    """Simulated for each generator, from the images' pixels."""


class Report(Settings):
    """The page."""

    title: str = "Forward processes by their spectral gap"
    """Its heading."""


class Drawing(Settings):
    """What `predict` takes as `--read`."""

    seed: int = Field(0, ge=0, lt=2**31)
    """The first image's, if INPUT is a count."""
    sampler: Sampler | None = None
    """By default the pipeline's."""
    steps: int | None = Field(None, ge=1, le=1000)
    """Likewise."""


class EgcaSettings(PipelineSettings):
    """Image diffusion models whose forward process is designed by its principal eigenvalue, against DDPM's."""

    study: Literal["egca"]
    """Selects this study."""
    images: Images
    """Files, or `simulated`."""
    preparation: Preparation = Preparation()
    split: Split = Split()
    design: Design = Design()
    network: Network = Network()
    training: Training = Training()
    sampling: Sampling = Sampling()
    variants: dict[ItemName, Variant] = Field(default_factory=dict)
    """By names of your choice."""
    convergence: Convergence = Convergence()
    report: Report = Report()

    @model_validator(mode="before")
    @classmethod
    def _fill_variants(cls, written: Any) -> Any:
        if not (isinstance(written, dict) and isinstance(written.get("variants"), dict)):
            return written
        return written | {"variants": {name: _filled(own, written) for name, own in written["variants"].items()}}

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in self.variants:
            if name in (DESIGNED, COSINE, RESCALED) or name.endswith(LINEAR):
                raise ValueError(f"variants.{name}: a control or the design has such a name. Choose another.")
        networks = {"network": self.network} | {
            f"variants.{key}.network": each.network for key, each in self.variants.items()
        }
        for key, network in networks.items():
            if network.architecture == "unet" and self.preparation.size % (multiple := 2 ** (network.depth - 1)):
                raise ValueError(
                    f"{key}: a U-Net of that depth needs a preparation.size that is a multiple of {multiple}."
                )
        return self


def _filled(variant: Any, pipeline: dict[str, Any]) -> Any:
    """Another family or architecture leaves behind the keys that only made sense for the pipeline's."""
    if not isinstance(variant, dict):
        return variant
    shared = {
        key: dict(each) if isinstance(each := pipeline.get(key), dict) else {}
        for key in ("design", "network", "training")
    }
    for section, choice, dependent in _DEPENDENT_KEYS:
        if (
            isinstance(own := variant.get(section), dict)
            and choice in own
            and own[choice] != shared[section].get(choice)
        ):
            shared[section] = {key: value for key, value in shared[section].items() if key not in dependent}
    return {"control": bool(variant.get("network") or variant.get("training"))} | with_defaults(variant, shared)
