"""All the metrics and claims."""

from studyline.evidence.results import Claim, Results
from studyline.studies.echo2.evaluation import operation
from studyline.studies.echo2.evaluation.findings import Findings
from studyline.studies.echo2.evaluation.learning import judge_learning
from studyline.studies.echo2.settings import Evaluation, Links


def evaluate(
    found: Findings, links: Links, margin: float, price: float, evaluation: Evaluation, data: str, seed: int
) -> Results:
    parts = [
        judge_learning(found, price, evaluation, data, seed),
        operation.judge_training(found, price),
        operation.judge_capacity(found.trials, links, margin),
        operation.judge_activation(found.trials, price),
        operation.judge_broadcast(found.broadcasts),
        operation.judge_scenarios(found.scenarios),
    ]
    metrics = {name: metric for own, _ in parts for name, metric in own.items()}
    large = Claim.untestable(
        "Models of 4B to 32B reach equal AIME scores for a third less", lacks="such models on GPUs, and AIME"
    )
    return Results(metrics=metrics, claims=[*(claim for _, own in parts for claim in own), large])
