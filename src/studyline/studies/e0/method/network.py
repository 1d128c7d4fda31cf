"""From observations to chunks of actions, and the one file that holds it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from studyline.learning.language.weights import Weights, followed, trained_on
from studyline.learning.weights import load_weights, save_weights
from studyline.studies.e0.data.episodes import Layout
from studyline.studies.e0.method.encoder import Encoder
from studyline.studies.e0.method.frames import Frames, Seen
from studyline.studies.e0.method.heads import HEADS
from studyline.studies.e0.settings import Actions, Head, Network, Observation, Sampling

_FILE = "network.safetensors"


@dataclass(frozen=True)
class Design:
    observation: Observation
    actions: Actions
    head: Head
    network: Network


@dataclass(frozen=True)
class _Description:
    layout: Layout
    design: Design
    versions: dict[str, str]
    """Of the pretrained encoders."""


class ChunkNetwork(nn.Module):
    def __init__(self, layout: Layout, design: Design) -> None:
        super().__init__()
        self.layout, self.design = layout, design
        self.frames = Frames(layout, design.observation, design.actions)
        self.encoder = Encoder(layout, self.frames.size, design.network)
        self.head = HEADS[design.head.kind](design.actions.horizon * layout.action, design.head, design.network)

    @classmethod
    def load(cls, folder: Path, device: str = "cpu") -> Self:
        tensors, described = load_weights(folder / _FILE, _Description)
        shape = described.design.network
        pinned = {
            name: trained_on(followed(getattr(shape, name), folder), each, None)
            for name, each in described.versions.items()
        }
        with torch.random.fork_rng([]):
            network = cls(described.layout, replace(described.design, network=shape.model_copy(update=pinned)))
        network.load_state_dict(tensors)
        return network.to(device)

    def save(self, folder: Path) -> None:
        used = {"vision": bool(self.layout.cameras), "text": self.encoder.reads}
        encoders = {name: getattr(self.design.network, name) for name in used if used[name]}
        versions = {name: Weights(encoder).version for name, encoder in encoders.items() if encoder}
        # The instructions are the user's data. The network needs to know only whether there were several.
        layout = replace(self.layout, instructions=("",) * min(2, len(self.layout.instructions)))
        save_weights(folder / _FILE, self.state_dict(), _Description(layout, self.design, versions))

    @property
    def device(self) -> torch.device:
        return self.frames.low.device

    def loss(self, seen: Seen, chunks: Tensor) -> Tensor:
        return self.head.loss(self._context(seen), self.frames.normalised(chunks, seen.states))

    @torch.no_grad()
    def chunks(self, seen: Seen, sampling: Sampling, generator: torch.Generator) -> Tensor:
        """Batch × horizon × actions, on the CPU."""
        seen = seen.to(self.device)
        return self.frames.actions(self.head.sample(self._context(seen), sampling, generator), seen.states).cpu()

    def _context(self, seen: Seen) -> Tensor:
        return self.encoder.forward(self.frames.features(seen.states), seen)
