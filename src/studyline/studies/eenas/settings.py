"""EENAS's pipeline file."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from studyline.sections import FILES, FILES_OR_SIMULATED, SIMULATED, ItemName
from studyline.settings import InputPath, PipelineSettings, Settings
from studyline.sources.settings import TableFormat

Kind = Literal["networks", "cells", "training"]
Space = Literal["mobile", "nas201"]
Proxy = Literal["synflow", "nwot", "jacov", "snip", "zen", "epe_nas", "grad_norm", "l2_norm", "params", "flops"]
Score = Literal["log_ranks", "log_z"]
PROXIES: tuple[Proxy, ...] = get_args(Proxy)


class EnergyFiles(TableFormat):
    """Measured energy."""

    path: InputPath
    """A table such as `measure` writes, HW-NAS-Bench's, or the folder of timm's or Zeus's."""
    runtime: str = "PT"
    """Which of timm's files, by the end of their names. PT is 32-bit PyTorch, and TRT 16-bit TensorRT."""
    gpus: dict[str, str] = Field(default_factory=dict)
    """The full name of each GPU that the files abbreviate, if it is not the published data's."""
    specs: InputPath | None = None
    """A table of GPUs' specifications, for those that are not built in."""


class SimulatedEnergy(Settings):
    """Made-up measurements, in the published layouts."""

    simulated: Literal["networks", "cells"]
    """Mobile networks on three GPUs, or NAS-Bench-201's cells on one."""


Energy = Annotated[Annotated[EnergyFiles, FILES] | Annotated[SimulatedEnergy, SIMULATED], FILES_OR_SIMULATED]


class CellFiles(TableFormat):
    """NAS-Bench-201's cells, with proxies and accuracy."""

    path: InputPath
    """One table, or a folder of tables that share the column `net`."""


class SimulatedCells(Settings):
    """Made-up proxies and accuracies."""

    simulated: int = Field(ge=100, le=15_625)
    """The number of cells."""


Cells = Annotated[Annotated[CellFiles, FILES] | Annotated[SimulatedCells, SIMULATED], FILES_OR_SIMULATED]


class Split(Settings):
    """By a hash of each architecture's name, so a cell has the same part in every table."""

    validation: float = Field(0.2, gt=0, le=0.4)
    """The share that sets the conformal margins."""
    test: float = Field(0.3, gt=0, le=0.5)
    """The share that is scored."""


class Predictor(Settings):
    """The router and its two experts."""

    quantile: float = Field(0.9, gt=0, lt=1)
    """Rows more anomalous than this share of the training rows go to the transformer."""
    trees: int = Field(300, ge=1, le=10_000)
    """Boosted, each `depth` deep."""
    depth: int = Field(6, ge=1, le=12)
    """Of a tree."""
    width: int = Field(32, ge=4, le=1024, multiple_of=4)
    """Of the transformer."""
    layers: int = Field(2, ge=1, le=24)
    """Likewise."""
    steps: int = Field(1200, ge=10, multiple_of=10)
    """Of its training."""
    coverage: float = Field(0.9, ge=0.5, le=0.99)
    """Of the intervals. A search keeps their upper ends within its budget."""


class Search(Settings):
    """One search."""

    gpu: str
    """Its name."""
    budget_mj: float = Field(gt=0)
    """For one image, in millijoules."""
    space: Space = "mobile"
    """Mobile networks for ImageNet, or NAS-Bench-201's cells for CIFAR-10."""
    evaluations: int = Field(200, ge=2, le=100_000)
    """Architectures that are built for their proxies. A table of cells' proxies is searched whole."""
    score: Score = "log_ranks"
    """How the proxies are summed. `log_z` is the paper's Log Z-score, which picked worse on NAS-Bench-201."""
    proxies: Annotated[tuple[Proxy, ...], Field(min_length=1)] | None = None
    """Those that are summed. By default, for cells, the ones that were chosen on accuracies."""
    table: str | None = None
    """Which of `tables` to go by, if several could answer."""
    calibration: InputPath | None = None
    """A few measurements from the GPU, as `measure` writes them."""
    specs: InputPath | None = None
    """As for a table."""


class Agreement(Settings):
    """Computing proxies here, to compare them with the table's."""

    cells: int = Field(150, ge=5)
    """How many, at about two seconds each."""


class Evaluation(Settings):
    """How calibration is tried, and intervals are found."""

    measurements: int = Field(10, ge=3)
    """From the held-out GPU, for the calibrated mode."""
    resamples: int = Field(500, ge=20, le=100_000)
    """Of the architectures, for each interval."""


class Report(Settings):
    """The page."""

    title: str = "Architectures within an energy budget"
    """Its heading."""


class Query(TableFormat):
    """What `predict` takes as `--read`."""

    gpu: str | None = None
    """For every row. By default the table's own column or, without one, each GPU that was measured."""
    table: str | None = None
    """Which of the pipeline's `tables` to go by, if several are of the kind."""
    calibration: InputPath | None = None
    """A few measurements from the GPU, as `measure` writes them."""
    specs: InputPath | None = None
    """As in a pipeline."""


class EenasSettings(PipelineSettings):
    """Energy predicted for unseen architectures and GPUs, accuracy from training-free proxies, and a search by both."""

    study: Literal["eenas"]
    """Selects this study."""
    tables: dict[ItemName, Energy] = Field(min_length=1)
    """Of measured energy, by names of your choice. Each gets a predictor."""
    cells: Cells | None = None
    """Files, or `simulated`. With them, the proxies are chosen and scored, and so are picks if a table has cells."""
    split: Split = Split()
    predictor: Predictor = Predictor()
    agreement: Agreement | None = None
    searches: dict[ItemName, Search] = Field(default_factory=dict)
    """By names of your choice."""
    evaluation: Evaluation = Evaluation()
    report: Report = Report()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.agreement and not self.cells:
            raise ValueError("agreement: it needs `cells` to compare with. Add them, or remove it.")
        return self
