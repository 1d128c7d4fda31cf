"""Metrics and claims. Shots are resampled whole, and every ratio is paired."""

import numpy as np

from studyline.evidence.intervals import Bootstrap, Resampled, pooled
from studyline.evidence.results import Claim, Metric, Results
from studyline.studies.tokamak.data.discharges import Layout
from studyline.studies.tokamak.data.reading import described
from studyline.studies.tokamak.evaluation.arms import ARMS, WHOLE
from studyline.studies.tokamak.evaluation.scoring import MODEL, PLANT, WEAKENED, Scores
from studyline.studies.tokamak.settings import Shots, Simulated

_FORECASTS = {
    "ensemble": "Error of the ensemble's forecast of the target profile, to the shot's end",
    "standing_still": "Error if the profile stood still instead",
    "converter": "Error of the converter's signals, in their standard deviations",
    "unconverted": "Error of the offline profiles as signals",
}
_WELL_BELOW, _LEVEL, _CLOSE = 0.8, 1.05, 0.2
_RATIOS = [
    ("Context and converter cut the error by a fifth", WHOLE, "neither", PLANT, _WELL_BELOW),
    ("The context helps, with the converter", WHOLE, "no_context", PLANT, 1),
    ("The context helps, without it", "no_converter", "neither", PLANT, 1),
    ("The converter helps, with the context", WHOLE, "no_converter", PLANT, 1),
    ("The converter helps, without it", "no_context", "neither", PLANT, 1),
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
    bootstrap, where = Bootstrap(scores.forecasts["shot"], resamples, seed), places(source)
    errors = {
        key: bootstrap.mean(rows["error"]) for key, rows in scores.errors.group_by("arm", "place", maintain_order=True)
    }
    forecasts = {name: bootstrap.mean(scores.forecasts[name]) for name in _FORECASTS}
    metrics = {
        f"{arm}.{place}": found.estimate().as_metric(
            f"{ARMS[arm]}. Root mean square error of the profile, {where[place]}"
        )
        for (arm, place), found in errors.items()
    }
    gaps = {
        arm: Resampled.of(np.divide, errors[arm, PLANT], errors[arm, MODEL]) for arm, place in errors if place == PLANT
    }
    for arm, gap in gaps.items():
        metrics[f"{arm}.gap"] = gap.estimate().as_metric(
            f"{ARMS[arm]}. The error {where[PLANT]}, over that {where[MODEL]}"
        )
    metrics |= {f"forecast.{name}": each.estimate().as_metric(_FORECASTS[name]) for name, each in forecasts.items()}
    breaches = int(scores.errors.filter(scores.errors["arm"] != "logged")["breaches"].sum())
    metrics["breaches"] = Metric(value=breaches, meaning="Commands of any controller that broke a limit or a rate")
    metrics["step_ms"] = Metric(
        value=scores.facts["step_ms"][0], meaning="Milliseconds for a step, at the 99th percentile"
    )

    def lower(text: str, own: Resampled, other: Resampled, control: str, data: str, below: float = 1) -> Claim:
        found = Resampled.of(np.divide, own, other).estimate()
        return Claim.tested(f"{text} (ratio of errors)", found, control=control, data=data, below=below)

    logs = described(source)
    ran = logs if isinstance(source, Simulated) else f"{logs}, run again in a learned model only"
    claims = [
        lower(text, errors[arm, place], errors[control, place], ARMS[control], ran, below)
        for text, arm, control, place, below in _RATIOS
        if (arm, place) in errors and (control, place) in errors
    ]
    near = {"above": 1 - _CLOSE, "below": 1 + _CLOSE}
    text = "The score in the model of training holds outside it, within a fifth (ratio of errors)"
    claims.append(Claim.tested(text, gaps[WHOLE].estimate(), control="The same policy in that model", data=ran, **near))
    text = "The ensemble forecasts held-out shots"
    claims.append(lower(text, forecasts["ensemble"], forecasts["standing_still"], "A profile that stands still", logs))
    text = "The converter comes nearer to the real-time signals"
    if layout.has_realtime:
        claims.append(lower(text, forecasts["converter"], forecasts["unconverted"], "The offline profiles", logs))
    else:
        claims.append(Claim.untestable("The converter helps", lacks="real-time signals"))
    if isinstance(source, Simulated) and source.transport > 1:
        explained = _explained(scores, resamples, seed)
        for name, found in explained.items():
            metrics[f"probe.{name}"] = found.estimate().as_metric(
                f"R² of the hidden transport, from the present {name}"
            )
        text, found = "The context tells more of the hidden transport (R²)", explained["context"] - explained["signals"]
        claims.append(Claim.tested(text, found.estimate(), control="The present signals and commands", data=logs))
    claims.append(Claim.untestable("The controller works on a tokamak, as on DIII-D", lacks="a machine"))
    return Results(metrics=metrics, claims=claims)


def _explained(scores: Scores, resamples: int, seed: int) -> dict[str, Resampled]:
    level = scores.probes["level"].to_numpy()
    return {
        name: pooled(lambda sums: 1 - sums[0] / sums[1], squares, scores.probes["shot"], resamples, seed, (-np.inf, 1))
        for name in ("context", "signals")
        for squares in [np.column_stack([scores.probes[name].to_numpy() - level, level - level.mean()]) ** 2]
    }
