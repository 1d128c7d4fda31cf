"""A LoRA in a decoder's projections, put there and saved by peft, so that peft loads it anywhere."""

import re
import warnings
from pathlib import Path
from typing import Any

import peft
from safetensors.torch import load_file
from transformers.pytorch_utils import Conv1D

from studyline.learning.language.decoder import Decoder


def add_lora(decoder: Decoder, rank: int, alpha: float, attention_only: bool, dropout: float = 0) -> Any:
    """Changes the decoder, and returns peft's model of it. The first weights come from torch's random state."""
    targets = decoder.projections(attention_only)
    config = peft.LoraConfig(
        r=rank,
        lora_alpha=alpha,  # type: ignore[arg-type]
        lora_dropout=dropout,
        target_modules="|".join(map(re.escape, targets)),
        fan_in_fan_out=any(isinstance(each, Conv1D) for each in targets.values()),
    )
    model = peft.get_peft_model(decoder.network, config).eval()
    model.peft_config["default"].base_model_name_or_path = decoder.tokens.label
    return model


def save_lora(model: Any, folder: Path) -> None:
    with warnings.catch_warnings(action="ignore"):
        model.save_pretrained(str(folder), save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)  # an empty model card


def load_lora(model: Any, folder: Path) -> None:
    peft.set_peft_model_state_dict(model, load_file(folder / "adapter_model.safetensors"))
