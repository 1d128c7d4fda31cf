"""Pretraining: the loop around the model's objective, for the encoder that is kept and for each fold's."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import lightning
from torch import Tensor

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.fit import fit, repeatable
from studyline.learning.resuming import files_once
from studyline.learning.schedule import optimisation
from studyline.learning.workers import share
from studyline.progress import Say
from studyline.settings import Compute
from studyline.studies.eegx.data.holdouts import Holdouts
from studyline.studies.eegx.data.sampling import LEAST_WINDOWS, Batch, Pool, seeded_from_torch, training_blinks
from studyline.studies.eegx.data.store import Stored
from studyline.studies.eegx.method import weights
from studyline.studies.eegx.method.dictionary import Dictionary
from studyline.studies.eegx.method.model import Architecture, Autoencoder, Encoder, objective
from studyline.studies.eegx.settings import DictionarySettings, EncoderSettings, PretrainingSettings

_STEPS_PER_ROUND = 25  # between two points of the curve, and two chances of a checkpoint


class Reconstruction(lightning.LightningModule):
    def __init__(
        self, network: Autoencoder, dictionary: Dictionary, settings: PretrainingSettings, steps: int, ablation: str
    ) -> None:
        super().__init__()
        self.network, self.dictionary = network, dictionary
        self.settings, self.steps, self.ablation = settings, steps, ablation

    def training_step(self, batch: Batch) -> Tensor:
        return objective(self.network, self.dictionary, *batch, self.settings, self.ablation)

    def configure_optimizers(self) -> Any:
        return optimisation(self.network, self.settings.learning_rate, self.steps)


@dataclass(frozen=True)
class _Round:
    steps: int
    draw: Callable[..., Batch]

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Batch]:
        random = seeded_from_torch()
        for _ in range(self.steps):
            yield self.draw(random=random)


@dataclass(frozen=True)
class Pretrainer:
    """An ablation has the same seed and the same number of steps."""

    encoder: EncoderSettings
    dictionary: DictionarySettings
    settings: PretrainingSettings
    seed: int
    compute: Compute
    ablation: str = ""

    def train(
        self, recordings: Sequence[Stored], rate: float, kept: Kept = NOTHING_KEPT
    ) -> tuple[Autoencoder, weights.Course]:
        settings, by_index = self.settings, self.ablation == "channel_index"
        architecture = Architecture(encoder=self.encoder, sampling_rate=rate, by_index=by_index)
        with repeatable(self.seed, self.compute):
            network = Autoencoder(Encoder.untrained(architecture, self.seed), settings.decoder_layers)
            dictionary = Dictionary(self.dictionary, self.seed)
        pool = Pool(recordings, architecture.whole_patches(settings.window_s), settings.most_channels)
        if pool.windows < LEAST_WINDOWS:  # as when the one person who was recorded is the fold's test subject
            return network.eval(), weights.Course()
        wanted = math.ceil(settings.epochs * pool.windows / settings.batch_size)
        wanted = min(wanted, settings.most_steps or wanted)
        rounds, blinks = math.ceil(wanted / _STEPS_PER_ROUND), training_blinks(recordings)
        draw = partial(pool.draw, settings.batch_size, blinks=blinks, blinking=settings.added_blinks)
        batches = _Round(wanted // rounds, draw)
        module = Reconstruction(network, dictionary, settings, steps := rounds * len(batches), self.ablation)
        losses = fit(
            module, batches, epochs=rounds, seed=self.seed, compute=self.compute, label="pretraining", kept=kept
        )
        return network.eval(), weights.Course(steps=steps, losses=losses)

    def store(self, folder: Path, recordings: Sequence[Stored], rate: float, kept: Kept) -> None:
        network, course = self.train(recordings, rate, kept)
        weights.save(network, folder / weights.ENCODER)
        (folder / weights.COURSE).write_text(course.model_dump_json(), encoding="utf-8")

    def store_folds(
        self, folder: Path, recordings: Mapping[str, Stored], holdouts: Holdouts, kept: Kept, say: Say
    ) -> None:
        """Each of the evaluation's encoders, in a folder named by its number."""
        rate, jobs = recordings[holdouts.pool[0]].sampling_rate, []
        for index in range(len(holdouts.withheld)):
            allowed = [recordings[key] for key in holdouts.allowed(index)]
            write = partial(self.store, recordings=allowed, rate=rate, kept=(place := kept.under(str(index))))
            jobs.append(partial(files_once, place, folder / str(index), write))
        for done, _ in enumerate(share(jobs, self.compute), start=1):
            say(f"encoder {done} of {len(jobs)}")
