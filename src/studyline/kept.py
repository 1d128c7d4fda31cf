"""Partial work that outlives a killed step, such as checkpoints and finished folds."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from studyline.hashing import hash_path


@dataclass(frozen=True)
class Kept:
    """A place for one piece of work. Each version of it is a folder named by its own hash, so damage shows."""

    folder: Path | None = None
    """Without one, as in a notebook, nothing is kept."""
    fitted: set[Path] = field(default_factory=set, compare=False, repr=False)
    """The places, here and under here, in which this attempt has finished a fit."""

    def under(self, *content: str | bytes) -> "Kept":
        """The place for a part of this work, given all that sets it apart from the other parts."""
        digests = (sha256(each.encode() if isinstance(each, str) else each).digest() for each in content)
        return Kept(self.folder and self.folder / sha256(b"".join(digests)).hexdigest()[:16], self.fitted)

    def find(self) -> Path | None:
        return next((each for each in self._versions() if each.name == _name_for(each)), None)

    def keep(self, write: Callable[[Path], object]) -> None:
        """Have a folder written, and let it replace what was kept here once it is whole."""
        if self.folder is None:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder, prefix="unfinished-", ignore_cleanup_errors=True) as scratch:
            (written := Path(scratch, "new")).mkdir()
            write(written)
            whole = self.folder / _name_for(written)
            shutil.rmtree(whole, ignore_errors=True)
            written.rename(whole)
        for older in set(self._versions()) - {whole}:
            shutil.rmtree(older, ignore_errors=True)

    def _versions(self) -> list[Path]:
        return sorted(self.folder.glob("whole-*")) if self.folder else []


def _name_for(folder: Path) -> str:
    return f"whole-{hash_path(folder)[:16]}"


NOTHING_KEPT = Kept()
