"""GDF 1 and 2."""

import re
import struct
from pathlib import Path

import mne
import numpy as np

from studyline.errors import InputError
from studyline.sources.eeg.formats.raw import annotated
from studyline.sources.eeg.quiet import quietly
from studyline.sources.eeg.stored import Signal, Stored, check_size, cut_off, voltage_unit

_BLOCK = 256
_EVENT_BYTES = {1: 6, 3: 12}  # by the table's mode
_TYPE_BYTES = {1: 1, 2: 1, 3: 2, 4: 2, 5: 4, 6: 4, 7: 8, 8: 8, 16: 4, 17: 8}
_UNIT_CODES = {4256: "V", 4274: "mV", 4275: "uV", 4276: "nV"}
_NEW_SEGMENT = "32766"


def read_gdf(file: Path) -> Stored:
    signals, samples = _checked_header(file)
    with quietly() as caught:
        raw = mne.io.read_raw_gdf(file, stim_channel=None)
    check_size(len(signals) * int(raw.n_times))
    rate = float(raw.info["sfreq"])
    # MNE cannot leave channels of a GDF file out, so slower ones come stretched, and only whole without artefacts.
    values = raw.get_data() / raw._raw_extras[0]["units"][:, None]
    for signal, row, count in zip(signals, values, samples, strict=True):
        signal.values = row
        if len(set(samples)) > 1:
            signal.rate = rate * count / max(samples)
            signal.values = mne.filter.resample(row, count, max(samples), npad=0) if count < max(samples) else row
    omitted = (re.match(r"Omitted (\d+) annotation", str(warning.message)) for warning in caught)
    events = annotated(raw.annotations)
    return Stored(
        rate,
        signals,
        events + [event._replace(label="boundary") for event in events if event.label == _NEW_SEGMENT],
        dropped_events=sum(int(match[1]) for match in omitted if match),
    )


def _check_events(file: Path, start: int, version: float) -> None:
    """MNE reads on where the last column of their table is cut short."""
    with file.open("rb") as stream:
        stream.seek(start)
        opening = stream.read(8)
    if len(opening) == 8 and opening[0] in _EVENT_BYTES:
        count = int.from_bytes(opening[4:] if version < 1.94 else opening[1:4], "little")
        if (size := file.stat().st_size) < (promised := start + 8 + count * _EVENT_BYTES[opening[0]]):
            raise cut_off(size, promised)


def _checked_header(file: Path) -> tuple[list[Signal], list[int]]:
    """The channels, and the samples that each has in a record."""
    size = file.stat().st_size
    with file.open("rb") as stream:
        fixed = stream.read(_BLOCK)
        if not re.match(rb"GDF \d\.\d", fixed):
            raise InputError("not in GDF format: it does not start as such a file does. Export it again.")
        if size < _BLOCK:
            raise InputError("truncated inside its header. Copy it again.")
        (records,), (count,) = struct.unpack_from("<q", fixed, 236), struct.unpack_from("<H", fixed, 252)
        if size < (header_bytes := _BLOCK * (count + 1)):
            raise cut_off(size, header_bytes)
        rest = stream.read(_BLOCK * count)
    samples, types = np.frombuffer(rest, "<i4", 2 * count, 216 * count).reshape(2, -1).tolist()
    record_bytes = sum(_TYPE_BYTES[kind] * own for kind, own in zip(types, samples, strict=True))
    if size < header_bytes + records * record_bytes:
        raise cut_off(size, header_bytes + records * record_bytes)
    if records > 0:
        _check_events(file, header_bytes + records * record_bytes, float(fixed[4:8]))

    def field(offset: int, width: int) -> list[str]:
        cells = np.frombuffer(rest, f"S{width}", count, offset * count).tolist()
        return [cell.partition(b"\0")[0].decode("latin-1").strip() for cell in cells]

    if float(fixed[4:8]) < 1.9:
        units = list(map(voltage_unit, field(96, 8)))
    else:
        units = [_UNIT_CODES.get(code) for code in np.frombuffer(rest, "<u2", count, 102 * count).tolist()]
    return [Signal(name, unit=unit) for name, unit in zip(field(0, 16), units, strict=True)], samples
