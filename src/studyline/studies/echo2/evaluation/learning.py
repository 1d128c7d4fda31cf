"""Metrics and claims on reward, and on what it cost."""

from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.evidence.intervals import Bootstrap, Resampled, over_runs
from studyline.evidence.results import Claim, Estimate
from studyline.studies.echo2.evaluation.findings import Findings, Judged
from studyline.studies.echo2.evaluation.scoring import ECHO, SYNCHRONOUS, UNTRAINED
from studyline.studies.echo2.method.record import Record
from studyline.studies.echo2.settings import Evaluation

ARMS = {UNTRAINED: "Untrained", ECHO: "ECHO-2", SYNCHRONOUS: "Centralised and synchronous"}
_MEASURES = {"sampled": ("reward", "sampled"), "greedy": ("greedy_reward", "greedy")}
_CONTROL = "centralised synchronous training, with the same seeds and steps"
_REACHED = 0.8  # curves flatten near their best, so when they reach all of it is mostly chance
Curve = tuple[NDArray[np.float64], NDArray[np.float64]]
"""The cost until each snapshot, the untrained one first, and its rewards as [snapshots, prompts]."""


def judge_learning(found: Findings, price: float, evaluation: Evaluation, data: str, seed: int) -> Judged:
    over = partial(over_runs, seed=seed)
    bootstrap = Bootstrap(np.arange(found.test["prompt"].n_unique()), evaluation.resamples, seed)
    metrics, claims = {}, []

    def gain(measure: str, arm: str, control: str) -> Estimate:
        pairs = _by_run(found.test, arm, measure) - _by_run(found.test, control, measure)
        return over([bootstrap.mean(run) for run in pairs]).estimate()

    for measure, (name, how) in _MEASURES.items():
        for arm in (UNTRAINED, *found.records):
            level = over([bootstrap.mean(run) for run in _by_run(found.test, arm, measure)]).estimate()
            metrics[f"{arm}.{name}"] = level.as_metric(f"{ARMS[arm]}: mean reward of {how} completions of test prompts")
        metrics[f"{name}_gain"] = (rise := gain(measure, ECHO, UNTRAINED)).as_metric(f"What ECHO-2 adds to it, {how}")
        claims.append(
            Claim.tested(f"Training raises the held-out reward, {how}", rise, control="the untrained model", data=data)
        )
    stale, cheaper = (
        f"With staleness {found.records[ECHO][0].staleness.bound}, the reward keeps up",
        "The same reward costs less",
    )
    if SYNCHRONOUS not in found.records:
        return metrics, claims + [
            Claim.untestable(each, lacks="a synchronous run: set control") for each in (stale, cheaper)
        ]

    difference, saving = gain("sampled", ECHO, SYNCHRONOUS), _saving(found, price, evaluation, seed)
    metrics["reward_over_synchronous"] = difference.as_metric("ECHO-2's test reward less the synchronous one, sampled")
    metrics["cost_saving"] = saving.as_metric(
        "Share of the synchronous cost saved until 80% of the gain that both reach"
    )
    return metrics, [
        *claims,
        Claim.tested(stale, difference, control=_CONTROL, data=data, above=-evaluation.tolerance),
        Claim.tested(cheaper, saving, control=f"{_CONTROL}, at the pipeline's prices", data=f"{data}, validation"),
    ]


def curve_of(validation: pl.DataFrame, arm: str, run: int, record: Record, price: float) -> Curve:
    snapshots = pl.concat([validation.filter(arm=UNTRAINED), validation.filter(arm=arm, run=run)]).sort(
        "step", "prompt"
    )
    steps = snapshots["step"].unique(maintain_order=True)
    costs = [record.cost(0, record.updates[step - 1].ended, price) if step else 0 for step in steps]
    return np.array(costs), snapshots["sampled"].to_numpy().reshape(len(steps), -1)


def cost_ratio(ours: Curve, theirs: Curve, weights: NDArray[np.float64]) -> float:
    """Of the costs until each first has most of the gain that both reach. NaN if one never gains."""
    curves = [(costs, rewards @ weights / weights.sum()) for costs, rewards in (ours, theirs)]
    untrained = curves[0][1][0]
    if (gain := min(rewards.max() for _, rewards in curves) - untrained) < 1e-9:
        return np.nan
    level = untrained + _REACHED * gain

    def cost_until(costs: NDArray[np.float64], rewards: NDArray[np.float64]) -> float:
        around = slice((first := int(np.argmax(rewards >= level))) - 1, first + 1)
        return float(np.interp(level, rewards[around], costs[around]))

    return cost_until(*curves[0]) / cost_until(*curves[1])


def _saving(found: Findings, price: float, evaluation: Evaluation, seed: int) -> Estimate:
    """Ratios are averaged by their logarithms."""
    bootstrap, runs = Bootstrap(np.arange(found.validation["prompt"].n_unique()), evaluation.resamples, seed), []
    for run in range(len(found.records[ECHO])):
        ours, theirs = (
            curve_of(found.validation, arm, run, found.records[arm][run], price) for arm in (ECHO, SYNCHRONOUS)
        )
        runs.append(Resampled.of(np.log, bootstrap(partial(cost_ratio, ours, theirs))))
    return Resampled.of(lambda mean: 1 - np.exp(mean), over_runs(runs, seed)).estimate()


def _by_run(scores: pl.DataFrame, arm: str, measure: str) -> NDArray[np.float64]:
    own = scores.filter(arm=arm).sort("run", "prompt")
    return own[measure].to_numpy().reshape(own["run"].n_unique(), -1)
