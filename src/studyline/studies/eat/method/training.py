"""EAT and its controls. They differ only in what the forward pass compresses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div

from studyline.kept import Kept
from studyline.learning.fit import repeatable
from studyline.learning.language.decoder import Decoder, matrix
from studyline.learning.language.settings import Pretrained
from studyline.learning.language.tuning import trainable, tune
from studyline.learning.weights import load_weights, save_weights
from studyline.settings import Compute
from studyline.studies.eat.data.parts import wanted_windows
from studyline.studies.eat.method.model import MaskedAttention
from studyline.studies.eat.method.quantisation import Trainable, refuse_uneven_groups
from studyline.studies.eat.settings import Eviction, Quantisation, Training, Windows

ARMS = {"eat": (True, True), "qat": (True, False), "tuned": (False, False)}
"""Whether each quantises, and whether it evicts. `tuned` shows what the text alone teaches."""


@dataclass(frozen=True)
class Course:
    """All that the arms share."""

    compute: Compute
    examples: list[list[int]]
    windows: Windows
    quantisation: Quantisation
    eviction: Eviction | None
    """The controls need none, so a change to it does not train them again."""
    training: Training
    seed: int

    def store(self, folder: Path, decoder: Decoder, arm: str, kept: Kept) -> list[float]:
        """Train an update and save it. The decoder is left as it was. Returns the loss curve."""
        plan, group = self.training, self.quantisation.group
        refuse_uneven_groups(decoder, group)
        with (
            repeatable(self.seed, self.compute),
            _updated(decoder, plan.rank, group if ARMS[arm][0] else None) as parts,
        ):
            steps, loss = wanted_windows(plan, self.windows) // plan.batch_size, partial(self.loss, decoder, parts, arm)
            course = steps, plan.batch_size, plan.learning_rate
            curve = tune(decoder, loss, self.examples, *course, self.seed, self.compute, kept.under(arm), arm)
            save_weights(folder / f"{arm}.safetensors", trainable(decoder), {"rank": plan.rank, "curve": curve})
        return curve

    def loss(self, decoder: Decoder, parts: list[Trainable], arm: str, batch: list[list[int]]) -> Tensor:
        """On the continuation alone, since only it meets the evicted cache."""
        (quantised, evicted), prefix = ARMS[arm], self.windows.prefix
        tokens = torch.tensor(batch, device=decoder.device)
        fed = tokens[:, :-1]
        causal = torch.ones(fed.shape[1], fed.shape[1], dtype=torch.bool, device=fed.device).tril()
        attention = MaskedAttention(prefix, causal, quantised, self.eviction if evicted else None)
        logits = decoder.logits(decoder.states(fed, attend=attention)[:, prefix:]).flatten(0, 1)
        if self.training.objective == "text":
            return cross_entropy(logits, tokens[:, prefix + 1 :].flatten())
        with torch.no_grad(), _bypassed(parts):
            taught = decoder.logits(decoder.states(fed)[:, prefix:]).flatten(0, 1)
        return kl_div(logits.log_softmax(-1), taught.log_softmax(-1), reduction="batchmean", log_target=True)


def updated_model(pretrained: Pretrained, folder: Path, arm: str, compute: Compute) -> Decoder:
    """With a saved update added to its weights, which are not yet rounded."""
    decoder = Decoder.load(pretrained, compute)
    tensors, described = load_weights(folder / f"{arm}.safetensors")
    with torch.no_grad(), _updated(decoder, described["rank"], None) as parts:
        decoder.load_state_dict(tensors, strict=False)
        for part in parts:
            matrix(part.original).copy_(part.merged())
    return decoder


def curves_in(*folders: Path) -> dict[str, list[float]]:
    files = (file for folder in folders for file in sorted(folder.glob("*.safetensors")))
    return {file.stem: load_weights(file)[1]["curve"] for file in files}


@contextmanager
def _updated(decoder: Decoder, rank: int, group: int | None) -> Iterator[list[Trainable]]:
    parts = {name: Trainable(each, rank, group).to(decoder.device) for name, each in decoder.projections().items()}
    for name, part in parts.items():
        decoder.network.set_submodule(name, part)
    try:
        yield list(parts.values())
    finally:
        for name, part in parts.items():
            decoder.network.set_submodule(name, part.original)


@contextmanager
def _bypassed(parts: list[Trainable]) -> Iterator[None]:
    for part in parts:
        part.bypassed = True
    try:
        yield
    finally:
        for part in parts:
            part.bypassed = False
