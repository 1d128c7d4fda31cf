"""Asset folders: each appears whole or not at all, and carries a manifest of what made it."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from studyline.errors import InputError, listing
from studyline.hashing import hash_files, hash_text
from studyline.orchestration.fingerprint import Ingredients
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


def stamp(folder: Path) -> tuple[int, int] | None:
    """Changes whenever a folder is replaced, even by the same content."""
    try:
        found = (folder / MANIFEST).stat()
    except FileNotFoundError:
        return None
    return found.st_ino, found.st_mtime_ns


def work_name(asset: str, ingredients: Ingredients) -> str:
    return f"{asset}-{ingredients.fingerprint[:16]}"


def stored_files(folder: Path) -> dict[str, str]:
    return {name: digest for name, digest in hash_files(folder).items() if name != MANIFEST}


def damage(folder: Path, manifest: Manifest) -> str | None:
    found = stored_files(folder)
    altered = [name for name in manifest.files | found if manifest.files.get(name) != found.get(name)]
    return f"its output is damaged: {listing(altered, 3)}" if altered else None


class Store:
    """The folders of one pipeline.

    Two kinds of lock guard them. Its own is held briefly, to look at the folders or to change them. That of a piece of
    work is held while it is computed, so that runs share the work that they have in common and overlap in the rest.
    """

    def __init__(self, workspace: Workspace, pipeline: str) -> None:
        self._workspace, self._pipeline = workspace, pipeline
        self._own, self._variants = workspace.data / pipeline, workspace.data / ".variants" / pipeline
        self._work = workspace.work / "pipelines" / pipeline

    def own(self, asset: str) -> Path:
        return self._own / asset

    def variant(self, work: str) -> Path:
        return self._variants / work

    def kept(self, work: str) -> Path:
        return self._work / "kept" / work

    @property
    def calls(self) -> Path:
        """Language models' replies, for steps and for `predict`."""
        return self.kept("lasting") / "calls"

    def lock(self, work: str = "") -> FileLock:
        return self._workspace.lock(f"pipeline-{self._pipeline}.{work}")

    @contextmanager
    def scratch(self, work: str) -> Iterator[Path]:
        """A new folder, for the holder of the work's lock. A killed run's worker may still be writing in its own."""
        (staging := self._work / "staging").mkdir(parents=True, exist_ok=True)
        shutil.rmtree(staging / work, ignore_errors=True)
        self._remove_idle(staging)
        (staging / work).mkdir(exist_ok=True)
        try:
            yield Path(tempfile.mkdtemp(dir=staging / work))
        finally:
            shutil.rmtree(staging / work, ignore_errors=True)

    def prune(self) -> int | None:
        """Remove partial work and variants, and return their size in bytes. While a step runs, nothing is done."""
        with self.lock():
            self._remove_idle(self._work / "staging")
            if any(self._work.glob("staging/*")):
                return None
            folders = (self._variants, self._work / "kept")
            size = sum(file.stat().st_size for folder in folders for file in folder.rglob("*") if file.is_file())
            for folder in folders:
                shutil.rmtree(folder, ignore_errors=True)
            return size

    def _remove_idle(self, staging: Path) -> None:
        for folder in staging.glob("*"):
            with suppress(Timeout), self.lock(folder.name).acquire(blocking=False):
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
            shutil.rmtree(replaced, ignore_errors=True)
            replaced.parent.mkdir(exist_ok=True)
            folder.rename(kept or replaced)
        staged.rename(folder)
        shutil.rmtree(replaced, ignore_errors=True)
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


def prune(workspace: Workspace) -> dict[str, int | None]:
    """`Store.prune` for every pipeline that has left anything, deleted ones too."""
    folders = (*(workspace.work / "pipelines").glob("*"), *(workspace.data / ".variants").glob("*"))
    return {name: Store(workspace, name).prune() for name in sorted({each.name for each in folders if each.is_dir()})}
