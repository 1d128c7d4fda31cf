"""Loading a Hugging Face folder without running any of its code, and without transformers' chatter."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import transformers
from safetensors import SafetensorError

from studyline.errors import InputError

FILES_ONLY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


def load_network(
    kind: Any,
    folder: Path | None,
    config: Any,
    dtype: Any,
    attention: str | None = None,
    unused: str | None = None,
    **more: Any,
) -> Any:
    """`kind` is a class of transformers'. In place of a folder, give a `state_dict`.

    Args:
        unused: How the names of weights begin that the files may lack.
    """
    network, found = kind.from_pretrained(
        folder,
        config=config,
        dtype=dtype,
        use_safetensors=True if folder else None,
        attn_implementation=attention,  # config.json could name a kernel, which would be downloaded and run
        use_kernels=False,  # on a GPU, `train()` would otherwise swap layers for code from the hub
        output_loading_info=True,
        **FILES_ONLY,
        **more,
    )
    if missing := [name for name in found["missing_keys"] if not (unused and name.startswith(unused))]:
        raise ValueError(f"Its weights lack {min(missing)}.")  # they would be left random
    return network


@contextmanager
def loading(label: str) -> Iterator[None]:
    """Within it, a fault of the model's files is the user's."""
    try:
        with quietly():
            yield
    except (OSError, ValueError, ImportError, SafetensorError, AttributeError, KeyError, TypeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{label} cannot be loaded. Mend its files, or choose another model. {cause}") from None


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' bars and advice, and give the caller's own back afterwards."""
    logs = transformers.logging
    verbosity, bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(verbosity)
        if bars:
            logs.enable_progress_bar()
