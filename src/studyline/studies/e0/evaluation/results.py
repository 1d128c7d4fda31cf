"""Metrics and claims. Episodes are resampled by their seeds, so every difference is paired."""

import polars as pl

from studyline.evidence.intervals import Bootstrap, Resampled
from studyline.evidence.results import Claim, Estimate, Metric, Results
from studyline.studies.e0.evaluation.arms import POLICY
from studyline.studies.e0.evaluation.scoring import Scores
from studyline.studies.e0.settings import Environment

MEASURES = {
    "best_reward": "Mean of each episode's best reward",
    "success": "Share of episodes that succeed",
    "return": "Mean return",
}
_LEVEL = 0.05
_BEYOND_REACH = {
    "LIBERO": "that benchmark, and a pretrained vision-language-action model",
    "VLABench": "that benchmark, and such a model",
    "ManiSkill": "that benchmark, and such a model",
    "a real arm": "a robot",
}


def evaluate(scores: Scores, environment: Environment | None, data: str, resamples: int, seed: int) -> Results:
    metrics: dict[str, Metric] = {}
    figures: dict[str, dict[str, Resampled]] = {measure: {} for measure in MEASURES}
    for name, arm in scores.arms.items():
        rollouts, errors = scores.rollouts.filter(arm=name), scores.errors.filter(arm=name)
        for measure, meaning in MEASURES.items():
            if environment and rollouts[measure].count():
                values = rollouts[measure].fill_null(0).cast(pl.Boolean if measure == "success" else pl.Float64)
                found = Bootstrap(rollouts["seed"], resamples, seed).mean(values)
                metrics[f"{name}.{measure}"] = found.estimate().as_metric(f"{arm.label}. {meaning}")
                figures[measure][name] = found
        if errors.height:
            meaning = f"{arm.label}. Distance from the demonstrator's actions, in their standard deviations"
            found = Bootstrap(errors["episode"], resamples, seed).mean(errors["error"])
            metrics[f"{name}.action_error"] = found.estimate().as_metric(meaning)
    for name, time in scores.times.rows():
        metrics[f"{name}.chunk_ms"] = Metric(value=time, meaning=f"{scores.arms[name].label}. Milliseconds for a chunk")
    if environment:
        where = f"{data}, in {environment.preset or environment.id}"
        # A reward may be near its ceiling for all, while few succeed.
        judged = [
            each for each in dict.fromkeys([environment.score, "success"]) if len(figures[each]) == len(scores.arms)
        ]
        claims = [claim for measure in judged for claim in _claims(scores, figures[measure], measure, where)]
    else:
        claims = [Claim.untestable("The policy does its task better than the baselines", lacks="an environment")]
    claims += [Claim.untestable(f"E0 leads on {where}", lacks=lacks) for where, lacks in _BEYOND_REACH.items()]
    return Results(metrics=metrics, claims=claims)


def _claims(scores: Scores, figures: dict[str, Resampled], score: str, data: str) -> list[Claim]:
    def leads(text: str, control: str, arm: str = POLICY, above: float = 0) -> Claim:
        found = (figures[arm] - figures[control]).estimate()
        if found.low == found.high == 0:  # they never differed, which only so many episodes can show
            reach = 1 - 0.025 ** (1 / scores.rollouts["seed"].n_unique())
            found = Estimate(value=0.0, low=-reach, high=reach)
        if above < 0 and figures[control].value <= -above:  # to be level with a failure is no merit
            found = Estimate(value=found.value)
        label = scores.arms[control].label
        return Claim.tested(f"{text} ({score.replace('_', ' ')})", found, control=label, data=data, above=above)

    own, claims = scores.arms[POLICY].label, []
    for name, arm in scores.arms.items():
        other = arm.label if name == "e0" else arm.label[0].lower() + arm.label[1:]
        if arm.group == "baseline":
            claims.append(leads(f"{own} beats {other}", name))
        elif arm.group == "ablation":
            claims.append(leads(f"{own} does worse with {other}", name))
        if name == "continuous" and score != "return":
            claims.append(leads(f"{own} is at least level with {other}", name, above=-_LEVEL))
    if "shuffled" in figures:
        claims.append(leads(f"{own} follows its instruction", "shuffled"))
    if "turned" in figures:
        claims.append(leads("Viewpoint augmentation helps when the camera is turned", "turned_fixed_view", "turned"))
        claims.append(
            leads("Viewpoint augmentation helps when that turn is unknown", "turned_fixed_view", "turned_untold")
        )
    return claims
