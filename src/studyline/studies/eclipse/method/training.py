"""Training one method. All start from the same weights, and take the same number of steps."""

from collections.abc import Sequence
from dataclasses import dataclass

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit, repeatable
from studyline.settings import Compute
from studyline.sources.pose.images import Photo
from studyline.sources.pose.poses import Array
from studyline.studies.eclipse.method.batches import Batches, Example
from studyline.studies.eclipse.method.learner import Feed, Learner
from studyline.studies.eclipse.method.model import Networks
from studyline.studies.eclipse.settings import METHODS, Architecture, Training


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

    def train(
        self, name: str, compute: Compute, readers: int = 0, kept: Kept = NOTHING_KEPT
    ) -> tuple[Networks, list[float]]:
        """With each epoch's loss."""
        material, method, epochs = self.material, METHODS[name], self.training.epochs
        with repeatable(self.seed, compute):
            networks = Networks(self.architecture, len(material.keypoints))
        pool = material.relit if method.relit else material.examples
        batches = Batches(pool, material.keypoints, self.architecture, self.training, (self.seed,))
        learner = Learner(networks, batches, method.photometric, material.targets if method.adapts else ())
        feed = Feed(learner, readers)
        losses = fit(learner, feed, epochs=epochs, seed=self.seed, compute=compute, label=name, kept=kept)
        return networks.eval(), losses
