"""The Jacobians at the end of one text."""

from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl
import torch

from studyline.errors import InputError
from studyline.learning.language.decoder import Decoder
from studyline.learning.language.settings import Pretrained
from studyline.progress import counter
from studyline.studies.jacobians.method.model import Linearisation
from studyline.studies.jacobians.method.spectra import Schur, effective_rank, measure
from studyline.studies.jacobians.settings import Analysis


def block_jacobians(model: str | Path, text: str, device: str = "cpu") -> Iterator[torch.Tensor]:
    """Each block's exact Jacobian at the text's last token, as [outputs, inputs], computed when it is asked for.

    Args:
        model: A Hugging Face name, or a folder.
    """
    return map(*_linearised(model, text, device))


def _linearised(model: str | Path, text: str, device: str) -> tuple[Callable[[int], torch.Tensor], range]:
    decoder = Decoder.load(Pretrained.named(model)).to(device)
    if len(tokens := decoder.tokens.opening + decoder.tokens.encode(text)) < 2:
        raise InputError("The text has fewer than two tokens. Give a longer one.")
    decoder.tokens.refuse_longer(len(tokens), "The text")
    return Linearisation(decoder, tokens).jacobian, range(len(decoder.blocks))


def spectra(model: str | Path, text: str, device: str = "cpu") -> pl.DataFrame:
    """A row of measures for each block's Jacobian, with the effective `rank` of the product up to it."""
    rows, product = [], None
    jacobian_of, layers = _linearised(model, text, device)
    for layer in counter("Jacobians", "layer", layers):
        jacobian = jacobian_of(layer).cpu().double().numpy()
        product = jacobian if product is None else jacobian @ product
        measures = measure(jacobian, Schur.of(jacobian), Analysis().subspace)
        rows.append({"layer": layer, **measures, "rank": effective_rank(product)})
    return pl.DataFrame(rows)
