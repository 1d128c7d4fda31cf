"""Demonstrations as they are stored: one row for each step, with the images on disk."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from studyline.errors import InputError
from studyline.evidence.rules import Rule, Suite
from studyline.evidence.splits import Rows
from studyline.sources.lerobot import Episode
from studyline.stored import load_json, save_json

ACTION = "action"


@dataclass(frozen=True)
class Layout:
    """What a policy sees and does."""

    state: dict[str, int]
    """The size of each feature."""
    cameras: tuple[str, ...]
    side: int
    action: int
    instructions: tuple[str, ...]

    @property
    def state_size(self) -> int:
        return sum(self.state.values())


@dataclass(frozen=True)
class Episodes:
    layout: Layout
    table: pl.DataFrame
    """Each episode's `name`, `part`, `length`, and whether it is a `copy` of another."""
    states: NDArray[np.float32]
    actions: NDArray[np.float32]
    instructions: Rows
    """Places in the layout's."""
    images: NDArray[np.uint8]
    """Steps × cameras × side × side × RGB."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        layout, arrays = load_json(folder / "layout.json", Layout), load_file(folder / "steps.safetensors")
        shape = (len(arrays["actions"]), len(layout.cameras), layout.side, layout.side, 3)
        images = np.memmap(folder / "images.bin", np.uint8, "r", shape=shape) if shape[1] else np.zeros(shape, np.uint8)
        return cls(layout, pl.read_parquet(folder / "episodes.parquet"), images=images, **arrays)

    def per_step(self, column: str) -> NDArray[np.generic]:
        return np.repeat(self.table[column].to_numpy(), self.table["length"])

    def rows(self, part: str) -> Rows:
        return np.flatnonzero(self.per_step("part") == part)

    def sample(self, part: str, most: int) -> Rows:
        """Some of a part's rows, the same ones each time."""
        return np.random.default_rng(0).permutation(self.rows(part))[:most]

    def around(self, rows: Rows, offsets: Iterable[int]) -> Rows:
        """For each row, those at these offsets. Past an episode's ends, its first or last step is repeated."""
        ends = self.table["length"].to_numpy().cumsum()
        episode = np.searchsorted(ends, rows, side="right")
        first, last = np.r_[0, ends][episode], ends[episode] - 1
        return np.asarray(np.clip(rows[:, None] + np.array(list(offsets)), first[:, None], last[:, None]))


def store(folder: Path, episodes: Iterable[tuple[Episode, str, bool]], side: int) -> None:
    """Each episode comes with its part, and whether it is a copy. Only one's images are in memory at a time."""
    table, states, actions, told = [], [], [], []
    places: dict[str, int] = {}
    sizes: dict[str, int] = {}
    with (folder / "images.bin").open("wb") as images:
        for episode, part, is_copy in episodes:
            found = {name: each.shape[1] for name, each in episode.vectors.items()}
            if (sizes := sizes or found) != found:
                raise InputError(f"Episode {episode.name}: expected the sizes {sizes}, and found {found}. Remove it.")
            actions.append(episode.vectors[ACTION])
            states.append(np.hstack([actions[-1][:, :0], *(episode.vectors[each] for each in sizes if each != ACTION)]))
            told += [places.setdefault(text, len(places)) for text in episode.instructions]
            table.append({"name": episode.name, "part": part, "length": len(actions[-1]), "copy": is_copy})
            if episode.images:
                images.write(np.stack(list(episode.images.values()), 1).tobytes())
    action = sizes.pop(ACTION)
    save_json(folder / "layout.json", Layout(sizes, tuple(episode.images), side, action, tuple(places)))
    arrays = {"states": np.vstack(states), "actions": np.vstack(actions), "instructions": np.array(told)}
    save_file(arrays, folder / "steps.safetensors")
    pl.DataFrame(table).write_parquet(folder / "episodes.parquet")


def suite(episodes: Episodes) -> Suite:
    starts = np.r_[0, episodes.table["length"].to_numpy().cumsum()[:-1]]
    faulty = ~np.isfinite(np.hstack([episodes.states, episodes.actions])).all(1)
    frame = episodes.table.with_columns(
        faulty=np.add.reduceat(faulty, starts),
        repeats=(~pl.col("copy")).sum().over("name"),
        varied=int((np.ptp(episodes.actions, axis=0) != 0).sum()),
    )
    rules = [
        Rule("faulty", "finite states and actions", "Remove those episodes, or that feature.", high=0),
        Rule("repeats", "each episode in one file", "Delete the copied file.", high=1),
        Rule("varied", "actions that vary", "Check that the robot's commands were recorded.", low=1),
        Rule("length", "two steps or more in an episode", "Remove those episodes.", low=2, blocking=False),
    ]
    return Suite("The demonstrations", frame, rules).naming(pl.format("episode {}", "name"))
