"""Finds a local model's files and tells their version, without torch."""

import json
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from studyline.errors import InputError, UnavailableError
from studyline.hashing import hash_path
from studyline.learning.language.settings import ModelSource, Pretrained

_Source = TypeVar("_Source", bound=ModelSource)
_FILES = ["*config.json", "model*.safetensors*", "*token*.json", "*.model", "vocab.*", "merges.txt", "chat_template.*"]


class Weights:
    def __init__(self, model: ModelSource) -> None:
        self.model = model

    @cached_property
    def version(self) -> str:
        """The folder's hash, or the name and commit on the hub."""
        if self.model.path:
            return hash_path(self.folder)
        pinned = re.fullmatch(r"[\da-f]{40}", self.model.revision or "")
        return f"{self.model.name}@{pinned[0] if pinned else self.folder.name}"

    @cached_property
    def folder(self) -> Path:
        folder = self.model.path or self._snapshot()
        if not _holds_model(folder):
            raise InputError(
                f"{self.model.path or self.model.name}: expected config.json and .safetensors weights, as "
                "save_pretrained writes them. Other formats can run code, so they are not loaded."
            )
        return folder

    @cached_property
    def scores(self) -> bool:
        """Whether the model is a cross-encoder or a bare encoder, which rank texts and write none."""
        try:
            architecture = json.loads((self.folder / "config.json").read_bytes())["architectures"][0]
        except (ValueError, LookupError, TypeError):
            return False  # loading it will name the fault
        return bool(re.fullmatch(r"\w+(ForSequenceClassification|(?<!LMHead)Model)", architecture))

    def _snapshot(self) -> Path:
        from huggingface_hub import constants, errors, snapshot_download

        constants.HF_HUB_DISABLE_TELEMETRY = True  # its variable is read on import, which may have happened already

        def find(offline: bool) -> Path:
            name, revision = str(self.model.name), self.model.revision
            return Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=_FILES, ignore_patterns="*/*", local_files_only=offline
                )
            )

        try:
            with suppress(FileNotFoundError):
                if _holds_model(folder := find(offline=True)):
                    return folder
            return find(offline=False)
        except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
            raise InputError(
                f"{self.model.name}: the Hugging Face hub has no such model or revision that you may read. Check name "
                "and revision, and export HF_TOKEN for a gated model. A folder needs path, and a server endpoint."
            ) from None
        except OSError as error:
            raise UnavailableError(
                f"{self.model.name} could not be downloaded ({type(error).__name__}). Check the name, the connection "
                "and the disk, or give a folder of weights as path."
            ) from None


def followed(model: _Source, named_in: Path) -> _Source:
    """A stored model names its language model's folder in full. That may have moved with the workspace around both."""
    roots = [each for each in named_in.absolute().parents if (each / "workspace.yaml").is_file()]
    if not model.path or model.path.is_dir() or not roots:
        return model
    places = (roots[0].joinpath(*model.path.parts[first:]) for first in range(1, len(model.path.parts)))
    return model.model_copy(update={"path": next(filter(_holds_model, places), model.path)})


def trained_on(pretrained: Pretrained, version: str, moved_to: str | Path | None) -> Pretrained:
    """The very weights under an adapter, by the `Weights.version` that was noted with it."""
    if not pretrained.path:
        return pretrained.model_copy(update={"revision": version.rpartition("@")[2]})
    found = pretrained.model_copy(update={"path": (folder := Path(moved_to or pretrained.path))})
    if not folder.is_dir():
        raise InputError(f"{folder}: the adapters' language model is no longer there. Give its folder as `pretrained`.")
    if Weights(found).version != version:
        raise InputError(f"{folder}: the adapters were trained on other weights. Restore those, or train again.")
    return found


def _holds_model(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))
