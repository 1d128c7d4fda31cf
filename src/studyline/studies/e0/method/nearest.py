"""The baseline without training: replay what followed the most similar step with the most similar words."""

import numpy as np
import torch
from torch import Tensor, nn

from studyline.studies.e0.data.episodes import Episodes
from studyline.studies.e0.method.encoder import bag_of_words
from studyline.studies.e0.method.frames import Seen, spread
from studyline.studies.e0.method.network import Design
from studyline.studies.e0.method.training import chunks_at, seen_at
from studyline.studies.e0.settings import Sampling

_ANGLE_WEIGHT, _THUMBNAIL, _AT_ONCE, _MOST_ROWS, _MOST_NUMBERS = 0.6, 12, 1024, 500_000, 50_000_000


class Nearest:
    device = torch.device("cpu")

    def __init__(self, episodes: Episodes, design: Design) -> None:
        self.layout, self.design, self._episodes = episodes.layout, design, episodes
        most = min(_MOST_ROWS, _MOST_NUMBERS // (self.layout.state_size + 3 * _THUMBNAIL**2 * len(self.layout.cameras)))
        self._rows = np.sort(episodes.sample("training", most))
        self._scale = spread(torch.from_numpy(episodes.states[self._rows]))
        batches = (seen_at(episodes, self._rows[at : at + _AT_ONCE], 1) for at in range(0, len(self._rows), _AT_ONCE))
        states, pictures = map(torch.cat, zip(*map(self._features, batches), strict=True))
        # The pictures together weigh as much as the state does.
        self._picture_scale = pictures.var(0).sum().sqrt() / max(1, states.shape[1]) ** 0.5 if pictures.numel() else 1
        self._keys = torch.cat([states, pictures / self._picture_scale], 1)
        tasks, self._task_of_row = torch.from_numpy(episodes.instructions[self._rows]).unique(return_inverse=True)
        self._words = torch.stack([bag_of_words(self.layout.instructions[each]) for each in tasks])

    def chunks(self, seen: Seen, sampling: Sampling, generator: torch.Generator) -> Tensor:
        states, pictures = self._features(seen)
        distances = torch.cdist(torch.cat([states, pictures / self._picture_scale], 1), self._keys)
        likeness = torch.stack([bag_of_words(each) for each in seen.instructions]) @ self._words.T
        closest = likeness >= likeness.amax(1, keepdim=True)
        distances.masked_fill_(~closest[:, self._task_of_row], torch.inf)
        return chunks_at(self._episodes, self._rows[distances.argmin(1).numpy()], self.design.actions.horizon)

    def _features(self, seen: Seen) -> tuple[Tensor, Tensor]:
        states = seen.states[:, -1] / self._scale
        if pose := self.design.observation.pose:
            angle = seen.states[:, -1, pose[2] : pose[2] + 1]
            states[:, pose[2]] = 0
            states = torch.cat([states, _ANGLE_WEIGHT * angle.cos(), _ANGLE_WEIGHT * angle.sin()], 1)
        images = seen.images.flatten(0, 1).permute(0, 3, 1, 2).float()
        small = nn.functional.adaptive_avg_pool2d(images, _THUMBNAIL)
        return states, small.reshape(len(states), len(self.layout.cameras) * 3 * _THUMBNAIL**2)
