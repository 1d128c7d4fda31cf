"""The controllers that are compared, and the training of those that are not the whole method."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from studyline.learning.workers import share
from studyline.studies.tokamak.data.discharges import Discharges
from studyline.studies.tokamak.method.converter import Converter
from studyline.studies.tokamak.method.dynamics import Ensemble
from studyline.studies.tokamak.method.fitting import Fitting
from studyline.studies.tokamak.method.logs import Logs
from studyline.studies.tokamak.method.scales import Scales
from studyline.studies.tokamak.method.task import Task
from studyline.studies.tokamak.method.training import Offline, Variant, train_controller
from studyline.studies.tokamak.settings import Control, Latent, Training

WHOLE = "whole"
ARMS = {
    WHOLE: "The whole method",
    "no_context": "No context",
    "no_converter": "No converter",
    "neither": "Neither",
    "stacked": "Frame stacking",
    "imitation": "Imitation",
    "pi": "Tuned PI",
    "logged": "The logged commands",
}


@dataclass(frozen=True)
class Sources:
    """The folders that policies are trained from. Unlike their contents, it is cheap to send to a worker."""

    discharges: Path
    ensemble: Path
    converter: Path
    control: Control

    def load(self, device: str) -> Offline:
        discharges = Discharges.load(self.discharges)
        logs = Logs(discharges, Scales.load(self.ensemble), "training", device=device)
        networks = Ensemble.load(self.ensemble, device), Converter.load(self.converter, device)
        return Offline(logs, *networks, Task.of(discharges, self.control))


def train_ablations(
    folder: Path, sources: Sources, latent: Latent, training: Training, stack: int, fitting: Fitting
) -> None:
    """A folder for each."""
    variants = {
        "no_converter": Variant(converted=False),
        "imitation": Variant(imitates=True),
        "stacked": Variant(context=False, stack=stack),
        "no_context": Variant(context=False),
        "neither": Variant(context=False, converted=False),
    }
    if not Discharges.load(sources.discharges).layout.has_realtime:
        variants = {name: variant for name, variant in variants.items() if variant.converted}
    fitting = replace(fitting, compute=fitting.compute.per_core)
    tasks = [
        partial(_train, folder / name, sources, variant, latent, training, fitting.under(name))
        for name, variant in variants.items()
    ]
    list(share(tasks, fitting.compute))


def _train(
    folder: Path, sources: Sources, variant: Variant, latent: Latent, training: Training, fitting: Fitting
) -> None:
    controller, _ = train_controller(sources.load(fitting.compute.device), variant, latent, training, fitting)
    folder.mkdir()
    controller.save(folder)
