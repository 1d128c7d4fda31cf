"""The latent context. The ensemble's recurrent state needs offline profiles, which a control system does not have.

So a small recurrent network learns to give that state's principal components from real-time signals alone.
"""

import torch
from torch import Tensor, nn

from studyline.learning.fit import repeatable
from studyline.studies.tokamak.method.converter import Converter, signals_along
from studyline.studies.tokamak.method.dynamics import Ensemble
from studyline.studies.tokamak.method.fitting import Fitting
from studyline.studies.tokamak.method.logs import Logs, Stretch
from studyline.studies.tokamak.settings import Latent

_BATCH, _RATE, _FOR_COMPONENTS = 32, 0.01, 200


class Observer(nn.Module):
    def __init__(self, inputs: int, memory: int, size: int) -> None:
        super().__init__()
        self.cell, self.last = nn.GRUCell(inputs, memory), nn.Linear(memory, size)

    def along(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The contexts for steps × shots × inputs, and the last memory."""
        memories = [self.cell(frames[0])]
        for frame in frames[1:]:
            memories.append(self.cell(frame, memories[-1]))
        return self.last(torch.stack(memories)), memories[-1]


def train_observer(
    logs: Logs, ensemble: Ensemble, converter: Converter, converted: bool, latent: Latent, fitting: Fitting
) -> tuple[Observer, list[float]]:
    def joined(stretch: Stretch) -> Tensor:
        return ensemble.memories(stretch).permute(1, 2, 0, 3).flatten(2)

    with repeatable(fitting.seed, fitting.compute):
        sample = logs.draw(logs.some(_FOR_COMPONENTS), ensemble.shape.sequence)
        memories = joined(sample)[sample.real]
        variances, axes = (each[..., -latent.size :] for each in torch.linalg.eigh(memories.T.cov()))
        centre, whitening = memories.mean(0), axes / variances.clamp(min=1e-6).sqrt()
        observer = Observer(logs.realtime.shape[1] + sample.known.shape[-1], ensemble.shape.memory, len(variances))

    def loss() -> Tensor:
        drawn = logs.draw(logs.some(_BATCH), ensemble.shape.sequence)
        contexts, _ = observer.along(torch.cat([signals_along(converter, drawn.state, converted), drawn.known], -1))
        return torch.square(contexts - (joined(drawn) - centre) @ whitening)[drawn.real].mean()

    return observer, fitting("context", observer, loss, latent.steps, _RATE)
