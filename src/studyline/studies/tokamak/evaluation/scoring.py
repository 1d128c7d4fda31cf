"""Every controller on the test shots: in the model that it was trained in, and somewhere that it was not."""

import time
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from studyline.errors import InputError, suggestion
from studyline.evidence.splits import PARTS
from studyline.evidence.validation import Validation
from studyline.progress import counter
from studyline.sources.shots import Values
from studyline.studies.tokamak.data.discharges import Layout
from studyline.studies.tokamak.evaluation.arms import ARMS, WHOLE
from studyline.studies.tokamak.evaluation.closed_loop import InModel, InSimulator, Place, Run, Trials, run
from studyline.studies.tokamak.evaluation.forecasts import forecast_errors
from studyline.studies.tokamak.evaluation.probing import probe
from studyline.studies.tokamak.evaluation.tuning import tuned_pi
from studyline.studies.tokamak.method.controller import Controller
from studyline.studies.tokamak.method.dynamics import train_ensemble
from studyline.studies.tokamak.method.fitting import Fitting
from studyline.studies.tokamak.method.pi import PI
from studyline.studies.tokamak.method.training import Offline
from studyline.studies.tokamak.settings import Comparison, Shots, Simulated

PLANT, WEAKENED, MODEL = "plant", "weakened", "model"
_TIMINGS, _VALIDATED = 3000, 100


@dataclass(frozen=True)
class Scores:
    errors: pl.DataFrame
    """For each arm, place and shot, with the commands that broke a limit or a rate."""
    traces: pl.DataFrame
    """The profiles and commands of one shot, for each arm and place."""
    forecasts: pl.DataFrame
    """For each shot, the errors of the ensemble and of the converter on its log, and of their baselines."""
    probes: pl.DataFrame
    facts: pl.DataFrame
    """One row: PI's gains, and the step's time."""

    def save(self, folder: Path) -> None:
        for name, table in vars(self).items():
            table.write_parquet(folder / f"{name}.parquet")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(pl.read_parquet(folder / f"{field.name}.parquet") for field in fields(cls)))


def nearest_place(offline: Offline, source: Shots) -> Place:
    """The simulator, or else the model that the policy was trained in."""
    return partial(InSimulator, source=source) if isinstance(source, Simulated) else _own_model(offline)


def _own_model(offline: Offline) -> Place:
    return partial(InModel, ensemble=offline.ensemble, converter=offline.converter)


def _trials(offline: Offline, part: str, most: int) -> Trials:
    return Trials.of(offline.logs.among(part, least=offline.task.control.lead_in + 2), offline.task, most)


def validate(controller: Controller, offline: Offline, source: Shots) -> Validation:
    trials = _trials(offline, "validation", _VALIDATED)
    error = run(controller, trials, nearest_place(offline, source)).errors.mean()
    scored = trials.shots.select("name", target=pl.Series(trials.targets.sum((0, 2))))
    return Validation.on(scored, "minus_profile_error", -float(error))


def weakening(layout: Layout, comparison: Comparison) -> Values:
    names = list(map(str, layout.actuators))
    if (weak := comparison.weakened or names[0]) not in names:
        raise InputError(f"comparison.weakened: there is no actuator '{weak}'. {suggestion(weak, names)}")
    return np.where(np.array(names) == weak, comparison.remaining, 1)


def score(
    learned: dict[str, Controller], offline: Offline, source: Shots, comparison: Comparison, fitting: Fitting
) -> Scores:
    logs, plant = offline.logs, nearest_place(offline, source)
    weak = weakening(logs.discharges.layout, comparison)
    pi = tuned_pi(_trials(offline, "validation", comparison.shots), plant, comparison.tunings)
    if not isinstance(source, Simulated):  # a second ensemble, which has also seen the held-out shots, stands in
        everything = logs.among(*PARTS)
        other = Fitting(fitting.seed + 1, fitting.compute, fitting.kept)
        plant = partial(
            InModel, ensemble=train_ensemble(everything, offline.ensemble.shape, other)[0], converter=offline.converter
        )
    controllers: dict[str, Controller | PI | None] = {**learned, "pi": pi, "logged": None}
    trials, errors, traces = _trials(offline, "test", comparison.shots), [], []
    for arm in counter("scoring", "arm", [arm for arm in ARMS if arm in controllers]):
        for name, place, share in ((PLANT, plant, None), (WEAKENED, plant, weak), (MODEL, _own_model(offline), None)):
            found, keys = run(controllers[arm], trials, place, share), {"arm": arm, "place": name}
            errors.append(
                pl.DataFrame(
                    keys | {"shot": trials.shots["name"], "error": found.errors, "breaches": _breaches(found, trials)}
                )
            )
            traces.append(_traces(found, trials, keys))
    whole = learned[WHOLE]
    probes = probe(whole, logs.discharges, source) if isinstance(source, Simulated) else pl.DataFrame()
    facts = pl.DataFrame([pi.gains._asdict() | {"step_ms": _milliseconds(whole, trials)}])
    return Scores(
        pl.concat(errors).drop_nans("error"), pl.concat(traces), forecast_errors(offline, trials), probes, facts
    )


def _breaches(found: Run, trials: Trials) -> np.ndarray:
    task, commands = trials.task, found.commands
    slack, before = 1e-9 * (task.high - task.low), np.concatenate([commands[:1], commands[:-1]])
    # From a logged command that lay outside the limits, they go before the rate.
    too_fast = np.abs(commands - before.clip(task.low, task.high)) > task.rate + slack
    return np.asarray(
        ((too_fast | (commands < task.low - slack) | (commands > task.high + slack)).any(-1) & trials.scored).sum(0)
    )


def _traces(found: Run, trials: Trials, keys: dict[str, str]) -> pl.DataFrame:
    """Of the first shot, or of the last that was weakened."""
    scored = np.flatnonzero(np.isfinite(found.errors))
    shot = int(scored[-1]) if keys["place"] == WEAKENED and len(scored) else 0
    steps = trials.shots["length"][shot] - 1
    arrays = {"profile": found.profiles, "target": trials.targets, "commands": found.commands}
    return pl.DataFrame(
        keys | {"step": range(steps)} | {name: each[:steps, shot].tolist() for name, each in arrays.items()}
    )


def _milliseconds(controller: Controller, trials: Trials) -> float:
    """The 99th percentile, for one shot."""
    signals = trials.logs.discharges.realtime[trials.shots["first"][0]]
    memory, applied, times = None, trials.commands[0, 0], []
    for _ in range(_TIMINGS):
        started = time.perf_counter()
        applied, memory = controller.step(memory, signals, applied, trials.targets[0, 0], trials.replayed[0, 0])
        times.append(time.perf_counter() - started)
    return 1000 * float(np.quantile(times, 0.99))
