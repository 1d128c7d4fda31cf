"""Metrics and claims. Shots are resampled whole, and every ratio is paired."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from studyline.evidence.intervals import Resampled, mean_of_rows, pooled
from studyline.evidence.results import Claim, Estimate, Metric, Results
from studyline.studies.tokamak.data.discharges import Layout
from studyline.studies.tokamak.data.reading import described
from studyline.studies.tokamak.evaluation.arms import ARMS, WHOLE
from studyline.studies.tokamak.evaluation.scoring import MODEL, PLANT, WEAKENED, Scores
from studyline.studies.tokamak.settings import Shots, Simulated

_Key = tuple[str, str]
_FORECASTS = {
    "ensemble": "Error of the ensemble's forecast of the target profile, to the shot's end",
    "standing_still": "Error if the profile stood still instead",
    "converter": "Error of the converter's signals, in their standard deviations",
    "unconverted": "Error of the offline profiles as signals",
}
_WELL_BELOW, _LEVEL, _CLOSE = 0.8, 1.05, 0.2
_RATIOS = [
    ("Context and converter cut the error by a fifth", WHOLE, "neither", PLANT, _WELL_BELOW),
    ("The context helps", WHOLE, "no_context", PLANT, 1),
    ("The context helps also without the converter", "no_converter", "neither", PLANT, 1),
    ("The converter helps", WHOLE, "no_converter", PLANT, 1),
    ("The converter helps also without the context", "no_context", "neither", PLANT, 1),
    ("The context beats frame stacking", WHOLE, "stacked", PLANT, 1),
    ("Reinforcement learning beats imitation", WHOLE, "imitation", PLANT, 1),
    ("The policy is at most 5% worse than tuned PI", WHOLE, "pi", PLANT, _LEVEL),
    ("It beats tuned PI", WHOLE, "pi", PLANT, 1),
    ("With a weakened actuator, the context helps", WHOLE, "no_context", WEAKENED, 1),
    ("With a weakened actuator, the policy is at most 5% worse than tuned PI", WHOLE, "pi", WEAKENED, _LEVEL),
]


def places(source: Shots) -> dict[str, str]:
    plant = "a second learned model"
    if isinstance(source, Simulated):
        plant = "TORAX" if source.simulator == "torax" else "the transport model"
    return {PLANT: f"in {plant}", WEAKENED: "with a weakened actuator", MODEL: "in the model of its training"}


def evaluate(scores: Scores, source: Shots, layout: Layout, resamples: int, seed: int) -> Results:
    errors = dict(iter(scores.errors.group_by("arm", "place", maintain_order=True)))
    errors |= {("forecast", name): scores.forecasts.select("shot", error=name) for name in _FORECASTS}
    figures, where, metrics = _Figures(errors, resamples, seed), places(source), {}
    for arm, place in errors:
        meaning = _FORECASTS.get(place) or f"{ARMS[arm]}. Root mean square error of the profile, {where[place]}"
        metrics[f"{arm}.{place}"] = figures.mean((arm, place)).as_metric(meaning)
    for arm in (arm for arm, place in errors if place == PLANT):
        meaning = f"{ARMS[arm]}. The error {where[PLANT]}, over that {where[MODEL]}"
        metrics[f"{arm}.gap"] = figures.ratio((arm, PLANT), (arm, MODEL)).as_metric(meaning)
    breaches = int(scores.errors.filter(pl.col("arm") != "logged")["breaches"].sum())
    metrics["breaches"] = Metric(value=breaches, meaning="Commands of any controller that broke a limit or a rate")
    metrics["step_ms"] = Metric(
        value=scores.facts["step_ms"][0], meaning="Milliseconds for a step, at the 99th percentile"
    )

    logs = described(source)
    forecasts = _lower(
        "The ensemble forecasts held-out shots",
        figures.ratio(("forecast", "ensemble"), ("forecast", "standing_still")),
        "A profile that stands still",
        logs,
    )
    claims = [*_in_closed_loop(figures, source, forecasts.verdict == "supported"), forecasts]
    text = "The converter comes nearer to the real-time signals"
    if layout.has_realtime:
        found = figures.ratio(("forecast", "converter"), ("forecast", "unconverted"))
        claims.append(_lower(text, found, "The offline profiles", logs))
    else:
        claims.append(Claim.untestable(text, lacks="real-time signals"))
    if isinstance(source, Simulated) and source.transport > 1:
        explained = _explained(scores, resamples, seed)
        for name, share in explained.items():
            metrics[f"probe.{name}"] = share.estimate().as_metric(
                f"R² of the hidden transport, from the present {name}"
            )
        text, lead = "The context tells more of the hidden transport (R²)", explained["context"] - explained["signals"]
        claims.append(Claim.tested(text, lead.estimate(), control="The present signals and commands", data=logs))
    claims.append(Claim.untestable("The controller works on a tokamak, as on DIII-D", lacks="a machine"))
    return Results(metrics=metrics, claims=claims)


@dataclass(frozen=True)
class _Figures:
    errors: dict[_Key, pl.DataFrame]
    resamples: int
    seed: int

    def mean(self, key: _Key) -> Estimate:
        rows = self.errors[key]
        return mean_of_rows(rows["error"], rows["shot"], self.resamples, self.seed).estimate()

    def ratio(self, own: _Key, other: _Key) -> Estimate:
        """Resampled as its logarithm, so that the interval of a few shots stays positive."""
        both, shots = np.column_stack([self.errors[key]["error"] for key in (own, other)]), self.errors[own]["shot"]
        return Resampled.of(
            np.exp, pooled(lambda sums: np.log(sums[0] / sums[1]), both, shots, self.resamples, self.seed)
        ).estimate()


def _lower(text: str, ratio: Estimate, control: str, data: str, below: float = 1) -> Claim:
    return Claim.tested(f"{text} (ratio of errors)", ratio, control=control, data=data, below=below)


def _in_closed_loop(figures: _Figures, source: Shots, model_forecasts: bool) -> list[Claim]:
    """A learned model can judge neither itself nor its own converter, and nothing at all unless it can forecast."""
    is_simulated, data, claims = isinstance(source, Simulated), described(source), []
    data += "" if is_simulated else ", run again in a learned model only"
    for text, arm, control, place, below in _RATIOS:
        if control in ("no_converter", "neither") and not is_simulated:
            claims.append(Claim.untestable(text, lacks="a simulator with diagnostics of its own"))
        elif (arm, place) not in figures.errors:
            claims.append(Claim.untestable(text, lacks="test shots that outlast the first target"))
        else:
            found = figures.ratio((arm, place), (control, place))
            found = found if is_simulated or model_forecasts else Estimate(value=found.value)
            claims.append(_lower(text, found, ARMS[control], data, below))
    text = "The score in the model of training holds outside it, within a fifth (ratio of errors)"
    if not is_simulated:
        return [*claims, Claim.untestable(text, lacks="a simulator")]
    gap, near = figures.ratio((WHOLE, PLANT), (WHOLE, MODEL)), {"above": 1 - _CLOSE, "below": 1 + _CLOSE}
    return [*claims, Claim.tested(text, gap, control="The same policy in that model", data=data, **near)]


def _explained(scores: Scores, resamples: int, seed: int) -> dict[str, Resampled]:
    level = scores.probes["level"].to_numpy()
    return {
        name: pooled(lambda sums: 1 - sums[0] / sums[1], squares, scores.probes["shot"], resamples, seed, (-np.inf, 1))
        for name in ("context", "signals")
        for squares in [np.column_stack([scores.probes[name].to_numpy() - level, level - level.mean()]) ** 2]
    }
