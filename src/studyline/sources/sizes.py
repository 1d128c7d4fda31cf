"""Measuring a file before it is read."""

import gzip
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from studyline.errors import InputError

MOST_PICTURE_BYTES = 500_000_000  # Pillow loads a WebP or AVIF file whole
PICTURE_LIMITS = "178 million pixels or 500 MB"  # the first is Pillow's own


def exceed(files: Iterable[Path], most_bytes: int) -> bool:
    """Whether they hold more in all, once unpacked. One that cannot be read is left for its reader to name."""
    for file in files:
        with suppress(OSError, EOFError, zlib.error):
            size = file.stat().st_size
            if file.suffix.lower() == ".gz" and size <= most_bytes:
                with gzip.open(file) as unpacked:
                    size = unpacked.seek(most_bytes + 1)
            most_bytes -= size
        if most_bytes < 0:
            return True
    return False


def refuse_larger(file: Path, most_bytes: int, remedy: str) -> None:
    if exceed([file], most_bytes):
        raise InputError(f"{file.name}: larger than {most_bytes // 10**6:,} MB. {remedy}")
