"""Whether a pipeline's files have changed, and whether they are still being copied. Nothing is read or hashed."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from studyline.errors import UnavailableError
from studyline.hashing import files_under, hash_text
from studyline.orchestration.pipeline import Pipeline
from studyline.progress import Say

_UNFINISHED = (".crdownload", ".filepart", ".part", ".partial")
_LONGEST_WAIT = 3600


def signature(pipeline: Pipeline) -> str:
    """Changes when its file or an input does, or those of a pipeline that feeds it."""
    paths = [path for each in pipeline.ancestry for path in (each.file, each.reviews, *each.inputs.values())]
    return hash_text(str([(file, stat.st_size, stat.st_ctime_ns) for file, stat in _stats(_files(paths))]))


def still_arriving(pipeline: Pipeline) -> str | None:
    """Why its files cannot be taken for whole yet. Another pipeline's asset always is."""
    paths = [pipeline.file, *(path for key, path in pipeline.inputs.items() if key not in pipeline.links)]
    # Hidden files count here, since rsync copies into one.
    files, shown = [each for path in paths for each in (path, *path.rglob("*"))], pipeline.workspace.relative
    beside = [path.with_name(path.name + suffix) for path in paths for suffix in _UNFINISHED]
    if partial := [file for file in (*files, *beside) if file.name.lower().endswith(_UNFINISHED) and file.exists()]:
        return f"{shown(partial[0])} is an unfinished download"
    # Copying may set the time of modification back, but not that of the last change.
    calm_since = time.time() - pipeline.settings.quiet_seconds
    if changed := [file for file, stat in _stats(files) if stat.st_ctime > calm_since]:
        return f"{shown(changed[0])} has just changed"
    being_written = _open_for_writing()
    return next((f"{shown(file)} is still being written" for file in files if file.resolve() in being_written), None)


def await_arrival(pipeline: Pipeline, say: Say) -> None:
    deadline, said = time.monotonic() + _LONGEST_WAIT, None
    while reason := still_arriving(pipeline):
        if time.monotonic() > deadline:
            raise UnavailableError(f"After an hour's wait, {reason}.")
        if reason != said:
            say(f"waiting, because {(said := reason)}")
        time.sleep(2)


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        yield from files_under(path).values() if path.is_dir() else [path]


def _stats(paths: Iterable[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    for path in paths:
        with suppress(OSError):
            yield path, path.stat()


def _open_for_writing() -> set[Path]:
    """By the processes that this user may inspect. Only Linux tells the mode."""
    opened = (file for process in psutil.process_iter(["open_files"]) for file in process.info["open_files"] or ())
    return {Path(file.path) for file in opened if getattr(file, "mode", "r") != "r"}
