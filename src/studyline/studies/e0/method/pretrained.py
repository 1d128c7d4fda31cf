"""Frozen encoders from Hugging Face. They are no part of a saved policy, which names their exact version instead."""

import inspect
import math
from typing import Any

import torch
from torch import Tensor, nn

from studyline.errors import InputError, missing_extra
from studyline.learning.language.weights import Weights
from studyline.sources.documents import read_json
from studyline.studies.e0.settings import Encoder

_GRID = 4
_IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


class FrozenVision:
    def __init__(self, encoder: Encoder, side: int) -> None:
        self.network = _load(encoder, "vision_model", "pixel_values")
        described = Weights(encoder).folder / "preprocessor_config.json"
        scaling = _IMAGENET | (read_json(described) if described.is_file() else {})
        self.mean, self.deviation = (torch.tensor(scaling[key]).view(-1, 1, 1) for key in _IMAGENET)
        self.options = {"interpolate_pos_encoding": True}
        if not self.options.keys() <= inspect.signature(self.network.forward).parameters.keys():
            self.options = {}
        self.size = self(torch.zeros(1, 3, side, side)).shape[1]

    @torch.no_grad()
    def __call__(self, images: Tensor) -> Tensor:
        """From images of 0 to 1, their features on a coarse grid."""
        scaled = ((images - self.mean.to(images)) / self.deviation.to(images)).to(self.network.dtype)
        found = self.network.to(images.device)(pixel_values=scaled, **self.options).last_hidden_state.float()
        if found.ndim == 3:  # a transformer's patches, after its class and register tokens
            patch = getattr(self.network.config, "patch_size", None)
            side = min(math.isqrt(found.shape[1]), images.shape[-1] // patch if patch else math.inf)
            found = found[:, -(side**2) :].mT.unflatten(2, (side, side))
        return nn.functional.adaptive_avg_pool2d(found, _GRID)


class FrozenText:
    def __init__(self, encoder: Encoder) -> None:
        self.network = _load(encoder, "text_model", "input_ids")
        from transformers import AutoTokenizer

        from studyline.learning.language.loading import FILES_ONLY, loading

        with loading(encoder.label):
            self.tokenizer = AutoTokenizer.from_pretrained(Weights(encoder).folder, **FILES_ONLY)

    @torch.no_grad()
    def __call__(self, text: str) -> Tensor:
        """The mean of its tokens' features, at unit length."""
        tokens = self.tokenizer(text, truncation=True, return_tensors="pt")["input_ids"]
        return nn.functional.normalize(self.network(input_ids=tokens).last_hidden_state[0].float().mean(0), dim=0)


def _load(encoder: Encoder, tower: str, reads: str) -> Any:
    """Of a model with two towers, such as CLIP or SigLIP, the one that is asked for."""
    try:
        import transformers

        from studyline.learning.language.loading import FILES_ONLY, load_network, loading
    except ModuleNotFoundError as error:
        raise InputError(f"{encoder.label}: {missing_extra(error.name, 'language')}") from None

    folder = Weights(encoder).folder
    with loading(encoder.label):
        config = transformers.AutoConfig.from_pretrained(folder, **FILES_ONLY)
        network = load_network(transformers.AutoModel, folder, config, encoder.precision, unused="pooler.")
    network = getattr(network, tower, network.get_encoder() if config.is_encoder_decoder else network)
    if reads not in inspect.signature(network.forward).parameters:
        raise InputError(f"network: {encoder.label} is no {tower.replace('_', ' ')}. Name another.")
    return network.eval().requires_grad_(False)
