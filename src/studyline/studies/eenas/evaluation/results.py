"""Metrics and claims. Architectures are resampled whole, and every difference is paired."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from studyline.evidence.intervals import Resampled, mean_of_rows, student_mean
from studyline.evidence.results import Claim, Metric, Results
from studyline.studies.eenas.data.cells import load_cells, proxies_in
from studyline.studies.eenas.data.energy import Measurements
from studyline.studies.eenas.evaluation.accuracy import (
    PICKERS,
    Picks,
    correlations,
    load_computed,
    scored_tests,
    with_accuracy,
)
from studyline.studies.eenas.evaluation.energy import METHODS, Trial, trials
from studyline.studies.eenas.evaluation.folds import load_folds
from studyline.studies.eenas.method.model import Chosen, load_chosen
from studyline.studies.eenas.method.ranking import log_z_score
from studyline.studies.eenas.settings import Evaluation

_ZERO_SHOT, _CALIBRATED, _SPEARMAN, _AGREEMENT, _BROKEN, _REGRET = 10, 12, 0.85, 0.9, 0.05, 1
_FEWEST_PICKED_FROM = 20


@dataclass(frozen=True)
class Findings:
    """What the evaluation and the report both draw on."""

    tables: dict[str, Measurements]
    trials: dict[str, list[Trial]]
    chosen: Chosen
    scored: pl.DataFrame | None
    computed: pl.DataFrame | None
    picks: dict[str, Picks]

    @classmethod
    def load(
        cls,
        tables: Mapping[str, Path],
        predictors: Mapping[str, Path],
        cells: Path | None,
        model: Path,
        computed: Path | None,
        evaluation: Evaluation,
        seed: int,
    ) -> Self:
        read = {name: Measurements.load(folder) for name, folder in tables.items()}
        folds = {name: load_folds(folder) for name, folder in predictors.items()}
        tried = {name: list(trials(name, table, folds[name], evaluation, seed)) for name, table in read.items()}
        if not cells:
            return cls(read, tried, {}, None, None, {})
        scored = scored_tests(load_cells(cells), chosen := load_chosen(model))
        picks = {name: Picks(scored, folds[name]) for name, table in read.items() if table.kind == "cells"}
        enough = {name: each for name, each in picks.items() if len(each.rows) >= _FEWEST_PICKED_FROM}
        return cls(read, tried, chosen, scored, load_computed(computed), enough)


class _Ledger:
    def __init__(self, resamples: int, seed: int) -> None:
        self.results, self.drawing = Results(metrics={}, claims=[]), (resamples, seed)

    def metric(self, name: str, found: Resampled, meaning: str) -> None:
        self.results.metrics[name] = found.estimate().as_metric(meaning)

    def claim(self, text: str, found: Resampled, control: str, data: str, **margin: float) -> None:
        self.results.claims.append(Claim.tested(text, found.estimate(), control=control, data=data, **margin))


def evaluate(findings: Findings, cells_are_simulated: bool, resamples: int, seed: int) -> Results:
    ledger, of_cells = _Ledger(resamples, seed), "simulated" if cells_are_simulated else "NAS-Bench-201"
    for name, table in findings.tables.items():
        _energy(ledger, name, findings.trials[name], "simulated" if table.is_simulated else f"{name}, measured")
    if findings.scored is not None:
        _proxies(ledger, findings.scored, of_cells)
        if findings.computed is not None:
            _agreement(ledger, findings.computed, findings.chosen, of_cells)
    for name, picks in findings.picks.items():
        _picks(
            ledger,
            name,
            picks,
            findings.chosen,
            "simulated" if findings.tables[name].is_simulated else f"{of_cells}, on {picks.gpu}",
        )
    lacks = "ImageNet, and the days that it takes to train the picks on it"
    ledger.results.claims.append(
        Claim.untestable("On ImageNet, picks need 40% less energy at the same accuracy", lacks=lacks)
    )
    return ledger.results


def _energy(ledger: _Ledger, name: str, own: list[Trial], data: str) -> None:
    for trial in own:
        errors = {method: trial.error(method, *ledger.drawing) for method in METHODS if method in trial.rows}
        for method, found in errors.items():
            ledger.metric(f"{trial.key}.{method}", found, f"{trial.title}. {METHODS[method]}: mean error in percent")
        covered = mean_of_rows(trial.rows["covered"], trial.rows["architecture"], *ledger.drawing)
        ledger.metric(f"{trial.key}.coverage", covered, f"{trial.title}. The share within the interval")
        if "copy" in errors:
            lead = errors["copy"] - errors["router"]
            ledger.claim(f"{trial.title}. Zero-shot, it beats copying (points of error)", lead, METHODS["copy"], data)
            ledger.claim(
                f"{trial.title}. Zero-shot, its error is under 10%",
                errors["router"],
                "Measured energy",
                data,
                below=_ZERO_SHOT,
            )
            ledger.claim(
                f"{trial.title}. Calibrated, it is under 12%",
                errors["calibrated"],
                "Measured energy",
                data,
                below=_CALIBRATED,
            )
    # The router is there for what is unfamiliar, so it is judged on held-out GPUs where there are any.
    judged = [trial for trial in own if "copy" in trial.rows] or own[:1]
    pooled = Trial(
        name,
        "unseen GPUs" if "copy" in judged[0].rows else judged[0].title.partition(": ")[2],
        pl.concat(each.rows for each in judged),
    )
    for control in ("trees", "transformer", "random"):
        lead = pooled.error(control, *ledger.drawing) - pooled.error("router", *ledger.drawing)
        ledger.claim(
            f"{name}: on {pooled.title}, routing beats {METHODS[control].lower()} (points of error)",
            lead,
            METHODS[control],
            data,
        )


def _proxies(ledger: _Ledger, scored: pl.DataFrame, data: str) -> None:
    found = with_accuracy(scored, *ledger.drawing)
    labels = PICKERS | {"largest": "The parameter count"}
    for name, each in found.items():
        ledger.metric(f"spearman.{name}", each, f"{labels.get(name, name)}: Spearman's correlation with accuracy")
    ledger.claim(
        "The Log Z-score ranks cells by accuracy (Spearman)", found["log_z"], "True accuracy", data, above=_SPEARMAN
    )
    singles = [name for name in found if name not in labels and found[name].estimate().value is not None]
    controls = {"largest": labels["largest"], "log_ranks": labels["log_ranks"]}
    if singles:  # the best on these very cells, which favours that control
        best = max(singles, key=lambda name: found[name].value)
        controls = {best: f"The best single proxy, {best}"} | controls
    for name, label in controls.items():
        ledger.claim(
            f"It ranks better than {label[0].lower()}{label[1:]} (Spearman)", found["log_z"] - found[name], label, data
        )


def _agreement(ledger: _Ledger, computed: pl.DataFrame, chosen: Chosen, data: str) -> None:
    rows = computed.with_columns(
        log_z=log_z_score(computed.select(chosen["log_z"])),
        own_log_z=log_z_score(computed.select(f"own_{name}" for name in chosen["log_z"])),
    ).fill_nan(float("-inf"))
    pairs = {name: (name, f"own_{name}") for name in ("log_z", *proxies_in(rows)) if f"own_{name}" in rows}
    found = correlations(rows, pairs | {"accuracy": ("accuracy", "own_log_z")}, *ledger.drawing)
    ledger.metric(
        "spearman.own_log_z",
        found.pop("accuracy"),
        "The Log Z-score of proxies computed here: Spearman's correlation with accuracy",
    )
    for name, each in found.items():
        ledger.metric(
            f"agreement.{name}", each, f"{PICKERS.get(name, name)}: Spearman's correlation of ours with the table's"
        )
        if name in ("log_z", "synflow", "nwot", "jacov", "snip"):
            ledger.claim(
                f"Computed here, {name} ranks cells as the table's does (Spearman)",
                each,
                "The table's",
                data,
                above=_AGREEMENT,
            )


def _picks(ledger: _Ledger, name: str, picks: Picks, chosen: Chosen, data: str) -> None:
    found = {picker: picks.means(picker, *ledger.drawing) for picker in PICKERS}
    for picker, label in PICKERS.items():
        ledger.metric(
            f"{name}.picks.{picker}.regret", found[picker]["regret"], f"{label}: points below the best cell that fits"
        )
        ledger.metric(
            f"{name}.picks.{picker}.broke", found[picker]["broke"], f"{label}: the share of picks over their budget"
        )
    ledger.results.metrics[f"{name}.picks.cells"] = Metric(
        value=len(picks.rows), meaning="Test cells that were picked from"
    )
    for score, picked in (("log_ranks", "Picks by summed log ranks"), ("log_z", "The Log Z-score's picks")):
        own, near = found[score], f"{picked} are within a point of the best cell that fits"
        ledger.claim(
            f"{picked} keep to their budgets (share broken)", own["broke"], "Measured energy", data, below=_BROKEN
        )
        ledger.claim(near, own["regret"], "True accuracy", data, below=_REGRET)
    for control in ("largest", "random_search", "log_ranks"):
        label = PICKERS[control].partition(":")[0]
        ledger.claim(
            f"With every cell scored, the Log Z-score beats {label.lower()} (points of accuracy)",
            found["log_z"]["accuracy"] - found[control]["accuracy"],
            PICKERS[control],
            data,
        )
    lead = student_mean(picks.lead_of_evolution(chosen["log_z"], ledger.drawing[1]))
    text = "With 50 Log Z-scores for each, evolution beats random search (points of accuracy)"
    ledger.results.claims.append(Claim.tested(text, lead, control=PICKERS["random_search"], data=data))
