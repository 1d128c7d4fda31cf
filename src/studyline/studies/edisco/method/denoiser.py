"""A trained network, with what it cost to train, and the heatmaps that it samples. The shipped ones lie beside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, TypeAdapter

from studyline.errors import InputError
from studyline.learning.threads import torch_threads
from studyline.learning.weights import load_weights, save_weights
from studyline.sources.routing.instance import Walk
from studyline.studies.edisco.method.decoding import decode, per_length
from studyline.studies.edisco.method.geometry import Pairs, Plane
from studyline.studies.edisco.method.graphs import Batch, Graph, graph_of
from studyline.studies.edisco.method.model import EdgeNetwork
from studyline.studies.edisco.method.samplers import sample
from studyline.studies.edisco.settings import Kind, Network, Sampling

_SHIPPED = Path(__file__).parent
_WEIGHTS = {"tsp": "tsp.safetensors", "cvrp": "cvrp.safetensors", "partition": "partition.safetensors"}
_COURSES = {"tsp": "tsp.json", "cvrp": "cvrp.json", "partition": "partition.json"}  # in full, for the fingerprint
_BATCH_EDGES = 4000  # so that a layer's arrays stay in a CPU's cache
_GPU_BATCH_EDGES = 500_000


class Heatmaps(NamedTuple):
    """Of one instance: each sample's probability of each edge."""

    plane: Plane
    pairs: Pairs
    heat: NDArray[np.float64]

    def decoded(self, sampling: Sampling) -> list[Walk]:
        scores = per_length(self.plane, self.pairs, self.heat) if sampling.ranking == "per_length" else self.heat
        return [decode(self.plane, self.pairs, each) for each in scores]


class Progress(BaseModel):
    """After an epoch, with all earlier stretches of training counted in."""

    samples: int
    seconds: float
    """The training process's CPU time."""
    gap: float | None
    """On the validation instances, in percent, without local search."""


@dataclass
class Denoiser:
    kind: Kind
    network: EdgeNetwork
    course: list[Progress] = field(default_factory=list)

    @classmethod
    def untrained(cls, kind: Kind, shape: Network) -> Self:
        return cls(kind, EdgeNetwork(shape, capacitated=kind != "tsp").eval())

    @classmethod
    def load(cls, kind: Kind, folder: Path | None = None) -> Self:
        """From a pipeline's model folder, or the shipped one."""
        file = Path(folder or _SHIPPED, _WEIGHTS[kind])
        tensors, shape = load_weights(file, Network, "the weights in an edisco pipeline's model folder")
        loaded = cls.untrained(kind, shape)
        try:
            loaded.network.load_state_dict(tensors)
        except RuntimeError:
            raise InputError(f"{file}: expected the weights of a {kind} network.") from None
        if (course := file.with_name(_COURSES[kind])).is_file():
            loaded.course = TypeAdapter(list[Progress]).validate_json(course.read_bytes())
        return loaded

    def save(self, folder: Path) -> None:
        """The course stands apart, since its times would make equal weights differ."""
        save_weights(folder / _WEIGHTS[self.kind], self.network.state_dict(), self.network.shape)
        (folder / _COURSES[self.kind]).write_bytes(TypeAdapter(list[Progress]).dump_json(self.course, indent=1))

    def heatmaps(self, planes: Sequence[Plane], sampling: Sampling, seed: int, first: int = 0) -> list[Heatmaps]:
        """A sample's noise follows from the seed, its number, and its instance's number, counted from `first`."""
        graphs = [graph_of(plane, self.network.shape) for plane in planes]
        wanted = [
            (graph, np.random.default_rng([seed, number, drawn]))
            for number, graph in enumerate(graphs, first)
            for drawn in range(sampling.samples)
        ]
        most = _GPU_BATCH_EDGES if self.network.seen.is_cuda else _BATCH_EDGES
        heats = (heat for part in _in_batches(wanted, most) for heat in self._sample(part, sampling))
        return [
            Heatmaps(plane, graph.pairs, np.array([next(heats) for _ in range(sampling.samples)]))
            for plane, graph in zip(planes, graphs, strict=True)
        ]

    @torch.no_grad()
    @torch_threads(1)  # the arrays are small, and on a busy machine more threads are many times slower
    def _sample(self, part: list[tuple[Graph, np.random.Generator]], sampling: Sampling) -> list[NDArray[np.float64]]:
        like, rows = self.network.seen, 1 + self.network.shape.directed
        batch, edges = Batch.of([graph for graph, _ in part], like), [graph.pairs.shape[1] for graph, _ in part]

        def predict(bits: torch.Tensor, time: float) -> torch.Tensor:
            logits: torch.Tensor = self.network(batch, bits, like.new_full((len(part),), time))[-1]
            return logits.double().sigmoid()

        def coins() -> torch.Tensor:
            drawn = [rng.random((rows, count)) for (_, rng), count in zip(part, edges, strict=True)]
            return torch.from_numpy(np.hstack(drawn)).to(like.device)

        heat = sample(predict, coins, sampling.sampler, sampling.steps).mean(0).cpu().numpy()
        return np.split(heat, np.cumsum(edges)[:-1])


def _in_batches(
    wanted: list[tuple[Graph, np.random.Generator]], most: int
) -> Iterator[list[tuple[Graph, np.random.Generator]]]:
    start, edges = 0, 0
    for end, (graph, _) in enumerate(wanted, 1):
        edges += graph.pairs.shape[1]
        if edges >= most or end == len(wanted):
            yield wanted[start:end]
            start, edges = end, 0
