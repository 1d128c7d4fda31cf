"""Asset folders: each appears whole or not at all, and carries a manifest of what made it."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from studyline.errors import InputError, listing
from studyline.orchestration.fingerprint import Ingredients, hash_files, hash_text
from studyline.orchestration.workspace import Workspace, write_whole

FORMAT = 1
MANIFEST = "manifest.json"


class Verdict(BaseModel):
    """A data check's result. It holds counts and row numbers, never values."""

    expectations: int
    faults: list[str]
    warnings: list[str]


class Manifest(BaseModel):
    format: int = FORMAT
    ingredients: Ingredients
    files: dict[str, str]
    checks: dict[str, Verdict]
    """The verdicts on exactly these files."""
    warnings: list[str]
    """The step's own."""
    metadata: dict[str, Any]
    curves: dict[str, list[float]]
    environment: dict[str, str]
    """Recorded, but not part of the fingerprint."""
    seconds: float

    @property
    def content(self) -> str:
        return hash_text(json.dumps(self.files))

    @property
    def all_warnings(self) -> list[str]:
        return self.warnings + [warning for verdict in self.checks.values() for warning in verdict.warnings]

    @property
    def faults(self) -> list[str]:
        return [fault for verdict in self.checks.values() for fault in verdict.faults]


def read_manifest(folder: Path) -> Manifest | None:
    """None if it is absent or damaged."""
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(f"{folder} was written by a newer Studyline. Upgrade, or delete that folder.")
        return Manifest.model_validate(stored)
    except (OSError, ValueError, TypeError, KeyError, ValidationError):
        return None


def stored_files(folder: Path) -> dict[str, str]:
    return {name: digest for name, digest in hash_files(folder).items() if name != MANIFEST}


def damage(folder: Path, manifest: Manifest) -> str | None:
    found = stored_files(folder)
    altered = [name for name in manifest.files | found if manifest.files.get(name) != found.get(name)]
    return f"its output is damaged: {listing(altered, 3)}" if altered else None


class Store:
    """The folders of one pipeline. Only the holder of the pipeline's lock may change them."""

    def __init__(self, workspace: Workspace, pipeline: str) -> None:
        self._own, self._variants = workspace.data / pipeline, workspace.data / ".variants" / pipeline
        self._work = workspace.work / "pipelines" / pipeline

    def own(self, asset: str) -> Path:
        return self._own / asset

    def variant(self, asset: str, ingredients: Ingredients) -> Path:
        return self._variants / f"{asset}-{ingredients.fingerprint[:16]}"

    @contextmanager
    def staging(self) -> Iterator[Path]:
        folder = self._work / "staging"
        shutil.rmtree(folder, ignore_errors=True)  # a killed run's
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def publish(self, staged: Path, manifest: Manifest, folder: Path) -> Path | None:
        """Swap a finished folder in. A folder cannot be replaced in one step, so `recover` covers the gap.

        Returns:
            Where the old folder was kept, if it held files that Studyline may not have made.
        """
        write_whole(staged / MANIFEST, manifest.model_dump_json(indent=1))
        folder.parent.mkdir(parents=True, exist_ok=True)
        replaced, kept = self._work / "replaced" / folder.name, None
        if folder.exists():
            old = read_manifest(folder)
            if stored_files(folder).keys() - (old.files if old else {}):
                kept = Path(tempfile.mkdtemp(prefix=f"{folder.name}.kept-", dir=folder.parent))
            replaced.parent.mkdir(exist_ok=True)
            folder.rename(kept or replaced)
        staged.rename(folder)
        shutil.rmtree(replaced.parent, ignore_errors=True)
        return kept

    def recover(self, asset: str) -> None:
        """Put the last good output back, if a run was killed between the two renames."""
        replaced = self._work / "replaced" / asset
        if replaced.exists() and not self.own(asset).exists():
            replaced.rename(self.own(asset))
        shutil.rmtree(replaced, ignore_errors=True)

    def reject(self, manifest: Manifest) -> None:
        """Keep a failed verdict, with the hashes of the data that it is about."""
        write_whole(self._rejected(manifest.ingredients) / MANIFEST, manifest.model_dump_json(indent=1))

    def rejection(self, ingredients: Ingredients) -> Manifest | None:
        return read_manifest(self._rejected(ingredients))

    def _rejected(self, ingredients: Ingredients) -> Path:
        return self._work / "rejected" / ingredients.fingerprint
