"""WFDB records on disk, read a stretch at a time."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import wfdb

from studyline.errors import InputError, listing
from studyline.hashing import is_clutter
from studyline.sources.ecg.calibration import MOST_RESIDUAL, residuals, spans
from studyline.sources.ecg.gaps import with_gaps_marked
from studyline.sources.ecg.leads import is_other_signal, standard_name
from studyline.sources.ecg.settings import RecordFormat
from studyline.sources.ecg.signal import Array, Ecg, check_form

MOST_HEADER_BYTES = 5_000_000
_MOST_FAULTS = 20
_WINDOW_SECONDS, _MOST_WINDOWS = 10, 360
_MILLIVOLTS = {"v": 1e3, "mv": 1.0, "uv": 1e-3, "nv": 1e-6}
_LUDB_GAIN, _HELD_SECONDS = 1000.0, 60


@dataclass(frozen=True)
class Record:
    """The ECG leads of a WFDB record. Its other signals are left out."""

    path: Path
    """Without `.hea`."""
    name: str
    rate: float
    length: int
    leads: tuple[str, ...]
    channels: tuple[int, ...]
    calibrated: bool
    gain: float | None = None
    """Digital units for a millivolt, in place of the header's."""
    held: Ecg | None = field(default=None, repr=False, compare=False)
    """All of a short one, since wfdb parses the header again for each stretch, and slowly."""

    def read(self, start: int = 0, stop: int | None = None) -> Ecg:
        if self.held:
            return self.held.read(start, stop)
        with _reading(self.name, "its signal file is damaged, or shorter than its header says"):
            stop = self.length if stop is None else min(stop, self.length)
            found = wfdb.rdrecord(str(self.path), start, stop, list(self.channels))
            factors = np.divide(found.adc_gain, self.gain) if self.gain else _to_millivolts(self.path, found.units)
        return Ecg(found.p_signal.T * factors[:, None], self.rate, self.leads, self.name, self.calibrated)


def open_record(path: Path, form: RecordFormat | None = None, name: str | None = None) -> Record:
    """From its path, with or without `.hea`. Messages and tables call it `name`, by default the file's."""
    form, path = form or RecordFormat(), record_stem(path)
    name = name or path.name
    header = _read_header(path, name)
    names = _lead_names(header.sig_name, form)
    units = [(unit or "mV").lower() for unit in header.units]
    channels = [
        channel
        for channel, lead in enumerate(names)
        if standard_name(lead) or (units[channel] in _MILLIVOLTS and not is_other_signal(lead))
    ]
    leads = tuple(names[channel] for channel in channels)
    check_form(name, header.fs, leads)
    known = all(units[channel] in _MILLIVOLTS and header.stated[channel] for channel in channels)
    known = known or bool(form.gain)
    record = Record(path, name, float(header.fs), header.sig_len, leads, tuple(channels), known, form.gain)
    if record.length > _HELD_SECONDS * record.rate:
        record.read(record.length - 1)  # a cut-off file shows now, not after hours
        return record
    if form.gain:
        return replace(record, held=record.read())
    return _without_stretching(record, record.read(), np.take(header.adc_gain, channels))


def open_records(paths: Mapping[str, Path], form: RecordFormat) -> Iterator[Record]:
    """By their names. After a fault none is given, but the rest are checked, so that all faults are told at once."""
    faults: list[str] = []
    for name, path in paths.items():
        try:
            record = open_record(path, form, name)
        except InputError as error:
            faults += error.faults
        if len(faults) >= _MOST_FAULTS:
            break
        if not faults:
            yield record
    if faults:
        raise InputError(*faults)


def opening(record: Record | Ecg) -> Ecg:
    """The first ten seconds."""
    return record.read(0, round(_WINDOW_SECONDS * record.rate))


def first_signal(record: Record | Ecg) -> tuple[int, Ecg]:
    """The first ten seconds that are mostly signal, on which the checks are made, and the sample where they start."""
    length, best = round(_WINDOW_SECONDS * record.rate), None
    for start in range(0, min(max(record.length, 1), _MOST_WINDOWS * length), length):
        ecg = with_gaps_marked(record.read(start, start + length))
        known = np.isfinite(ecg.signal).any(axis=0).sum() / length
        if best is None or known > best[0]:
            best = known, start, ecg
        if known > 0.8:
            break
    assert best
    return best[1:]


def record_stem(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in (".hea", ".dat", ".mat") and path.is_file() else path


def header_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.hea")


def find_records(folder: Path) -> list[Path]:
    """Those in and under a folder, but not hidden ones or the segments of another."""
    headers = [
        file
        for file in folder.rglob("*.hea")
        if not any(is_clutter(part) or part[0] == "_" for part in file.relative_to(folder).parts)
    ]
    segments = {file.with_name(f"{name}.hea") for file in headers for name in _segments(file)}
    return sorted(file.with_suffix("") for file in headers if file not in segments)


def named(paths: list[Path], root: Path | None = None) -> dict[str, Path]:
    """Records by their files' names or, where two share one, by their paths from `root`."""
    counts = Counter(path.name for path in dict.fromkeys(paths))
    return {
        path.name if counts[path.name] == 1 else (path.relative_to(root) if root else path).as_posix(): path
        for path in paths
    }


def records_at(paths: list[Path]) -> dict[str, Path]:
    """What a user names: records, or folders of them."""
    found = [find_records(path) if path.is_dir() else [record_stem(path)] for path in paths]
    if absent := [
        path for path, held in zip(paths, found, strict=True) if not held or not header_of(held[0]).is_file()
    ]:
        raise InputError(f"{listing(absent)}: expected a WFDB record, which has a .hea file, or a folder of them.")
    return named([path for held in found for path in held])


def _lines(header: Path) -> list[list[str]]:
    with header.open(encoding="ascii", errors="ignore") as opened:  # as wfdb reads it
        lines = opened.read(MOST_HEADER_BYTES).split("\n")
    return [words for line in lines if (words := line.split()) and not words[0].startswith("#")]


def _segments(header: Path) -> list[str]:
    try:
        lines = _lines(header)
    except OSError:  # opening the record will give the cause
        return []
    return [words[0] for words in lines[1:]] if lines and "/" in lines[0][0] else []


def _read_header(path: Path, name: str) -> Any:
    """wfdb's, with a length, and with `stated`: whether each gain was given, since wfdb makes up one of 200."""
    if not header_of(path).is_file():
        raise InputError(f"{name}: there is no such WFDB record. Expected a .hea file of that name.")
    if header_of(path).stat().st_size > MOST_HEADER_BYTES:
        raise InputError(f"{name}: its header is larger than {MOST_HEADER_BYTES:,} bytes, so it is no WFDB header.")
    with _reading(name, "its header is not one of WFDB's"):
        header = whole = wfdb.rdheader(str(path))
        if isinstance(whole, wfdb.MultiRecord):  # the first segment lists the signals, in either layout
            path = path.with_name(next(segment for segment in whole.seg_name if segment != "~"))
            header = wfdb.rdheader(str(path))
            header.sig_len = whole.sig_len
        gains = [words[2] if len(words) > 2 else "0" for words in _lines(header_of(path))[1:]]
        header.stated = [float(re.split(r"[(/]", gain)[0]) != 0 for gain in gains]
    if not header.n_sig or header.n_sig != len(gains):
        raise InputError(f"{name}: its header announces {header.n_sig} signals, and lists {len(gains)}. Correct it.")
    if not header.sig_len:
        raise InputError(f"{name}: its header gives no samples. Add their number after the rate, in the first line.")
    return header


def _lead_names(written: list[str | None], form: RecordFormat) -> list[str]:
    """Those without a name, or with a vague one that repeats, are numbered."""
    names = [(name or "").strip() for name in written]
    names = [
        name if name and (standard_name(name) or names.count(name) == 1) else f"{name or 'signal'} {channel}"
        for channel, name in enumerate(names)
    ]
    renamed = {old.lower(): new for old, new in form.rename.items()}
    return [renamed.get(name.lower(), name) for name in names]


def _to_millivolts(path: Path, units: list[str | None]) -> Any:
    factors = np.array([_MILLIVOLTS.get((unit or "mV").lower(), 1.0) for unit in units])
    if "V" in units and re.search(rb"/[\x80-\xff]+V", header_of(path).read_bytes()):  # wfdb drops the µ of µV
        factors[np.array(units) == "V"] = _MILLIVOLTS["uv"]
    return factors


def _without_stretching(record: Record, ecg: Ecg, gains: Array) -> Record:
    """LUDB's gains stretch each lead to exactly 1 "mV". Its digital values obey the lead algebra, as microvolts."""
    heights = spans(ecg.signal)
    if np.ptp(gains) == 0 or (heights > 0).sum() < 2 or not np.allclose(heights[heights > 0], 1, atol=0.005):
        return replace(record, held=ecg)
    digital = replace(ecg, signal=ecg.signal * gains[:, None] / _LUDB_GAIN)
    if max(residuals(digital).values(), default=0) <= MOST_RESIDUAL:
        return replace(record, gain=_LUDB_GAIN, held=digital)
    return replace(record, calibrated=False, held=replace(ecg, calibrated=False))


@contextmanager
def _reading(name: str, cause: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{name}: a file that its header names is missing. Put it beside the header.") from None
    except MemoryError:
        raise
    except Exception:  # noqa: BLE001 - wfdb raises a bare Exception, among others
        raise InputError(f"{name}: {cause}. Copy or export the record again.") from None
