"""A pretrained encoder as a NeuroDoc backbone, which is registered as the kind `eegx`."""

from pathlib import Path

import torch
from torch import Tensor, nn

from studyline.errors import InputError
from studyline.studies.eegx.data.scalp import sites_of
from studyline.studies.eegx.method.model import Encoder
from studyline.studies.eegx.method.weights import load_encoder
from studyline.studies.neurodoc import Layout, UnsuitableError


class _OnLayout(nn.Module):
    def __init__(self, encoder: Encoder, layout: Layout) -> None:
        super().__init__()
        self.encoder, self.rows = encoder, [row for row, position in enumerate(layout.positions) if position]
        self.sites = nn.Buffer(torch.from_numpy(sites_of([position for position in layout.positions if position])))

    def forward(self, eeg: Tensor) -> Tensor:
        return self.encoder.forward(eeg[:, self.rows], self.sites[None])


def build(layout: Layout, weights: Path | None = None) -> nn.Module:
    if not weights:
        raise InputError("weights: expected an EEG-X pipeline's encoder, as data/PIPELINE/encoder/encoder.safetensors.")
    if not any(layout.positions):
        raise UnsuitableError("it needs the channels' positions")
    if (rate := (encoder := load_encoder(weights)).architecture.sampling_rate) != layout.sampling_rate:
        raise InputError(f"sampling_rate: this encoder was pretrained at {rate:g} Hz. Give the backbone that rate.")
    return _OnLayout(encoder, layout)
