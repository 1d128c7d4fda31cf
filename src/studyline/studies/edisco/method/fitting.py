"""A pipeline's networks, and the ablations of them."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

import polars as pl

from studyline.errors import InputError
from studyline.evidence.validation import Validation
from studyline.kept import Kept
from studyline.learning.workers import share
from studyline.settings import Compute
from studyline.studies.edisco.data.cases import Case, Sets, problems_of, split
from studyline.studies.edisco.method.denoiser import Denoiser
from studyline.studies.edisco.method.training import first_weights, train
from studyline.studies.edisco.settings import Geometry, Kind, Network, Split, Training

_TRAINED = "trained.json"


class Arm(NamedTuple):
    title: str
    geometry: Geometry = "equivariant"
    augment: bool = False
    half: bool = False
    probes: bool = True


ARMS = {
    "equivariant": Arm("Equivariant"),
    "coordinates": Arm("Coordinates", "coordinates"),
    "augmented": Arm("Coordinates, augmented", "coordinates", augment=True),
    "equivariant_half": Arm("Equivariant, half the data", half=True),
    "coordinates_half": Arm("Coordinates, half the data", "coordinates", half=True),
    "augmented_half": Arm("Augmented, half the data", "coordinates", augment=True, half=True),
    "both": Arm("Coordinates and distances, augmented", "both", augment=True),
    "no_probes": Arm("Equivariant, without probes", probes=False),
}


class _Fit(NamedTuple):
    folder: Path
    kind: Kind
    cases: list[Case]
    validation: list[Case]
    network: Network
    training: Training


def store_model(
    folder: Path,
    sets: Sets,
    held: Split,
    network: Network,
    training: Training | None,
    partition: Training | None,
    seed: int,
    compute: Compute,
    kept: Kept,
) -> dict[str, list[float]]:
    """All three networks, of which those that are not trained are the shipped ones. Returns the curves."""
    parts = {problem: split(sets, problem, held.validation) for problem in problems_of(sets)}
    fits: dict[str, _Fit] = {
        problem: _Fit(folder, problem, *part, network, training) for problem, part in parts.items() if training
    }
    if partition:
        if "cvrp" not in parts:
            raise InputError("partition: no training set holds CVRPs. Add one, or remove the section.")
        fits["partition"] = _Fit(folder, "partition", parts["cvrp"][0], [], network, partition)
    for kind in set(get_args(Kind)) - set(fits):
        Denoiser.load(kind).save(folder)
    (folder / _TRAINED).write_text(json.dumps(list(fits)), encoding="utf-8")
    curves = _run(fits, seed, compute, kept)
    if gaps := [curve[-1] for name, curve in curves.items() if name.endswith(".validation_gap")]:
        rows = [(case.instance.digest, case.reference) for fit in fits.values() for case in fit.validation]
        Validation.on(pl.DataFrame(rows, orient="row"), "negative_gap", -sum(gaps) / len(gaps)).save(folder)
    return curves


def trained_here(model: Path) -> list[Kind]:
    kinds: list[Kind] = json.loads((model / _TRAINED).read_bytes())
    return kinds


def store_ablations(
    folder: Path, sets: Sets, held: Split, network: Network, training: Training, seed: int, compute: Compute, kept: Kept
) -> dict[str, list[float]]:
    """A folder for each arm. All have the same seed, steps and size."""
    fits = {}
    for problem in problems_of(sets):
        cases = split(sets, problem, held.validation)[0]
        for name, arm in ARMS.items():
            if arm.probes or network.probes:
                (folder / name).mkdir(exist_ok=True)
                shape = network.model_copy(update={"geometry": arm.geometry, "probes": network.probes * arm.probes})
                plan = training.model_copy(update={"augment": arm.augment})
                fits[f"{problem}.{name}"] = _Fit(folder / name, problem, cases[:: 1 + arm.half], [], shape, plan)
    return _run(fits, seed, compute, kept)


def _run(fits: Mapping[str, _Fit], seed: int, compute: Compute, kept: Kept) -> dict[str, list[float]]:
    tasks = [partial(_train, name, fit, seed, compute, kept.under(name)) for name, fit in fits.items()]
    done = share(tasks, compute) if len(tasks) > 1 and compute.device == "cpu" else (task() for task in tasks)
    return {name: curve for curves in done for name, curve in curves.items() if curve}


def _train(name: str, fit: _Fit, seed: int, compute: Compute, kept: Kept) -> dict[str, list[float]]:
    denoiser = first_weights(fit.kind, fit.network, fit.training, seed, compute)
    losses = train(denoiser, fit.cases, fit.validation, fit.training, seed, compute, kept, name)
    denoiser.save(fit.folder)
    gaps = [each.gap for each in denoiser.course[-len(losses) :] if each.gap is not None]
    return {f"{name}.loss": losses, f"{name}.validation_gap": gaps}
