"""An observation as one vector. It is made once for a chunk, and every step of sampling reuses it."""

import re
import zlib
from functools import lru_cache
from itertools import pairwise

import torch
from torch import Tensor, nn

from studyline.studies.e0.data.episodes import Layout
from studyline.studies.e0.method.frames import Seen, spread
from studyline.studies.e0.method.pretrained import FrozenText, FrozenVision
from studyline.studies.e0.method.trunk import Block
from studyline.studies.e0.settings import Network

_WORDS, _PATCH, _FINEST, _DEGREES, _POINT_SCALE = 512, 4, 16, 10.0, 3.0


def bag_of_words(text: str) -> Tensor:
    """Words and their pairs, hashed, at unit length."""
    words, counts = re.findall(r"\w+", text.casefold()), torch.zeros(_WORDS)
    for each in (*words, *map(" ".join, pairwise(words))):
        counts[zlib.crc32(each.encode()) % _WORDS] += 1
    return nn.functional.normalize(counts, dim=0)


class Keypoints(nn.Module):
    """Convolutions, and where in the image each of their channels peaks."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(3, channels, _PATCH, _PATCH)]
        side //= _PATCH
        while side >= 2 * _FINEST:
            layers, side = [*layers, nn.SiLU(), nn.Conv2d(channels, channels, 2, 2)], side // 2
        for dilation in (1, 2):
            layers += [nn.SiLU(), nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation)]
        self.layers, self.size = nn.Sequential(*layers), 2 * channels
        self.layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> Tensor:
        maps = self.layers(4 * (images - images.mean((2, 3), keepdim=True)))
        line = torch.linspace(-_POINT_SCALE, _POINT_SCALE, maps.shape[-1], device=maps.device)
        return torch.flatten(maps.flatten(2).softmax(-1) @ torch.cartesian_prod(line, line), 1)


class Pooled(nn.Module):
    """A frozen encoder's grid of features, with fewer channels."""

    def __init__(self, frozen: FrozenVision, channels: int, side: int) -> None:
        super().__init__()
        self.frozen, self.narrow = frozen, nn.Linear(frozen.size, channels)
        self.size = self(torch.zeros(1, 3, side, side)).shape[1]

    def forward(self, images: Tensor) -> Tensor:
        cells = self.frozen(images).flatten(2).mT
        return torch.flatten(self.narrow(nn.functional.layer_norm(cells, cells.shape[-1:])), 1)


class Encoder(nn.Module):
    usual_text: Tensor
    text_scale: Tensor

    def __init__(self, layout: Layout, features: int, shape: Network) -> None:
        super().__init__()
        frozen = FrozenVision(shape.vision, layout.side) if shape.vision and layout.cameras else None
        towers = [
            Pooled(frozen, shape.channels, layout.side) if frozen else Keypoints(shape.channels, layout.side)
            for _ in layout.cameras
        ]
        self.towers, self.reads = nn.ModuleList(towers), len(layout.instructions) > 1
        self._embed = lru_cache(100_000)(FrozenText(shape.text) if shape.text and self.reads else bag_of_words)
        self.register_buffer("usual_text", torch.zeros(len(self._embed("go")) if self.reads else 0))
        self.register_buffer("text_scale", torch.ones(()))
        inputs = features + sum(tower.size + 2 for tower in towers) + len(self.usual_text)
        self.layers = nn.Sequential(nn.Linear(inputs, shape.width), Block(shape.width))

    def fit(self, instructions: list[str]) -> None:
        """Instructions that differ in a word have nearly the same features. Only what sets them apart is kept."""
        if self.reads:
            texts = torch.stack([self._embed(each) for each in sorted(set(instructions))])
            self.usual_text = texts.mean(0)
            self.text_scale = spread((texts - self.usual_text).view(-1, 1))[0] * len(self.usual_text) ** 0.5 / 2

    def forward(self, features: Tensor, seen: Seen) -> Tensor:
        parts = [features, seen.offsets.flatten(1) / _DEGREES]
        parts += [tower(seen.images[:, at].permute(0, 3, 1, 2) / 255) for at, tower in enumerate(self.towers)]
        if self.reads:
            texts = torch.stack([self._embed(each) for each in seen.instructions]).to(features)
            parts.append((texts - self.usual_text) / self.text_scale)
        return torch.as_tensor(self.layers(torch.cat(parts, 1)))
