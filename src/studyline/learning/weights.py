"""Weights on disk: one safetensors file that describes itself, so that loading it runs no pickled code."""

import json
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from studyline.errors import InputError, listing

_KEY = "studyline"  # a single one, since safetensors writes several in no fixed order
_FORMAT = 1


def save_weights(file: Path, tensors: Mapping[str, Tensor], description: Any) -> None:
    """Write tensors, such as a `state_dict`, with what it takes to rebuild their network, as JSON or pydantic."""
    header = json.dumps({"format": _FORMAT, "description": to_jsonable_python(description)})
    # Copies, since safetensors refuses tied weights.
    own = {name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()}
    save_file(own, file, {_KEY: header})


def load_weights(
    file: Path, kind: Any = Any, expected: str = "the weights of a pipeline's model"
) -> tuple[dict[str, Tensor], Any]:
    """The tensors and the description that `save_weights` wrote, the latter validated as a `kind`."""
    try:
        with safe_open(file, "pt") as opened:
            header = json.loads((opened.metadata() or {})[_KEY])
        if header["format"] > _FORMAT:
            raise InputError(f"{file}: a later Studyline wrote it. Upgrade.")
        return load_file(file), TypeAdapter(kind).validate_python(header["description"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        raise InputError(f"{file}: expected {expected}.") from None


def part_of(tensors: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
    """Those under `name.`, by the rest of their names."""
    return {key.removeprefix(f"{name}."): each for key, each in tensors.items() if key.startswith(f"{name}.")}


def load_pretrained(module: torch.nn.Module, file: Path) -> None:
    """A user's own file. It must hold every weight of the module. Others, such as a pretraining head's, are ignored."""
    try:
        state: Any = load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)
    except (pickle.UnpicklingError, SafetensorError, EOFError, KeyError, OSError, RuntimeError):
        raise InputError(
            f"weights: {file.name} is damaged, or holds objects that could run code. Save its tensors as safetensors."
        ) from None
    for wrapper in ("state_dict", "model"):
        if isinstance(state, dict) and isinstance(state.get(wrapper), dict):
            state = state[wrapper]
    try:
        missing = module.load_state_dict(state, strict=False).missing_keys
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"weights: {file.name} does not fit the network: {' '.join(str(error).split())[:300]}"
        ) from None
    if missing:
        raise InputError(f"weights: {file.name} lacks {listing(missing, 3)}. It has {listing(list(state), 3)}.")
