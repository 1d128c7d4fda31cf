"""Training a denoiser, on Lightning."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import lightning
import numpy as np
import torch
from numpy.typing import NDArray

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit, repeatable
from studyline.learning.muon import Muon
from studyline.learning.schedule import scheduled
from studyline.settings import Compute
from studyline.studies.edisco.data.cases import Case
from studyline.studies.edisco.method.denoiser import Denoiser, Progress
from studyline.studies.edisco.method.geometry import Plane
from studyline.studies.edisco.method.graphs import Batch, Graph, clean_bits, graph_of
from studyline.studies.edisco.method.model import loss
from studyline.studies.edisco.settings import Kind, Network, Sampling, Training

Example = tuple[Graph, NDArray[np.bool_]]
_KEPT_EDGES = 15_000_000  # about 1 GB. Graphs beyond it are made again whenever they are drawn
_PAPER_DECAY = 1e-5


def first_weights(kind: Kind, network: Network, training: Training, seed: int, compute: Compute) -> Denoiser:
    if training.weights or training.start == "shipped":
        return Denoiser.load(kind, training.weights)
    with repeatable(seed, compute):
        return Denoiser.untrained(kind, network)


def train(
    denoiser: Denoiser,
    cases: Sequence[Case],
    validation: Sequence[Case],
    training: Training,
    seed: int,
    compute: Compute,
    kept: Kept = NOTHING_KEPT,
    label: str | None = None,
) -> list[float]:
    """In place, adding to its course. Returns each epoch's loss."""
    learner = _Learner(denoiser, validation, training)
    losses = fit(learner, _Feed(learner, cases, seed), training.epochs, seed, compute, kept, label or denoiser.kind)
    denoiser.network.eval()
    return losses


def mean_gap(denoiser: Denoiser, cases: Sequence[Case], steps: int) -> float:
    """Of one sample each, without local search."""
    sampling = Sampling(sampler="euler", steps=steps)
    heatmaps = denoiser.heatmaps([Plane(case.instance) for case in cases], sampling, 0)
    return float(np.mean([case.gap(*each.decoded(sampling)) for case, each in zip(cases, heatmaps, strict=True)]))


class _Learner(lightning.LightningModule):
    def __init__(self, denoiser: Denoiser, validation: Sequence[Case], plan: Training) -> None:
        super().__init__()
        self.denoiser, self.network = denoiser, denoiser.network.train()
        self.validation, self.plan = validation, plan

    def on_train_epoch_start(self) -> None:
        self.started = time.process_time()

    def training_step(self, examples: "_Examples") -> torch.Tensor:
        clean = torch.from_numpy(np.hstack(examples.bits)).to(self.device)
        return loss(self.network, Batch.of(examples.graphs, self.network.seen), clean, self.plan.weighting == "paper")

    def on_before_optimizer_step(self, optimizer: Any) -> None:
        torch.nn.utils.clip_grad_norm_(self.parameters(), 1, foreach=True)

    def on_train_batch_end(self, outputs: Any, batch: Any, index: int) -> None:
        """The epoch's own hook would come after its checkpoint."""
        if index + 1 < self.plan.steps_per_epoch:
            return
        course, seconds = self.denoiser.course, time.process_time() - self.started
        before = course[-1] if course else Progress(samples=0, seconds=0, gap=None)
        self.network.eval()
        gap = (
            round(mean_gap(self.denoiser, self.validation, self.plan.validation_steps), 4) if self.validation else None
        )
        self.network.train()
        samples = before.samples + self.plan.steps_per_epoch * self.plan.batch_size
        course.append(Progress(samples=samples, seconds=round(before.seconds + seconds, 2), gap=gap))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["course"] = [each.model_dump() for each in self.denoiser.course]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.denoiser.course = [Progress(**each) for each in checkpoint["course"]]

    def configure_optimizers(self) -> Any:
        rate, steps = self.plan.learning_rate, self.plan.epochs * self.plan.steps_per_epoch
        if self.plan.optimiser == "muon":
            return scheduled(Muon(self.parameters(), rate), steps)
        return scheduled(torch.optim.AdamW(self.parameters(), rate, weight_decay=_PAPER_DECAY, fused=True), steps)


class _Examples:
    """No list or dataclass, since Lightning would search one for tensors at every step."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.graphs, self.bits = zip(*examples, strict=True)


class _Feed:
    """An epoch's batches follow from its number, so a resumed fit is shown the same ones."""

    def __init__(self, learner: _Learner, cases: Sequence[Case], seed: int) -> None:
        self.learner, self.cases, self.seed = learner, cases, seed
        self.made: dict[int, Example] = {}
        self.room = _KEPT_EDGES

    def __len__(self) -> int:
        return self.learner.plan.steps_per_epoch

    def __iter__(self) -> Iterator[_Examples]:
        plan, rng = self.learner.plan, np.random.default_rng([self.seed, self.learner.current_epoch])
        for drawn in rng.integers(len(self.cases), size=(len(self), plan.batch_size)).tolist():
            examples = map(self._example, drawn)
            yield _Examples([(_turned(graph, rng) if plan.augment else graph, bits) for graph, bits in examples])

    def _example(self, index: int) -> Example:
        if index in self.made:
            return self.made[index]
        (instance, walk, *_), shape = self.cases[index], self.learner.network.shape
        assert walk is not None
        graph = graph_of(Plane(instance), shape)
        example = graph, clean_bits(instance, walk, graph.pairs, self.learner.denoiser.kind, shape.directed)
        if self.room > 0:
            self.made[index], self.room = example, self.room - graph.pairs.shape[1]
        return example


def _turned(graph: Graph, rng: np.random.Generator) -> Graph:
    angle, mirror = rng.uniform(0, 2 * np.pi), rng.choice([-1, 1])
    turn = np.array([[np.cos(angle), np.sin(angle)], [-mirror * np.sin(angle), mirror * np.cos(angle)]])
    return graph._replace(points=graph.points @ turn)
