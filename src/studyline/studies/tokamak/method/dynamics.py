"""The recurrent probabilistic ensemble. Its members run as one batch.

The recurrent state reads the plasma's state and the commands that led to it, and so is known when the next command is
chosen. The decoder adds the commands' change, and gives a Gaussian for the state's.
"""

from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from studyline.learning.fit import repeatable
from studyline.learning.weights import load_weights, save_weights
from studyline.studies.tokamak.method.fitting import Fitting, bounded, gaussian_loss
from studyline.studies.tokamak.method.logs import Logs, Stretch
from studyline.studies.tokamak.settings import Dynamics

_FILE = "ensemble.safetensors"


class _Linears(nn.Module):
    """One layer of each member, from members × rows × inputs."""

    def __init__(self, members: int, inputs: int, outputs: int, size: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(size * torch.randn(members, inputs, outputs) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, rows, self.weight)


class Ensemble(nn.Module):
    usual_change: Tensor

    def __init__(self, scores: int, actuators: int, replayed: int, shape: Dynamics) -> None:
        super().__init__()
        self.sizes, self.shape = (scores, actuators, replayed), shape
        members, width, inputs = shape.members, shape.width, scores + actuators + replayed
        self.encoder, self.gates = _Linears(members, inputs, width), _Linears(members, width, 3 * shape.memory)
        self.recurrence = _Linears(members, shape.memory, 3 * shape.memory)
        self.decoder = _Linears(members, shape.memory + inputs + actuators, width)
        self.residual, self.last = _Linears(members, width, width), _Linears(members, width, 2 * scores, 0.1)
        self.register_buffer("usual_change", torch.ones(scores))

    @classmethod
    def load(cls, folder: Path, device: str = "cpu") -> Self:
        tensors, (sizes, shape) = load_weights(folder / _FILE, tuple[tuple[int, int, int], Dynamics])
        with torch.random.fork_rng([]):
            ensemble = cls(sizes[0], sizes[1], sizes[2], shape)
        ensemble.load_state_dict(tensors)
        return ensemble.requires_grad_(False).to(device)

    def save(self, folder: Path) -> None:
        save_weights(folder / _FILE, self.state_dict(), (self.sizes, self.shape))

    def remember(self, inputs: Tensor, memory: Tensor | None = None) -> Tensor:
        """The recurrent states, for inputs of members × steps × shots × the state and what is known."""
        members, steps, shots, _ = inputs.shape
        gates = self.gates(nn.functional.silu(self.encoder(inputs.flatten(1, 2)))).view(members, steps, shots, -1)
        size, found = self.shape.memory, []
        if memory is None:
            memory = inputs.new_zeros(members, shots, size)
        for given in gates.unbind(1):
            (given_gates, given_new), (own_gates, own_new) = (
                each.split(2 * size, -1) for each in (given, self.recurrence(memory))
            )
            reset, update = torch.sigmoid(given_gates + own_gates).chunk(2, -1)
            memory = torch.tanh(torch.addcmul(given_new, reset, own_new)).lerp(memory, update)
            found.append(memory)
        return torch.stack(found, 1)

    def change(self, memory: Tensor, inputs: Tensor, moved: Tensor) -> tuple[Tensor, Tensor]:
        """Its mean and its log variance, in units of the usual change."""
        hidden = nn.functional.silu(self.decoder(torch.cat([memory, inputs, moved], -1).flatten(1, -2)))
        output = self.last(hidden + nn.functional.silu(self.residual(hidden))).view(*memory.shape[:-1], -1)
        mean, raw = output.chunk(2, -1)
        return mean, bounded(3 * raw)

    def for_each(self, values: Tensor) -> Tensor:
        return values.expand(self.shape.members, *values.shape)

    def memories(self, stretch: Stretch) -> Tensor:
        return self.remember(self.for_each(torch.cat([stretch.state, stretch.known], -1)))


class Imagined:
    """Shots that go on in the ensemble from the last step of a logged stretch. Each follows one member."""

    def __init__(self, ensemble: Ensemble, past: Stretch) -> None:
        self.ensemble, self.memory = ensemble, ensemble.memories(past)[:, -1]
        self.state, self.applied, self.replayed = past.state[-1], past.applied[-1], past.replayed[-1]
        self._shots = torch.arange(len(self.state), device=self.state.device)

    def advance(self, commands: Tensor, replayed: Tensor, noise: Tensor) -> Tensor:
        """Returns the variance of the members' means, for each score."""
        ensemble, own = self.ensemble, (self._shots % self.ensemble.shape.members, self._shots)
        means, log_variances = ensemble.change(self.memory, self._inputs(), ensemble.for_each(commands - self.applied))
        self.state = self.state + ensemble.usual_change * (means[own] + noise * torch.exp(log_variances[own] / 2))
        self.applied, self.replayed = commands, replayed
        self.memory = ensemble.remember(self._inputs()[:, None], self.memory)[:, 0]
        return (means - means.mean(0)).square().mean(0) * ensemble.usual_change**2

    def _inputs(self) -> Tensor:
        return self.ensemble.for_each(torch.cat([self.state, self.applied, self.replayed], -1))


def train_ensemble(logs: Logs, shape: Dynamics, fitting: Fitting) -> tuple[Ensemble, list[float]]:
    with repeatable(fitting.seed, fitting.compute):
        ensemble = Ensemble(logs.state.shape[1], logs.actuators.shape[1], logs.replayed.shape[1], shape)
        sample = logs.draw(logs.some(1000), shape.sequence)
    ensemble.usual_change = sample.state.diff(dim=0)[sample.real[1:]].square().mean(0).sqrt().clamp(min=1e-6).cpu()

    def loss() -> Tensor:
        drawn = logs.draw(logs.some(shape.members * shape.batch_size), shape.sequence)
        own = Stretch(*(each.unflatten(1, (shape.members, -1)).transpose(0, 1) for each in drawn))
        inputs = torch.cat([own.state, own.known], -1)[:, :-1]
        mean, log_variance = ensemble.change(ensemble.remember(inputs), inputs, (own.commands - own.applied)[:, :-1])
        return gaussian_loss(
            own.state.diff(dim=1) / ensemble.usual_change - mean, log_variance, own.real[:, 1:, :, None]
        )

    return ensemble, fitting("dynamics", ensemble, loss, shape.steps, shape.learning_rate)
