"""All of a pipeline's metrics and claims."""

from pathlib import Path

from studyline.evidence.results import Claim, Results
from studyline.sources.ecg.settings import SIMULATED
from studyline.studies.ecg_delineation.data.records import Records
from studyline.studies.ecg_delineation.evaluation.classification import score_classifier
from studyline.studies.ecg_delineation.evaluation.delineation import score_delineation
from studyline.studies.ecg_delineation.method.classifier import CLASSIFIER
from studyline.studies.ecg_delineation.method.surveying import load_portraits
from studyline.studies.ecg_delineation.settings import Evaluation


def evaluate(
    folder: Path,
    records: Records,
    agreement: Path,
    own: Path | None,
    waves: Path,
    model: Path,
    evaluation: Evaluation,
    seed: int,
) -> list[str]:
    """Returns warnings."""
    warnings: list[str] = []
    parts = [score_delineation(folder, records, own, waves, evaluation, seed, warnings), Results.load(agreement)]
    if (model / CLASSIFIER).exists():
        parts.append(score_classifier(folder, records, load_portraits(waves), model, evaluation, seed))
        if not parts[-1].metrics:
            warnings.append("No rated test record has the classifier's leads, so it is not scored.")
    claims = [claim for part in parts for claim in part.claims]
    if not any(each.layout == "multi_expert" for name, each in records.datasets.items() if name != SIMULATED):
        text = "The multi-expert data set suits classification, the study of agreement, and delineation"
        claims.append(Claim.untestable(text, lacks="that data set"))
    Results(metrics={name: each for part in parts for name, each in part.metrics.items()}, claims=claims).save(folder)
    return warnings
