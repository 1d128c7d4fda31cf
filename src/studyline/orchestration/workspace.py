"""Where things are in a workspace."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock

from studyline.errors import InputError


@dataclass(frozen=True)
class Workspace:
    root: Path

    def __post_init__(self) -> None:
        if re.search(r"\?|%[0-9a-fA-F]{2}", str(self.root)):  # Dagster would read its database's path as a URL
            raise InputError(f"{self.root}: a workspace's path cannot hold ? or a code such as %20. Rename the folder.")

    @classmethod
    def at(cls, folder: Path) -> Self | None:
        return cls(folder) if (folder / "workspace.yaml").is_file() and (folder / "pipelines").is_dir() else None

    @classmethod
    def find(cls) -> Self:
        if root := nearest_root():
            return cls(root)
        raise InputError(f"{Path.cwd()} is not in a workspace. Change to one, or make one with `studyline init DIR`.")

    @property
    def pipelines(self) -> Path:
        return self.root / "pipelines"

    @property
    def studies(self) -> Path:
        return self.root / "studies"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def work(self) -> Path:
        """Unfinished and rejected work, and locks. It is outside DVC's outputs."""
        return self.data / ".work"

    @property
    def dagster_home(self) -> Path:
        return self.root / ".dagster"

    def pipeline_files(self) -> dict[str, Path]:
        files = sorted([*self.pipelines.glob("*.yml"), *self.pipelines.glob("*.yaml")], reverse=True)
        return dict(sorted({file.stem: file for file in files if not file.name.startswith(".")}.items()))

    def lock(self, name: str) -> FileLock:
        (self.work / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.work / "locks" / f"{name}.lock")

    def relative(self, path: Path) -> str:
        """A path as files in the workspace name it: from the root, unless it lies outside."""
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()


def nearest_root() -> Path | None:
    """The current folder, or its nearest parent that is a workspace."""
    return next(filter(Workspace.at, (Path.cwd(), *Path.cwd().parents)), None)


def write_whole(path: Path, text: str) -> None:
    """Replace a file in one step, and only if it would change. The caller holds a lock."""
    if not path.is_file() or path.read_bytes() != text.encode():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f".{path.name}.new")
        unfinished.write_bytes(text.encode())
        unfinished.replace(path)
