"""The model that a pipeline leaves: fine-tuned on all of one task's windows."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from studyline.errors import listing
from studyline.kept import Kept
from studyline.studies.eegx.data.cutting import Cutting
from studyline.studies.eegx.data.labelled import Labelled
from studyline.studies.eegx.data.store import read_index
from studyline.studies.eegx.data.tasks import Folders, is_evoked, title
from studyline.studies.eegx.method import weights
from studyline.studies.eegx.method.classifier import Classifier
from studyline.studies.eegx.method.estimator import CLASSIFIER, DESCRIPTION, Description, TrainedTask
from studyline.studies.eegx.method.fine_tuning import Tuner
from studyline.studies.neurodoc import BenchmarkTask, Preprocessing

_LITTLE_TRUST = 0.05


def blind_spots(encoder: Path, tasks: Sequence[BenchmarkTask]) -> list[str]:
    evoked = [title(task) for task in tasks if is_evoked(task.definition.epochs.method, task.definition.epochs.seconds)]
    if not evoked or weights.load_encoder(encoder / weights.ENCODER).architecture.encoder.phase:
        return []
    return [f"{listing(evoked)} may concern an evoked wave, and the encoder sees spectra. Set encoder.phase to true."]


def store_model(
    folder: Path,
    encoder: Path,
    embedding: Cutting,
    task: BenchmarkTask | None,
    cleaned: Folders,
    tuner: Tuner,
    kept: Kept,
    warnings: list[str],
) -> dict[str, list[float]]:
    """Returns the training curves."""
    description, curves = Description(embedding=embedding), {"pretraining_loss": weights.read_course(encoder).losses}
    shutil.copyfile(encoder / weights.ENCODER, folder / weights.ENCODER)
    if task:
        trained = tuner.train(weights.load_encoder(encoder / weights.ENCODER), Labelled(task.windows), kept)
        weights.save(trained.classifier, folder / CLASSIFIER)
        if trained.classifier.trust[0].sum() < _LITTLE_TRUST:
            warnings.append(f"The classifier of {title(task)} did no better than chance on its inner folds.")
        names = task.definition.class_names
        description.task = TrainedTask(
            name=title(task),
            classes=[name if names.count(name) == 1 else f"{name} ({y})" for y, name in enumerate(names)],
            channel_counts=trained.classifier.channel_counts,
            cutting=_cutting(task, read_index(cleaned[task.dataset,]).preprocessing, trained.classifier),
        )
        description.read = task.kernel.read.model_dump(mode="json", exclude_defaults=True)
        curves["fine_tuning_loss"] = trained.losses
    (folder / DESCRIPTION).write_text(description.model_dump_json(indent=1), encoding="utf-8")
    return curves


def _cutting(task: BenchmarkTask, preprocessing: Preprocessing, classifier: Classifier) -> Cutting:
    epochs = task.definition.epochs
    return Cutting(
        preprocessing=preprocessing,
        seconds=epochs.seconds,
        events=task.kernel.cues(epochs.events) if epochs.method == "event" else (),
        tmin=epochs.tmin,
        places=Labelled(task.windows).sites[:, :2].tolist(),
        fewest_channels=min(classifier.channel_counts),
    )
