"""Held-out rewards. Every snapshot meets the same prompts with the same random draws."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean

import polars as pl

from studyline.errors import InputError
from studyline.evidence.validation import Validation
from studyline.kept import Kept
from studyline.learning.fit import repeatable
from studyline.learning.resuming import table_once
from studyline.progress import counter
from studyline.settings import Compute
from studyline.studies.echo2.data.prompts import Prompt
from studyline.studies.echo2.method.policy import Policy
from studyline.studies.echo2.method.rewards import RewardError
from studyline.studies.echo2.method.rollouts import Recipe
from studyline.studies.echo2.method.runs import snapshot_files
from studyline.studies.echo2.settings import Scoring

UNTRAINED, ECHO, SYNCHRONOUS = "untrained", "echo2", "synchronous"
_FILE = "scores.parquet"
_SCHEMA = {"prompt": pl.Int64, "sampled": pl.Float64, "greedy": pl.Float64, "completion": pl.String}
Snapshot = tuple[str, int, int, Path | None]
"""An arm, a run, a step and the file, which the untrained model lacks."""


@dataclass(frozen=True)
class Examiner:
    recipe: Recipe
    prompts: list[Prompt]
    scoring: Scoring
    compute: Compute
    kept: Kept

    def validate(self, arm: str, runs: Path) -> pl.DataFrame:
        """Every milestone. ECHO-2's come after the untrained model."""
        files = enumerate(snapshot_files(runs))
        snapshots = [(arm, run, step, file) for run, own in files for step, file in own.items()]
        return self._table([*[(UNTRAINED, 0, 0, None)] * (arm == ECHO), *snapshots], greedy=False)

    def test(self, runs: Path, control: Path | None) -> pl.DataFrame:
        """The untrained model, and each run's last snapshot."""
        arms = {arm: snapshot_files(folder) for arm, folder in ((ECHO, runs), (SYNCHRONOUS, control)) if folder}
        last = [(arm, run, *max(own.items())) for arm, files in arms.items() for run, own in enumerate(files)]
        return self._table([(UNTRAINED, 0, 0, None), *last], greedy=True)

    @cached_property
    def _policy(self) -> Policy:
        return self.recipe.policy(self.compute)

    def _table(self, snapshots: Iterable[Snapshot], greedy: bool) -> pl.DataFrame:
        tables = []
        with repeatable(0, self.compute):
            for arm, run, step, file in counter("Scoring", "snapshot", list(snapshots)):
                found = table_once(self.kept.under(f"{arm} {run} {step}"), partial(self._scores, file, greedy))
                tables.append(found.with_columns(arm=pl.lit(arm), run=pl.lit(run), step=pl.lit(step)))
        return pl.concat(tables)

    def _scores(self, file: Path | None, greedy: bool) -> pl.DataFrame:
        """The untrained model is scored before any snapshot is installed."""
        if file:
            self._policy.install(file.read_bytes())
        rows, failures, samples = [], 0, self.scoring.samples
        for place, texts in self._completions(greedy):
            try:
                rewards = self.recipe.scorer(self.prompts[place], texts)
                rows.append((place, fmean(rewards[:samples]), *((rewards[-1], texts[-1]) if greedy else (None, None))))
            except RewardError as error:
                if (failures := failures + 1) > self.recipe.scorer.tolerated_failures:
                    raise InputError(*error.faults) from None
                rows.append((place, None, None, None))
        return pl.DataFrame(rows, _SCHEMA, orient="row").sort("prompt")

    def _completions(self, greedy: bool) -> Iterator[tuple[int, list[str]]]:
        """Each prompt's samples, and then any greedy one."""
        samples, size = self.scoring.samples, self.scoring.prompts_per_pass
        order = sorted(range(len(self.prompts)), key=lambda place: len(self.prompts[place].tokens))
        for start in range(0, len(order), size):
            tokens = [self.prompts[place].tokens for place in order[start : start + size]]
            drawn = self._policy.sample([own for own in tokens for _ in range(samples)], start)
            likeliest = self._policy.sample(tokens) if greedy else []
            for at, place in enumerate(order[start : start + size]):
                yield place, [each.text for each in drawn[at * samples : (at + 1) * samples] + likeliest[at : at + 1]]


def save_scores(folder: Path, scores: pl.DataFrame) -> None:
    scores.write_parquet(folder / _FILE)


def load_scores(*folders: Path) -> pl.DataFrame:
    """Without the prompts on which the reward function ever failed, so that all snapshots are compared on the same."""
    scores = pl.concat(pl.read_parquet(folder / _FILE, glob=False) for folder in folders)
    if (kept := scores.filter(pl.col("sampled").is_not_null().all().over("prompt"))).is_empty():
        raise InputError("The reward function failed on every held-out prompt. Correct it.")
    return kept


def validation_of(scores: pl.DataFrame, prompts: list[Prompt]) -> Validation:
    """The first run's last snapshot."""
    last = scores.filter(arm=ECHO, run=0).filter(pl.col("step") == pl.max("step"))
    rows = pl.DataFrame({"prompt": [prompts[place].text for place in last["prompt"]]})
    return Validation.on(rows, "reward", fmean(last["sampled"]))
