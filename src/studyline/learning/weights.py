"""Weights on disk: one safetensors file that describes itself, so that loading it runs no pickled code.

torch is imported where it is used, since a lab's asset module may import this one.
"""

import json
import pickle
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python
from safetensors import SafetensorError, safe_open

from studyline.errors import InputError, listing

if TYPE_CHECKING:
    from torch import Tensor, nn

_KEY = "studyline"  # a single one, since safetensors writes several in no fixed order
_FORMAT = 1
_Module = TypeVar("_Module", bound="nn.Module")


def save_weights(file: Path, tensors: "Mapping[str, Tensor]", description: Any) -> None:
    """Write tensors, such as a `state_dict`, with what it takes to rebuild their network, as JSON or pydantic."""
    from safetensors.torch import save_file

    header = json.dumps({"format": _FORMAT, "description": to_jsonable_python(description)})
    # Copies, since safetensors refuses tied weights.
    own = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    save_file(own, file, {_KEY: header})


def load_weights(
    file: Path, kind: Any = Any, expected: str = "the weights of a pipeline's model"
) -> "tuple[dict[str, Tensor], Any]":
    """The tensors and the description that `save_weights` wrote, the latter validated as a `kind`."""
    try:
        with safe_open(file, "pt") as opened:
            header = json.loads((opened.metadata() or {})[_KEY])
            tensors = {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118 - it is no dict
        if header["format"] > _FORMAT:
            raise InputError(f"{file}: a later Studyline wrote it. Upgrade.")
        return tensors, TypeAdapter(kind).validate_python(header["description"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):
        raise InputError(f"{file}: expected {expected}.") from None


def save_module(module: Any, file: Path) -> None:
    """Write a Lightning module's weights, with the arguments that its `save_hyperparameters` noted."""
    save_weights(file, module.state_dict(), dict(module.hparams))


def load_module(kind: type[_Module], file: Path) -> _Module:
    """A module that `save_module` wrote, on the CPU and ready to predict."""
    tensors, arguments = load_weights(file, dict[str, Any])
    try:
        for name in (name for name, value in arguments.items() if isinstance(value, dict)):  # such as `Settings`
            arguments[name] = TypeAdapter(get_type_hints(kind.__init__).get(name, Any)).validate_python(arguments[name])
        module = kind(**arguments)
        module.load_state_dict(tensors)
    except (TypeError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{file} does not fit today's {kind.__name__}. Train it again. {cause}") from None
    return module.eval()


def part_of(tensors: "Mapping[str, Tensor]", name: str) -> "dict[str, Tensor]":
    """Those under `name.`, by the rest of their names."""
    return {key.removeprefix(f"{name}."): each for key, each in tensors.items() if key.startswith(f"{name}.")}


def load_pretrained(module: "nn.Module", file: Path) -> None:
    """A user's own file. It must hold every weight of the module. Others, such as a pretraining head's, are ignored."""
    import torch
    from safetensors.torch import load_file

    try:
        state: Any = (
            load_file(file) if file.suffix.lower() == ".safetensors" else torch.load(file, "cpu", weights_only=True)
        )
    except (
        pickle.UnpicklingError,
        SafetensorError,
        struct.error,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        ValueError,
    ):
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
