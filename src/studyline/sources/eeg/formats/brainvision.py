"""BrainVision: a header that names a data file and a marker file."""

import re
from pathlib import Path, PureWindowsPath

import mne

from studyline.errors import InputError
from studyline.sources.eeg.formats.raw import annotated, beside, in_lower_case, listed, load
from studyline.sources.eeg.stored import Stored, cut_off, voltage_unit
from studyline.sources.sizes import refuse_larger

_SAMPLE_BYTES = {"INT_16": 2, "INT_32": 4, "IEEE_FLOAT_32": 4}
_PARTS = {"DataFile": ".eeg", "MarkerFile": ".vmrk"}
_MOST_HEADER_BYTES, _MOST_MARKER_BYTES = 1_000_000, 50_000_000


def parts(file: Path) -> list[Path]:
    header = _header(file)
    return [part for key in _PARTS if key in header and (part := _part(file, header, key))]


def read_brainvision(file: Path) -> Stored:
    refuse_larger(file, _MOST_HEADER_BYTES, "Expected a BrainVision header. Copy it again.")
    header = _header(file)
    if not {"DataFile", "NumberOfChannels"} <= header.keys():
        raise InputError("not a whole BrainVision header: it lacks DataFile or NumberOfChannels. Copy it again.")
    found, warnings = {}, []
    for key in (key for key in _PARTS if key in header):
        if (part := _part(file, header, key)) is None:
            raise InputError(f"its companion {header[key]} is missing. Put it in the same folder.")
        if part.name.lower() != PureWindowsPath(header[key]).name.lower():
            warnings.append(f"The header's {key} is absent, so the {_PARTS[key]} file of the same name was read.")
        found[key] = part
    _check_length(found["DataFile"], header)
    if "MarkerFile" in found:
        _check_markers(found["MarkerFile"])

    with in_lower_case(file) as readable:
        # Read apart, the markers keep those beyond the end, and may be Latin-1.
        overrides = {"data_fname": str(found["DataFile"].absolute()), "marker_fname": False}
        raw = mne.io.read_raw_brainvision(readable, overrides=overrides)
    signals = listed(raw)
    for signal in signals:
        signal.unit = voltage_unit(raw._orig_units[signal.name])
    if not any(signal.unit for signal in signals):  # MNE takes a garbled µV for another kind of sensor
        for signal in signals:
            signal.type = "eeg"
    load(raw, signals, (channel["range"] for channel in raw.info["chs"]))
    stored = Stored(float(raw.info["sfreq"]), signals, warnings=warnings)
    if "MarkerFile" in found:
        with in_lower_case(found["MarkerFile"]) as readable:
            stored.events = annotated(mne.read_annotations(readable, stored.rate))
    return stored


def _header(file: Path) -> dict[str, str]:
    with file.open("rb") as stream:
        content = stream.read(_MOST_HEADER_BYTES).partition(b"[Comment]")[0]
    text = content.decode("utf-8" if b"codepage=utf-8" in content.lower() else "cp1252", errors="replace")
    return {key: value.strip() for key, value in re.findall(r"^(\w+) *=(.*\S)", text, re.MULTILINE)}


def _part(file: Path, header: dict[str, str], key: str) -> Path | None:
    """Renaming the three files leaves the old names inside the header."""
    return beside(file, PureWindowsPath(header[key]).name.replace("$b", file.stem), file.stem + _PARTS[key])


def _check_markers(markers: Path) -> None:
    """MNE takes any other file for one without markers."""
    refuse_larger(markers, _MOST_MARKER_BYTES, "Expected BrainVision's markers. Copy it again.")
    with markers.open("rb") as stream:
        if b"[marker infos]" not in stream.read(_MOST_HEADER_BYTES).lower():
            raise InputError(f"its companion {markers.name} is cut off, or no marker file. Copy it again.")


def _check_length(data: Path, header: dict[str, str]) -> None:
    if header.get("DataFormat") != "BINARY" or header.get("BinaryFormat") not in _SAMPLE_BYTES:
        return
    size, frame = data.stat().st_size, int(header["NumberOfChannels"]) * _SAMPLE_BYTES[header["BinaryFormat"]]
    if size < (promised := int(header.get("DataPoints", 0)) * frame):
        raise cut_off(size, promised, data.name)
    if size % frame or not size:
        raise InputError(f"truncated: {data.name} is empty or ends in the middle of a sample. Copy it again.")
