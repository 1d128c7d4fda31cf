"""The prompt meta-optimiser. It is given training and validation targets, and no others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, cycle, islice
from math import inf
from random import Random
from typing import NamedTuple

import polars as pl

from studyline.progress import Say, silent
from studyline.studies.egeo.data.listings import Target
from studyline.studies.egeo.method.prompts import PLACE
from studyline.studies.egeo.method.rewriting import UNCHANGED


@dataclass(frozen=True)
class Trial:
    """What a proposer may know of a prompt: its scores on a training batch, and nothing of any query."""

    prompt: str
    gain: float
    statistics: str


@dataclass(frozen=True)
class Round:
    trial: Trial
    validation: float
    is_usable: bool = True
    """Whether most listings were rewritten. Refusals gain 0, which would beat every prompt that does harm."""


@dataclass(frozen=True)
class Search:
    start: str
    rounds: tuple[Round, ...]
    refused: int
    """Proposals without the listing's place. The prompt before them had another batch."""

    @property
    def chosen(self) -> Round:
        """The first usable one with the best validation gain."""
        return max(self.rounds, key=lambda each: (each.is_usable, each.validation))

    @property
    def best_so_far(self) -> list[float | None]:
        """After each round, the validation gain of the prompt that is kept."""
        usable = [each.validation if each.is_usable else -inf for each in self.rounds]
        return [None if best == -inf else best for best in accumulate(usable, max)]


class Plan(NamedTuple):
    training: Sequence[Target]
    validation: Sequence[Target]
    rounds: int
    batch: int


Score = Callable[[str, Sequence[Target]], pl.DataFrame]
"""The shifts that a prompt brings about."""
Proposer = Callable[[Sequence[Trial]], str]


def optimise(
    start: str, prompt: str, score: Score, propose: Proposer, plan: Plan, seed: int, say: Say = silent
) -> Search:
    training, validation, rounds, batch = plan
    batches = cycle(Random(seed).sample(training, len(training)))
    done: list[Round] = []
    refused = 0
    for number in range(rounds + 1):
        shifts = score(prompt, list(islice(batches, min(batch, len(training)))))
        trial, checked = Trial(prompt, mean_gain(shifts), _statistics(shifts)), score(prompt, validation)
        done.append(Round(trial, gain := mean_gain(checked), is_usable(checked)))
        say(f"{start}, round {number} of {rounds}: training {trial.gain:+.2f}, validation {gain:+.2f}")
        if number < rounds:
            proposal = propose([each.trial for each in done])
            prompt, refused = (proposal, refused) if PLACE in proposal else (prompt, refused + 1)
    return Search(start, tuple(done), refused)


def mean_gain(shifts: pl.DataFrame) -> float:
    return float(shifts["gain"].sum()) / shifts.height


def is_usable(shifts: pl.DataFrame) -> bool:
    return 2 * shifts["fault"].is_in(UNCHANGED).sum() <= shifts.height


def _statistics(shifts: pl.DataFrame) -> str:
    gain = pl.col("gain")
    shares = {"rose": gain > 0, "fell": gain < 0, "flagged": pl.col("flagged"), "invented": pl.col("wrote_number")}
    each = shifts.group_by("engine", maintain_order=True).agg(
        gain.mean(), spread=gain.std(0), **{name: share.fill_null(False).mean() for name, share in shares.items()}
    )
    return "\n".join(
        f"Engine {number}: mean gain {row['gain']:+.2f} (SD {row['spread']:.2f}), {row['rose']:.0%} rose, "
        f"{row['fell']:.0%} fell, {row['flagged']:.0%} were flagged as misleading, "
        f"{row['invented']:.0%} invented a number"
        for number, row in enumerate(each.iter_rows(named=True), 1)
    )
