"""Which files in a folder are recordings, and which others belong to each."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from studyline.errors import InputError
from studyline.hashing import is_clutter
from studyline.sources.eeg.formats import bids, brainvision, eeglab, fif, vendors
from studyline.sources.eeg.formats.columns import OF_WINDOWS, expected, holds_results, holds_signal
from studyline.sources.eeg.settings import Reading
from studyline.sources.table_files import PARQUET_SUFFIXES, read_header

SIGNAL_FORMATS = {
    ".edf": "EDF",
    ".bdf": "BDF",
    ".gdf": "GDF",
    ".vhdr": "BrainVision",
    ".set": "EEGLAB",
    ".fif": "FIF",
    ".fif.gz": "FIF",
}
TABLE_EXTENSIONS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", *PARQUET_SUFFIXES)
HEADER_OF_PART = {".eeg": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}

_UNREAD_FORMATS = (".xdf", ".cnt", ".nwb")  # found all the same, so that none is left out in silence
_OTHER_MODALITIES = ("meg", "ieeg", "emg", "nirs", "motion", "beh")
_NOT_RAW = ("derivatives", "sourcedata", "code", "stimuli", "phenotype")
_ABOUT_RECORDINGS = re.compile(
    r"(participants|subjects|subject[-_ ]?info|readme)\..*|(.*[-_])?(events|channels|electrodes|scans|sessions)\..*",
    re.IGNORECASE,
)
_SMALLEST_UNKNOWN_TABLE_BYTES = 20_000


def extension(file: Path) -> str:
    return "".join(file.suffixes[-2:] if file.suffix.lower() == ".gz" else file.suffixes[-1:]).lower()


def find_files(path: Path, reading: Reading | None = None) -> dict[str, Path]:
    """The recordings' files, by their path inside the corpus, in order.

    Args:
        reading: Lets a table be recognised by the column names and encoding that the user gave.
    """
    if path.is_file():
        return {path.name: path}
    if not path.is_dir():
        raise InputError(f"{path}: no such file or folder. Give the path of a recording, or of a folder of them.")
    found: list[Path] = []
    unknown: list[Path] = []
    parts: list[Path] = []
    for file, in_bids in _walk(path):
        kind = extension(file)
        if in_bids and (file.parent.name in _OTHER_MODALITIES or kind in TABLE_EXTENSIONS):
            continue
        if kind in SIGNAL_FORMATS:
            found += [file] if SIGNAL_FORMATS[kind] != "FIF" or fif.is_recording(file) else []
        elif kind in _UNREAD_FORMATS:
            found.append(file)
        elif kind in HEADER_OF_PART:
            parts.append(file)
        elif kind in TABLE_EXTENSIONS and not _is_about_recordings(file):
            (found if _may_hold_signal(file, reading or Reading()) else unknown).append(file)
    found += _orphans(parts, found)
    # Where nothing else is a recording, large tables are, and reading them says which settings they need.
    found = found or [
        file for file in unknown if file.is_file() and file.stat().st_size > _SMALLEST_UNKNOWN_TABLE_BYTES
    ]
    return dict(sorted((file.relative_to(path).as_posix(), file) for file in found))


def companions(file: Path) -> list[Path]:
    """Every other file whose content decides what is read from this one."""
    parts = {"BrainVision": brainvision.parts, "EEGLAB": eeglab.parts, "FIF": fif.parts}
    found: list[Path] = []
    with suppress(OSError):  # reading the file will give the cause
        if finder := parts.get(SIGNAL_FORMATS.get(extension(file), "")):
            found += finder(file)
        if root := bids.root_of(file):
            found += bids.sidecars(file, root)
    return sorted(set(found))


def _walk(folder: Path, in_bids: bool = False, above: frozenset[Path] = frozenset()) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it lies in a subject's folder of a BIDS tree."""
    if (real := folder.resolve()) in above:  # a link back up
        return
    try:
        entries = [entry for entry in folder.iterdir() if not is_clutter(entry.name)]
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}.") from None
    described = (folder / "dataset_description.json").is_file()
    has_subjects = any(entry.name.startswith("sub-") and entry.is_dir() for entry in entries)
    for entry in entries:
        if not entry.is_dir():
            yield entry, in_bids
        elif not ((described or has_subjects) and entry.name.lower() in _NOT_RAW):
            yield from _walk(entry, in_bids or (described and entry.name.startswith("sub-")), above | {real})


def _orphans(parts: list[Path], found: list[Path]) -> list[Path]:
    """One part of each recording that lost its header file, so that the loss is named."""
    stems = {(file.parent, file.stem.lower(), extension(file)) for file in found}
    strays = [part for part in parts if (part.parent, part.stem.lower(), HEADER_OF_PART[extension(part)]) not in stems]
    folders = {part.parent for part in strays}
    claimed = {part for file in found if file.parent in folders for part in companions(file)}
    return list({part.with_suffix(""): part for part in sorted(strays, reverse=True) if part not in claimed}.values())


def _is_about_recordings(file: Path) -> bool:
    """By its name, or as a table that Studyline wrote, which is in UTF-8 whatever the recordings' encoding."""
    with suppress(InputError):
        return bool(_ABOUT_RECORDINGS.fullmatch(file.name)) or holds_results(read_header(file, None, OF_WINDOWS))
    return False


def _may_hold_signal(file: Path, reading: Reading) -> bool:
    if vendors.recognise(file, reading):
        return True
    try:
        return holds_signal(read_header(file, reading, expected(reading)), reading)
    except InputError:  # a damaged recording must be named, not passed over
        return ".txt" not in extension(file)
