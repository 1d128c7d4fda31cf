"""Networks on disk, and the course of their pretraining."""

from pathlib import Path

from pydantic import BaseModel

from studyline.learning.weights import load_weights, part_of, save_weights
from studyline.studies.eegx.method.classifier import Classifier
from studyline.studies.eegx.method.model import Architecture, Autoencoder, Encoder

ENCODER, COURSE = "encoder.safetensors", "pretraining.json"
_EXPECTED = "the weights of an EEG-X pipeline's `encoder` or `model`"


class _Shape(BaseModel):
    architecture: Architecture
    decoder_layers: int


class Course(BaseModel):
    """Of pretraining. An encoder that had too little to learn from has no steps."""

    steps: int = 0
    losses: list[float] = []


def save(network: Autoencoder | Classifier, file: Path) -> None:
    decoder_layers = len(network.decoder) - 1 if isinstance(network, Autoencoder) else 0
    shape = _Shape(architecture=network.encoder.architecture, decoder_layers=decoder_layers)
    save_weights(file, network.state_dict(), shape)


def load_encoder(file: Path) -> Encoder:
    """From the file of either network."""
    tensors, shape = load_weights(file, _Shape, _EXPECTED)
    encoder = Encoder.untrained(shape.architecture, 0)
    encoder.load_state_dict(part_of(tensors, "encoder"))
    return encoder.eval()


def load_autoencoder(file: Path) -> Autoencoder:
    tensors, shape = load_weights(file, _Shape, _EXPECTED)
    autoencoder = Autoencoder(Encoder.untrained(shape.architecture, 0), shape.decoder_layers)
    autoencoder.load_state_dict(tensors)
    return autoencoder.eval()


def load_classifier(file: Path, classes: int, channel_counts: list[int]) -> Classifier:
    tensors, shape = load_weights(file, _Shape, _EXPECTED)
    classifier = Classifier(Encoder.untrained(shape.architecture, 0), classes, channel_counts)
    classifier.load_state_dict(tensors)
    return classifier.eval()


def read_course(folder: Path) -> Course:
    return Course.model_validate_json((folder / COURSE).read_bytes())
