"""Training each method for the same number of steps, from the same start."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit, repeatable
from studyline.settings import Compute
from studyline.sources.pose.images import Photo
from studyline.sources.pose.poses import Array
from studyline.studies.eclipse.model.batches import Batches, Example
from studyline.studies.eclipse.model.learner import Feed, Learner
from studyline.studies.eclipse.model.network import Networks
from studyline.studies.eclipse.model.settings import Architecture, Method, Training


@dataclass(frozen=True)
class Material:
    keypoints: Array
    examples: Sequence[Example]
    relit: Sequence[Example] = ()
    targets: Sequence[Photo] = ()
    """Images to adapt to."""


@dataclass(frozen=True)
class Course:
    material: Material
    architecture: Architecture
    training: Training
    seed: int
    compute: Compute
    readers: int = 0

    def begin(self, kept: Kept = NOTHING_KEPT) -> tuple[Networks, list[float]]:
        """The plain steps that all methods share, with each epoch's loss."""
        with repeatable(self.seed, self.compute):
            networks = Networks(self.architecture, len(self.material.keypoints))
        return networks, self._fit(networks, Method(), 0, "shared steps", kept)

    def finish(
        self, start: Networks, name: str, method: Method, kept: Kept = NOTHING_KEPT
    ) -> tuple[Networks, list[float]]:
        networks = copy.deepcopy(start)
        return networks, self._fit(networks, method, 1, name, kept)

    def _fit(self, networks: Networks, method: Method, stage: int, label: str, kept: Kept) -> list[float]:
        steps = self.training.stages[stage]
        material, epochs, losses = self.material, min(self.training.epochs, steps), []
        if steps:
            pool = material.relit if method.relit and material.relit else material.examples
            seed = self.seed, stage
            batches = Batches([pool], material.keypoints, self.architecture, self.training, seed, steps // epochs)
            learner = Learner(networks.train(), batches, method.photometric, material.targets if method.adapts else ())
            feed = Feed(learner, self.readers)
            losses = fit(learner, feed, epochs=epochs, seed=self.seed, compute=self.compute, label=label, kept=kept)
        networks.eval()
        return losses
