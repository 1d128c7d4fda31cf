"""SHA-256 of text, files and folders."""

import json
from collections.abc import Iterator
from hashlib import file_digest, sha256
from pathlib import Path


def hash_text(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def is_clutter(name: str) -> bool:
    """What programs leave among people's files: hidden ones, Excel's lock on an open file, and a desktop's notes."""
    return name.startswith((".", "~$")) or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def files_under(folder: Path) -> dict[str, Path]:
    """By relative name, in order, without clutter and DVC's pointers."""
    return dict(sorted((file.relative_to(folder).as_posix(), file) for file in _walk(folder, frozenset())))


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Unlike `rglob`, it follows links to folders, as readers do."""
    if (real := folder.resolve()) in above or not folder.is_dir():
        return
    for entry in (entry for entry in folder.iterdir() if not is_clutter(entry.name)):
        if entry.is_dir():
            yield from _walk(entry, above | {real})
        elif entry.is_file() and not entry.name.endswith(".dvc"):
            yield entry


def hash_files(folder: Path) -> dict[str, str]:
    return {name: hash_file(file) for name, file in files_under(folder).items()}


def hash_path(path: Path) -> str:
    return hash_text(json.dumps(hash_files(path))) if path.is_dir() else hash_file(path)
