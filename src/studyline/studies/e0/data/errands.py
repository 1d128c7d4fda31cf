"""A small world: go to the disc that the instruction names, round a pillar. The expert passes it on either side."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

_COLOURS = {"red": (220, 50, 40), "green": (30, 160, 80), "blue": (40, 90, 220)}
_SIDE, _STRIDE, _DISC, _PILLAR, _DETOUR = 64, 0.1, 0.16, 0.22, 0.5
_PIXELS = np.stack(np.meshgrid(np.linspace(-1, 1, _SIDE), np.linspace(1, -1, _SIDE)), -1)


class Errands(gymnasium.Env[dict[str, Any], NDArray[np.float32]]):
    """The discs' places are only in the image. Touching the pillar or another disc ends the episode."""

    metadata: ClassVar = {"render_modes": ["rgb_array"], "render_fps": 10}  # type: ignore[misc]

    def __init__(self, wanted: str = "red", render_mode: str | None = None) -> None:
        self.wanted, self.render_mode = list(_COLOURS).index(wanted), render_mode
        self.action_space = spaces.Box(-1, 1, (2,))
        self.observation_space = spaces.Dict(
            {
                "observation.state": spaces.Box(-1, 1, (2,)),
                "observation.images.top": spaces.Box(0, 255, (_SIDE, _SIDE, 3), np.uint8),
            }
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        super().reset(seed=seed)
        rng = self.np_random
        self.agent, self.side = np.array([rng.uniform(-0.2, 0.2), -0.85]), rng.choice([-1, 1])
        self.discs = np.column_stack([rng.permutation([-0.6, 0, 0.6]), [0.75] * 3]) + rng.uniform(-0.08, 0.08, (3, 2))
        self.scene = np.full((_SIDE, _SIDE, 3), 245, np.uint8)
        _draw(self.scene, np.zeros(2), _PILLAR, (150, 150, 150))
        for place, colour in zip(self.discs, _COLOURS.values(), strict=True):
            _draw(self.scene, place, _DISC, colour)
        return self._observation(), {}

    def step(self, action: NDArray[np.float32]) -> tuple[dict[str, Any], float, bool, bool, dict[str, Any]]:
        self.agent = np.clip(self.agent + _STRIDE * np.clip(action, -1, 1), -1, 1)
        touched = np.linalg.norm(self.discs - self.agent, axis=1) < _DISC
        success, ended = bool(touched[self.wanted]), bool(touched.any() or np.linalg.norm(self.agent) < _PILLAR)
        return self._observation(), float(success), ended, False, {"is_success": success}

    def render(self) -> Any:
        return _draw(self.scene.copy(), self.agent, 0.07, (20, 20, 20))

    def expert(self) -> NDArray[np.float64]:
        x, y = self.discs[self.wanted]
        if self.agent[1] < 0.1:
            x, y = self.side * _DETOUR, max(-0.2, self.agent[1] + 0.3)
        elif abs(x - self.agent[0]) > 0.15:
            y = 0.42
        heading = np.array([x, y]) - self.agent
        return np.asarray(heading / np.linalg.norm(heading))

    def _observation(self) -> dict[str, Any]:
        return {"observation.state": self.agent.astype(np.float32), "observation.images.top": self.render()}


def _draw(
    picture: NDArray[np.uint8], centre: NDArray[np.float64], radius: float, colour: tuple[int, int, int]
) -> NDArray[np.uint8]:
    picture[np.square(_PIXELS - centre).sum(-1) < radius**2] = colour
    return picture
