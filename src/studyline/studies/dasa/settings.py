"""DASA's pipeline file."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from studyline.sections import FILES, FILES_OR_SIMULATED, SIMULATED, Intervals
from studyline.settings import InputPath, PipelineSettings, Settings

MOST_TOKENS = 4096
Similarity = Annotated[float, Field(ge=-1, le=1)]


class Files(Settings):
    """Your videos."""

    path: InputPath
    """One, or a folder with any number."""


class Simulated(Settings):
    """Discs that glide over still, textured scenes, as H.264 files."""

    simulated: int = Field(ge=1, le=10_000)
    """The number of clips."""


Videos = Annotated[Annotated[Files, FILES] | Annotated[Simulated, SIMULATED], FILES_OR_SIMULATED]


class Format(Settings):
    """What every clip is brought to, and how it is cut into tokens."""

    width: int = Field(64, ge=8, le=2048)
    """In pixels. The middle of each frame is cut out and scaled."""
    height: int = Field(64, ge=8, le=2048)
    """Likewise."""
    rate: float = Field(12.5, ge=0.01, le=240)
    """Frames a second."""
    patch: int = Field(2, ge=1, le=16)
    """The side of a latent pixel, in pixels. A token is 2 × 2 latent pixels."""
    channels: int = Field(6, ge=2, le=64)
    """Of a latent pixel: the principal components of its patch."""

    @property
    def token(self) -> int:
        return 2 * self.patch

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.width % self.token or self.height % self.token:
            raise ValueError(f"Expected a width and a height that are multiples of {self.token}, which is 2 × patch.")
        if (tokens := self.width * self.height // self.token**2) > MOST_TOKENS:
            raise ValueError(f"A frame would have {tokens:,} tokens, and the most is {MOST_TOKENS:,}. Raise `patch`.")
        if self.channels > 3 * self.patch**2:
            raise ValueError(f"A patch has only {3 * self.patch**2} values. Lower `channels`, or raise `patch`.")
        return self


class Split(Settings):
    """Which frames are held out. It does not follow `seed`, so that runs are compared on the same ones."""

    by: Literal["clip", "block"] | None = None
    """By default whole clips if there are 20 or more, and otherwise blocks of time, which share their scenes."""
    block: int = Field(36, ge=4)
    """The least frames in a block, unless its clip is shorter."""
    validation: float = Field(0.15, gt=0, le=0.4)
    """The share that sets the thresholds and ranks a sweep."""
    test: float = Field(0.25, gt=0, le=0.5)
    """The share that is scored."""
    given: int = Field(6, ge=1)
    """Real frames at the start of a held-out window. Like `generated`, a multiple of `network.chunk`."""
    generated: int = Field(21, ge=2)
    """The frames that are to follow. A clip with too few for both is only trained on."""

    @property
    def window(self) -> int:
        return self.given + self.generated

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.block < self.window:
            raise ValueError(f"Expected a `block` of {self.window} frames or more, to hold `given` and `generated`.")
        return self


class Network(Settings):
    """The causal transformer."""

    layers: int = Field(4, ge=1, le=64)
    """Its blocks."""
    heads: int = Field(4, ge=1, le=64)
    """Of attention."""
    head_width: int = Field(24, ge=6, le=192, multiple_of=6)
    """A third is rotated by each of time, row and column."""
    chunk: int = Field(3, ge=1, le=16)
    """Frames that are denoised together."""
    window: int = Field(18, ge=1, le=1024)
    """Earlier frames that a chunk attends to, dense or pruned."""


class Training(Settings):
    """Of the dense model."""

    steps: int = Field(1000, ge=1)
    """Of the optimiser."""
    batch_size: int = Field(2, ge=1)
    """Windows in a step."""
    crop: int = Field(6, ge=2)
    """The side in tokens of the crops on which long windows are learnt. Every fourth step has short, whole frames."""
    learning_rate: float = Field(0.004, gt=0)
    """Muon's, at its peak."""


class Sparsity(Settings):
    """What counts as dynamic. Thresholds are set on validation frames, unless they are given."""

    dynamic: float = Field(1, gt=0)
    """The tokens that steps 2 and 3 compute, before dilation, as a multiple of those that move in real frames."""
    kept: float = Field(1, gt=0)
    """The tokens that each layer caches as dynamic, likewise."""
    patience: int = Field(6, ge=1)
    """τ: every position is cached once in so many frames at least."""
    region_threshold: Similarity | None = None
    """γ, in place of `dynamic`."""
    cache_thresholds: tuple[Similarity, Similarity] | None = None
    """Before the first layer and at the last, in place of `kept`. The paper has [0.8, 0.2]."""


class Distillation(Settings):
    """Of the sparse model from the dense one."""

    steps: int = Field(200, ge=1)
    """Of the optimiser, with `training`'s batch and crop."""
    learning_rate: float = Field(5e-5, gt=0)
    """The student's. The critic's is five times that."""
    emphasis: float = Field(3, ge=0)
    """α: a token's loss is weighted by 1 + α (1 − similarity)."""
    regression: float = Field(3, ge=0)
    """The weight of following the dense model from the same noise. At the paper's 0, a small model falls apart."""


class Evaluation(Intervals):
    """How much is scored, and how intervals are found."""

    rollouts: int = Field(16, ge=1)
    """The most test windows. Half of them, or five, are also panned."""


class Report(Settings):
    """The page."""

    title: str = "Video continuation with sparse attention"
    """Its heading."""


class Continuation(Settings):
    """What `predict` takes as `--read`."""

    frames: int = Field(24, ge=1, le=100_000)
    """How many to add."""
    start: float | None = Field(None, gt=0)
    """The second at which to take over. By default, the clip's end."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Of the noise."""


class DasaSettings(PipelineSettings):
    """An autoregressive video diffusion transformer that computes and caches only what moves."""

    study: Literal["dasa"]
    """Selects this study."""
    videos: Videos
    """Files, or `simulated`."""
    format: Format = Format()
    split: Split = Split()
    network: Network = Network()
    training: Training = Training()
    sparsity: Sparsity = Sparsity()
    distillation: Distillation = Distillation()
    evaluation: Evaluation = Evaluation()
    report: Report = Report()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.split.given % (chunk := self.network.chunk) or self.split.generated % chunk:
            raise ValueError(f"split: expected `given` and `generated` to be multiples of network.chunk, {chunk}.")
        return self
