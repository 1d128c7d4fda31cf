"""All that the assets measured, read back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from studyline.evidence.results import Claim, Metric
from studyline.studies.echo2.evaluation.broadcasts import load_broadcasts
from studyline.studies.echo2.evaluation.scenarios import load_scenarios
from studyline.studies.echo2.evaluation.scoring import ECHO, SYNCHRONOUS, load_scores
from studyline.studies.echo2.evaluation.trials import load_trials
from studyline.studies.echo2.method.record import Record
from studyline.studies.echo2.method.runs import load_records

Judged = tuple[dict[str, Metric], list[Claim]]


@dataclass(frozen=True)
class Findings:
    records: dict[str, list[Record]]
    """Of each arm's runs."""
    validation: pl.DataFrame
    test: pl.DataFrame
    trials: dict[str, Record]
    broadcasts: pl.DataFrame | None
    scenarios: pl.DataFrame | None

    @classmethod
    def load(cls, runs: Path, curves: Path, scores: Path, *optional: Path | None) -> Self:
        """From the assets' folders, in the order of the pipeline."""
        control_runs, control_curves, trials, broadcasts, simulations = optional
        return cls(
            {arm: load_records(folder) for arm, folder in ((ECHO, runs), (SYNCHRONOUS, control_runs)) if folder},
            load_scores(*filter(None, (curves, control_curves))),
            load_scores(scores),
            load_trials(trials) if trials else {},
            load_broadcasts(broadcasts) if broadcasts else None,
            load_scenarios(simulations) if simulations else None,
        )
