"""The keys of an `edisco` pipeline."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from studyline.sections import Intervals, ItemName, with_defaults
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.routing.settings import PointsFormat, Problem

Layout = Literal["uniform", "cluster", "explosion", "implosion"]
Sampler = Literal["euler", "ddim", "deis", "pndm", "dpm2", "heun", "rk4"]
Search = Literal["none", "2opt", "iterated"]
Geometry = Literal["equivariant", "coordinates", "both"]
Kind = Literal["tsp", "cvrp", "partition"]
"""What a network predicts: a tour's edges, routes' edges, or which customers share a route."""
MOST_LABELLED = 5_000
"""PyVRP holds every distance, so its memory grows with the square of the nodes."""


_FOR_FILES = ("optima", "problem", "size", "capacity")


def _as_span(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _check_span(span: tuple[int, int]) -> tuple[int, int]:
    if not 1 <= span[0] <= span[1]:
        raise ValueError("Expected a number above 0, or [least, most].")
    return span


Span = Annotated[
    tuple[int, int],
    BeforeValidator(_as_span, json_schema_input_type=int | tuple[int, int]),
    AfterValidator(_check_span),
]


class Labels(Settings):
    """How PyVRP solves the instances that come without a solution."""

    iterations: int = Field(1000, ge=1)
    """PyVRP's."""
    kicks: int = Field(0, ge=0)
    """For each node, in an iterated search of our own, from whose result PyVRP then starts. That is far quicker."""


class Generation(Settings):
    """Random instances in the unit square. Demands are 1 to 9."""

    problem: Problem = "tsp"
    """Tours, or routes from a depot."""
    size: Span = (50, 50)
    """Cities or customers, or [least, most]."""
    count: int = Field(ge=1, le=1_000_000)
    """Instances. Raising it keeps the earlier ones."""
    layout: Layout = "uniform"
    """How the points lie."""
    capacity: Span | None = None
    """Or [least, most], drawn evenly in its logarithm. By default the paper's for the size."""
    seed: int = Field(0, ge=0)
    """The instances also depend on the set's name and section, and not on the pipeline's seed."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.size[0] < 4 or self.size[1] >= MOST_LABELLED:
            raise ValueError(f"size: expected 4 to {MOST_LABELLED - 1:,}, which PyVRP can label.")
        if self.capacity and (self.problem == "tsp" or self.capacity[0] < 9):
            raise ValueError("capacity: expected `problem: cvrp`, and 9 or more, which is the largest demand.")
        return self


class InstanceSet(PointsFormat):
    """Instances from files, or random ones."""

    path: InputPath | None = None
    """An instance's file, a folder of them with any solutions, or a file with an instance on each line."""
    optima: InputPath | None = None
    """A table of `name, optimum`, for files whose best cost is known but not their solution."""
    problem: Problem | None = None
    """Use only the files of one problem. A set cannot hold both."""
    size: Span | None = None
    """Use only the files with [least, most] cities or customers."""
    generate: Generation | None = None
    labels: Labels = Labels()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.path is None) == (self.generate is None):
            raise ValueError("Expected either `path` or `generate`.")
        if self.generate and (misplaced := [key for key in _FOR_FILES if getattr(self, key)]):
            raise ValueError(f"{misplaced[0]}: here it is for `path`. Remove it, or move it into `generate`.")
        return self


class Split(Settings):
    """Of the training sets."""

    validation: int = Field(64, ge=1)
    """The first so many instances of each, but a fifth at most, are scored after each epoch and not trained on."""


class Network(Settings):
    """A network that starts from random weights, and its graph. Stored weights keep their own."""

    preset: Literal["small", "paper"] = "small"
    """`paper` changes the defaults here, in `training` and in `sampling` to the authors'."""
    layers: int = Field(12, ge=1, le=64)
    """Rounds of messages."""
    state: int = Field(32, ge=4, le=1024, multiple_of=2)
    """Channels of a node and of an edge."""
    width: int = Field(48, ge=4, le=2048)
    """Channels of a message, and of the MLPs."""
    hidden_layers: int = Field(0, ge=0, le=4)
    """Added to the MLPs of messages, edges and coordinates."""
    probes: int = Field(5, ge=0)
    """Times on the way that it predicts the edges, and is told of their subtours and loads. The paper has none."""
    geometry: Geometry = "equivariant"
    """What it sees: distances alone, embedded coordinates alone, or both."""
    directed: bool = False
    """A bit for each ordered pair, which marks a node's successor. Otherwise one for each edge."""
    dense_up_to: int = Field(0, ge=0, le=500)
    """Instances of so many nodes or fewer have every edge."""
    neighbours: int = Field(4, ge=2, le=200)
    """Others have those to each node's nearest, and in a CVRP to the depot."""
    delaunay: bool = True
    """They also have the Delaunay triangulation's, which join clusters."""
    radial: int = Field(12, ge=0, le=200)
    """A CVRP also has those to each customer's nearest when steps towards the depot count for less, as routes run."""
    local_units: bool = True
    """Distances are measured against the spacing of nearby nodes, not against the whole instance."""


class Training(Settings):
    """A network is trained for each problem in `training_sets`. For any other, the shipped one is used."""

    start: Literal["random", "shipped"] = "random"
    """The first weights."""
    weights: InputPath | None = None
    """Or start from those in another pipeline's model folder, to go on in stretches or at a larger size."""
    epochs: int = Field(10, ge=1)
    """Checkpoints, losses and validation gaps are kept after each."""
    steps_per_epoch: int = Field(200, ge=1)
    """Batches in an epoch."""
    batch_size: int = Field(16, ge=1)
    """Instances in a step."""
    optimiser: Literal["muon", "adamw"] = "muon"
    """AdamW is the paper's. Gradients are clipped at 1."""
    learning_rate: float = Field(0.015, gt=0)
    """Before its warm-up and cosine decay scale it."""
    weighting: Literal["noisy", "paper"] = "noisy"
    """`noisy` draws more times near 1, where the work is. The paper draws them evenly, and weighs them by 1 − √t."""
    validation_steps: int = Field(20, ge=0, le=1000)
    """Of Euler's sampler, for the validation gap. `sampling` is not used, so that a change there retrains nothing."""
    augment: bool = False
    """Turn and mirror each instance at random. It changes nothing for an equivariant network."""


class Sampling(Settings):
    """From a network to solutions."""

    sampler: Sampler = "deis"
    """How predictions are combined before the exact posterior."""
    steps: int = Field(10, ge=0, le=1000)
    """With 0, a single call gives the heatmap."""
    samples: int = Field(1, ge=1, le=1024)
    """The shortest of so many solutions counts."""
    ranking: Literal["per_length", "probability"] = "per_length"
    """Edges are taken by their probability over their length, which is edge expansion, or by it alone."""


class Solving(Settings):
    """The options of `solve`. Those that are None follow from the instance's size."""

    method: Literal["model", "distance", "decomposed"] = "model"
    sampler: Sampler = Sampling().sampler
    steps: int = Field(Sampling().steps, ge=0, le=1000)
    samples: int | None = Field(None, ge=1, le=1024)
    search: Search = "iterated"
    kicks: int | None = Field(None, ge=0, le=10**12)
    seed: int = Field(0, ge=0)


class Comparison(Settings):
    """What is compared on the test sets."""

    solved: int = Field(32, ge=0)
    """The first so many instances of each set also go through `solve`'s defaults, and their controls."""
    solved_on: Names = ()
    """The test sets on which they do. By default, all."""
    decomposed_from: int = Field(200, ge=2)
    """CVRPs with so many customers or more are also solved by decomposition."""
    ablated_on: Names = ()
    """The test sets on which the ablations are scored. By default, all of their problem."""


class Report(Settings):
    """The page."""

    title: str = "Tours and vehicle routes"
    """Its heading."""


_PAPER: dict[str, dict[str, Any]] = {
    "network": {"layers": 12, "state": 64, "width": 256, "hidden_layers": 1, "probes": 0, "directed": True}
    | {"dense_up_to": 101, "neighbours": 50, "delaunay": False, "radial": 0, "local_units": False},
    "training": {"optimiser": "adamw", "learning_rate": 2e-4, "weighting": "paper", "validation_steps": 5},
    "sampling": {"sampler": "deis", "steps": 5},
}


class EdiscoSettings(PipelineSettings):
    """An equivariant diffusion solver for TSP and CVRP: training, ablations and gaps."""

    study: Literal["edisco"]
    """Selects this study."""
    training_sets: dict[ItemName, InstanceSet] = Field(default_factory=dict)
    """By names of your choice."""
    test_sets: dict[ItemName, InstanceSet] = Field(default_factory=dict)
    """Likewise."""
    split: Split = Split()
    network: Network = Network()
    training: Training | None = None
    partition: Training | None = None
    """Also train the network that splits a large CVRP into routes."""
    ablations: Training | None = None
    """Train the equivariant network and its coordinate-embedding controls alike, on all the data and on half."""
    sampling: Sampling = Sampling()
    comparison: Comparison = Comparison()
    evaluation: Intervals = Intervals()
    report: Report = Report()

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, data: Any) -> Any:
        network = data.get("network") if isinstance(data, dict) else None
        if not isinstance(network, dict) or network.get("preset") != "paper":
            return data
        trained = {
            key: _PAPER["training"] for key in ("training", "partition", "ablations") if data.get(key) is not None
        }
        return with_defaults(data, {key: _PAPER[key] for key in ("network", "sampling")} | trained)

    @model_validator(mode="after")
    def _check(self) -> Self:
        faults = []
        if not self.test_sets:
            faults.append("test_sets: there is none. Add one, with `path` or `generate`.")
        trained = [key for key in ("training", "partition", "ablations") if getattr(self, key)]
        if trained and not self.training_sets:
            faults.append(f"{trained[0]}: there is nothing to train on. Add `training_sets`.")
        if self.training_sets and not trained:
            faults.append("training_sets: nothing would train on them. Add `training: {epochs: 10}`, or remove them.")
        if (own := self.ablations) and (own.start != "random" or own.weights or own.augment):
            faults.append("ablations: each starts from random weights, and sets `augment` itself. Remove those keys.")
        for key in ("solved_on", "ablated_on"):
            if not set(getattr(self.comparison, key)) <= set(self.test_sets):
                faults.append(f"comparison.{key}: expected some of the test sets: {', '.join(self.test_sets)}.")
        if faults:
            raise ValueError("\n".join(faults))
        return self
