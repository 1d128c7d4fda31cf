"""The diagnostic adapter, whose subspace is taken for content, and the basis that each arm deflates."""

from collections.abc import Sequence
from pathlib import Path

import torch

from studyline.kept import Kept
from studyline.learning.fit import repeatable
from studyline.learning.language.decoder import Decoder
from studyline.learning.language.tuning import language_loss, tune
from studyline.learning.weights import load_weights, save_weights
from studyline.settings import Compute
from studyline.studies.editors.method.model import Adapted, Bases
from studyline.studies.editors.settings import Adapter, Deflation, Diagnosis

_FILE = "subspace.safetensors"


def store_subspace(
    folder: Path,
    decoder: Decoder,
    statements: Sequence[str],
    adapter: Adapter,
    plan: Diagnosis,
    seed: int,
    compute: Compute,
    kept: Kept,
) -> list[float]:
    """Returns the loss curve."""
    decoder.tokens.refuse_longer(plan.tokens, "diagnosis.tokens")
    prompts = (decoder.tokens.prompt(text)[: plan.tokens] for text in statements if text)
    examples = [(tokens[:1], tokens[1:]) for tokens in prompts]
    with repeatable(seed, compute):
        adapted = Adapted(decoder, adapter)
    course = plan.steps(len(examples)), plan.batch_size, plan.learning_rate, seed, compute, kept
    with adapted.training():
        curve = tune(decoder, lambda batch: language_loss(decoder, batch), examples, *course, "diagnostic adapter")
    save_weights(folder / _FILE, adapted.subspaces(), None)
    return curve


def bases_of(arm: str, subspace: Path, deflation: Deflation, seed: int) -> Bases:
    """The diagnostic ones for `editors`, as many directions by chance for `random`, and none for any other arm."""
    found = {
        name: basis[:, : deflation.directions] for name, basis in sorted(load_weights(subspace / _FILE)[0].items())
    }
    if arm == "random":
        generator = torch.Generator().manual_seed(seed)
        return {name: torch.linalg.qr(torch.randn(basis.shape, generator=generator)).Q for name, basis in found.items()}
    return found if arm == "editors" else {}
