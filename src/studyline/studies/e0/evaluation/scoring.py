"""Every arm's episodes in the environment, its errors on held-out demonstrations, and its time."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import torch

from studyline.evidence.validation import Validation
from studyline.kept import Kept
from studyline.learning.fit import repeatable
from studyline.learning.workers import share
from studyline.pictures import as_png
from studyline.progress import counter
from studyline.settings import Compute
from studyline.stored import load_json, save_json
from studyline.studies.e0.data.episodes import Episodes
from studyline.studies.e0.evaluation.arms import NEAREST, POLICY, Arm, arms_of
from studyline.studies.e0.evaluation.closed_loop import (
    TEST_SEEDS,
    VALIDATION_SEEDS,
    Conditions,
    Planner,
    Rollout,
    roll_out,
)
from studyline.studies.e0.method.frames import spread
from studyline.studies.e0.method.nearest import Nearest
from studyline.studies.e0.method.network import ChunkNetwork
from studyline.studies.e0.method.policy import load_sampling
from studyline.studies.e0.method.training import chunks_at, seen_at
from studyline.studies.e0.settings import Comparison, Environment, Sampling

FILMED = 3
_MOST_ROWS, _AT_ONCE, _TIMINGS = 2000, 100, 30
_TABLES = ("rollouts", "errors", "times")
_ROLLOUTS = {"seed": pl.Int64, "task": pl.Int64} | dict.fromkeys(("best_reward", "success", "return"), pl.Float64)


@dataclass(frozen=True)
class Scores:
    arms: dict[str, Arm]
    rollouts: pl.DataFrame
    """A row for each arm and seed. Empty without an environment."""
    errors: pl.DataFrame
    """A row for each arm and held-out episode."""
    times: pl.DataFrame

    def save(self, folder: Path) -> None:
        save_json(folder / "arms.json", self.arms, dict[str, Arm])
        for name in _TABLES:
            getattr(self, name).write_parquet(folder / f"{name}.parquet")

    @classmethod
    def load(cls, folder: Path) -> Self:
        tables = (pl.read_parquet(folder / f"{name}.parquet") for name in _TABLES)
        return cls(load_json(folder / "arms.json", dict[str, Arm]), *tables)


def action_errors(planner: Planner, episodes: Episodes, part: str, sampling: Sampling, seed: int) -> pl.DataFrame:
    """Each episode's mean distance from the demonstrator's next actions, in their standard deviations."""
    rows = np.sort(episodes.sample(part, _MOST_ROWS))
    scale = spread(torch.from_numpy(episodes.actions[episodes.rows("training")]))
    generator, errors = torch.Generator(planner.device).manual_seed(seed), []
    for some in np.array_split(rows, -(-len(rows) // _AT_ONCE)):
        found = planner.chunks(seen_at(episodes, some, planner.design.observation.history), sampling, generator)
        errors += (
            ((found[:, : sampling.execute] - chunks_at(episodes, some, sampling.execute)) / scale)
            .abs()
            .mean((1, 2))
            .tolist()
        )
    table = pl.DataFrame({"episode": episodes.per_step("name")[rows].tolist(), "error": errors})
    return table.group_by("episode", maintain_order=True).mean()


def validate(
    network: ChunkNetwork, episodes: Episodes, sampling: Sampling, environment: Environment | None
) -> Validation:
    if environment is None:
        errors = action_errors(network, episodes, "validation", sampling, 0)
        return Validation.on(errors.select("episode"), "minus_action_error", -float(errors["error"].to_numpy().mean()))
    seeds = range(VALIDATION_SEEDS, VALIDATION_SEEDS + environment.validation)
    found = _tabled(roll_out(network, environment, Conditions(sampling), seeds, 0))
    scored = found.select("seed", environment=pl.lit(environment.model_dump_json(exclude={"film", "together"})))
    return Validation.on(scored, environment.score, float(found[environment.score].to_numpy().mean()))


def _tabled(rollouts: Iterable[Rollout]) -> pl.DataFrame:
    rows = [vars(each) | each.scores | {"frames": list(map(as_png, each.frames))} for each in rollouts]
    return pl.DataFrame(rows, _ROLLOUTS | {"rewards": pl.List(pl.Float32), "frames": pl.List(pl.Binary)})


@dataclass(frozen=True)
class Contest:
    """It holds only folders and settings, so that it can be sent to workers."""

    episodes: Path
    model: Path
    controls: Path
    environment: Environment | None
    comparison: Comparison
    seed: int
    compute: Compute

    def score(self, kept: Kept) -> Scores:
        policy, trained = ChunkNetwork.load(self.model), load_json(self.controls / "names.json", list[str])
        settings = load_sampling(self.model), self.environment, self.comparison
        arms = arms_of(trained, policy.design.head, policy.layout, *settings)
        tasks = [partial(self._score_arm, name, arm, kept.under(name)) for name, arm in arms.items()]
        found = list(counter("scoring", "arm", share(tasks, self.compute.per_core), total=len(tasks)))
        rollouts, errors = map(pl.concat, zip(*found, strict=True))
        times = [{"arm": name, "ms": self._milliseconds(arm)} for name, arm in arms.items() if arm.group != "changed"]
        return Scores(arms, rollouts, errors, pl.DataFrame(times))

    def _planner(self, arm: Arm) -> Planner:
        if arm.network == NEAREST:
            return Nearest(Episodes.load(self.episodes), ChunkNetwork.load(self.model).design)
        return ChunkNetwork.load(
            self.model if arm.network == POLICY else self.controls / arm.network, self.compute.device
        )

    def _score_arm(self, name: str, arm: Arm, kept: Kept) -> tuple[pl.DataFrame, pl.DataFrame]:
        with repeatable(self.seed, self.compute.per_core):
            planner, rollouts = self._planner(arm), _tabled([])
            if finished := kept.find():
                rollouts = pl.read_parquet(finished / "rollouts.parquet")
            elif self.environment:
                seeds = range(TEST_SEEDS, TEST_SEEDS + self.comparison.episodes)
                filmed = FILMED if name in (POLICY, "regression") else 0
                rollouts = _tabled(roll_out(planner, self.environment, arm.conditions, seeds, self.seed, filmed))
                kept.keep(lambda folder: rollouts.write_parquet(folder / "rollouts.parquet"))
            errors = pl.DataFrame(schema={"episode": pl.String, "error": pl.Float64})
            if arm.group != "changed":  # those conditions hold only in the environment
                episodes = Episodes.load(self.episodes)
                errors = action_errors(planner, episodes, "test", arm.conditions.sampling, self.seed)
        return rollouts.with_columns(arm=pl.lit(name)), errors.with_columns(arm=pl.lit(name))

    def _milliseconds(self, arm: Arm) -> float:
        """The median for one chunk of one robot, while nothing else is scored."""
        episodes, times = Episodes.load(self.episodes), []
        with repeatable(self.seed, self.compute):
            planner = self._planner(arm)
            seen = seen_at(episodes, episodes.rows("test")[:1], planner.design.observation.history)
            for _ in range(_TIMINGS):
                started = time.perf_counter()
                planner.chunks(seen, arm.conditions.sampling, torch.Generator(planner.device))
                times.append(time.perf_counter() - started)
        return 1000 * float(np.median(times))
