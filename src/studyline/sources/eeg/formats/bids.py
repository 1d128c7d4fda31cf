"""The sidecars of an EEG-BIDS tree, laid over the signal file that they describe."""

import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from studyline.errors import InputError, listing
from studyline.sources.eeg.events import split_boundaries, tidy_label
from studyline.sources.eeg.recording import Event, Position
from studyline.sources.eeg.settings import Reading
from studyline.sources.eeg.stored import Stored, voltage_unit
from studyline.sources.names import fold_name
from studyline.sources.settings import Notation
from studyline.sources.sizes import refuse_larger
from studyline.sources.table import ROW
from studyline.sources.table_files import read_header, read_table

_MOST_JSON_BYTES = 1_000_000
_ENTITY_FACTS = {"sub": "subject", "ses": "session", "task": "task", "run": "run", "acq": "acquisition"}
_PARTICIPANT_FACTS = {"age": "subject_age", "sex": "subject_sex"}
_TYPES = {"EEG": "eeg", "EOG": "eog", "HEOG": "eog", "VEOG": "eog", "ECG": "ecg", "EMG": "emg", "TRIG": "stim"}
_INHERITED = ("eeg.json", "channels.tsv", "events.tsv")
_LABELS = ("trial_type", "value", "event_type", "stim_type")
_TIMES, _MOST_CODES = ("onset", "duration"), 12
_STANDARD = (*_TIMES, *_LABELS, "sample", "response_time", "stim_file", "HED")
_UNKNOWN, _CHOSEN = "n/a", "_chosen"
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_AXES = ("x", "y", "z")
_X_TO_THE_RIGHT = ("captrak", "elektaneuromag", "neuromagelektamegin", "chietiitab")
_X_TO_THE_NOSE = ("eeglab", "eeglab-hj", "ctf", "4dbti", "kityokogawa")


def root_of(file: Path) -> Path | None:
    """The tree in which this is an EEG recording, if any."""
    file = file.absolute()
    named = re.fullmatch(r"(sub-[^_]+)(_.+)?_eeg\.\w+(\.gz)?", file.name)
    if not named or file.parent.name != "eeg":
        return None
    return next((folder.parent for folder in file.parents[1:3] if folder.name == named[1]), None)


def sidecars(file: Path, root: Path) -> list[Path]:
    found = [sidecar for ending in _INHERITED for sidecar in _inherited(file, root, ending)]
    if electrodes := _inherited(file, root, "electrodes.tsv", free="space"):
        found += electrodes + _inherited(file, root, "coordsystem.json", free="space")
    return found + [table for table in [root / "participants.tsv"] if table.is_file()]


def apply_sidecars(stored: Stored, file: Path, root: Path, reading: Reading) -> None:
    description: dict[str, Any] = {}
    for sidecar in _inherited(file, root, "eeg.json"):
        description |= _json(sidecar)
    stored.facts |= _participant(file, root, stored, reading) | _device(description)
    stored.facts |= {_ENTITY_FACTS[key]: value for key, value in _entities(file).items() if key in _ENTITY_FACTS}
    stated = description.get("SamplingFrequency")
    if isinstance(stated, int | float) and abs(stated - stored.rate) > 0.001 * stored.rate:
        stored.warnings.append(f"The sidecar states {stated:g} Hz, but the signal file's {stored.rate:g} Hz is used.")
    if tables := _inherited(file, root, "channels.tsv"):
        _apply_channels(stored, tables[-1], reading)
    if tables := _inherited(file, root, "events.tsv"):
        _apply_events(stored, tables[-1], reading)
    if tables := _inherited(file, root, "electrodes.tsv", free="space"):
        _apply_electrodes(stored, tables, _inherited(file, root, "coordsystem.json", free="space"), reading)


def _entities(file: Path) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_.]+)", file.name))


def _levels(file: Path, root: Path) -> list[Path]:
    return [folder for folder in reversed(file.absolute().parents) if folder.is_relative_to(root)]


def _inherited(file: Path, root: Path, ending: str, free: str = "") -> list[Path]:
    """The sidecars that apply, most general first. MNE-BIDS finds just one, and would lend a run another's."""
    own = _entities(file).items()
    return [
        sidecar
        for folder in _levels(file, root)
        for sidecar in sorted(folder.glob(f"*{ending}"), key=lambda sidecar: (len(_entities(sidecar)), sidecar.name))
        if re.fullmatch(rf"([a-z]+-[^_.]+_)*{ending}", sidecar.name)
        and all(entity in own or entity[0] == free for entity in _entities(sidecar).items())
    ]


def _json(sidecar: Path) -> dict[str, Any]:
    refuse_larger(sidecar, _MOST_JSON_BYTES, "Expected a short sidecar. Copy it again.")
    try:
        return dict(json.loads(sidecar.read_bytes()))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"its sidecar {sidecar.name} is not a JSON object. Correct it.") from None


def _read(
    sidecar: Path, notation: Notation, texts: Sequence[str], numbers: Sequence[str] = (), optional: Sequence[str] = ()
) -> pl.DataFrame:
    """The columns asked for, with unknown cells empty."""
    table = read_table(sidecar, notation, [*texts, *numbers, *optional])
    texts = [*texts, *filter(table.has, optional)]
    frame = table.select(texts=texts, numbers=numbers, may_be_empty=True).drop(ROW)
    known = [pl.when(pl.col(name).str.to_lowercase() != _UNKNOWN).then(pl.col(name)) for name in texts]
    return frame.with_columns(known)


def _participant(file: Path, root: Path, stored: Stored, notation: Notation) -> dict[str, str]:
    if not (table := root / "participants.tsv").is_file():
        return {}
    key, subject = "participant_id", _entities(file)["sub"].lower()
    others = [name for name in read_header(table, notation, [key]) if fold_name(name) != fold_name(key)]
    frame = _read(table, notation, [key], optional=list(dict.fromkeys(others)))
    rows = frame.filter(pl.col(key).str.to_lowercase().str.strip_prefix("sub-") == subject).drop(key).to_dicts()
    if len(rows) != 1 and others:
        stored.warnings.append(f"participants.tsv has {len(rows)} rows for this subject, so no facts come from it.")
    cells = rows[0] if len(rows) == 1 else {}
    return {_PARTICIPANT_FACTS.get(name.lower(), name): tidy_label(cell) for name, cell in cells.items() if cell}


def _device(description: dict[str, Any]) -> dict[str, str]:
    words = [str(description.get(key) or _UNKNOWN) for key in ("Manufacturer", "ManufacturersModelName")]
    device = " ".join(word for word in words if word != _UNKNOWN)
    return {"device": device} if device else {}


def _apply_channels(stored: Stored, sidecar: Path, notation: Notation) -> None:
    frame = _read(sidecar, notation, ["name"], optional=["type", "units", "status"]).drop_nulls("name")
    rows = {row["name"].casefold(): row for row in frame.to_dicts()}
    for signal in stored.signals:
        row = rows.get(signal.name.casefold(), {})
        if kind := row.get("type"):
            signal.type = _TYPES.get(fold_name(kind).upper(), "misc")
        signal.unit = signal.unit or voltage_unit(row.get("units") or "")
        signal.bad |= (row.get("status") or "").lower() == "bad"
    own = {signal.name.casefold(): signal.name for signal in stored.signals}
    if unmatched := sorted(own.get(key) or rows[key]["name"] for key in rows.keys() ^ own.keys()):
        stored.warnings.append(f"Channels in only one of the signal file and channels.tsv: {listing(unmatched)}.")


def _apply_events(stored: Stored, sidecar: Path, reading: Reading) -> None:
    header = () if reading.marker else read_header(sidecar, reading, _TIMES)
    others = list(dict.fromkeys(name for name in header if fold_name(name) not in map(fold_name, _STANDARD)))
    frame = _read(sidecar, reading, [], _TIMES, list(dict.fromkeys([*_LABELS, *reading.marker, *others])))
    if coded := [
        name for name in others if 2 <= frame[name].drop_nulls().n_unique() <= min(_MOST_CODES, frame.height / 2)
    ]:
        stored.warnings.append(f"events.tsv may also hold labels in {listing(coded)}. `marker` reads them.")
    if absent := [name for name in reading.marker if name not in frame]:
        stored.warnings.append(f"events.tsv has no column {listing(absent)}, which `marker` names.")
    chosen = [pl.col(name).map_elements(tidy_label, pl.String) for name in reading.marker if name in frame]
    label = pl.concat_str(pl.lit(None, pl.String), *chosen, separator="/", ignore_nulls=True).alias(_CHOSEN)
    timed = frame.drop_nulls("onset").with_columns(label)
    events = _labelled(timed.filter(pl.col(_CHOSEN) == ""))
    events += _labelled(timed.filter(pl.col(_CHOSEN) != "").select("onset", "duration", trial_type=_CHOSEN))
    if unread := frame.height - len(events):
        stored.warnings.append(f"Rows of events.tsv without an onset or a `trial_type` were dropped: {unread:,}.")
    labels = {event.label for event in events}
    stored.gaps += split_boundaries(stored.events, stored.rate)[1]
    stored.events = events + [own for own in stored.events if own.label.startswith("BAD_") and own.label not in labels]
    stored.triggers_superseded, stored.dropped_events = True, 0


def _labelled(frame: pl.DataFrame) -> list[Event]:
    """Under the labels that MNE-BIDS gives, which reads only a table that keeps to the standard's letter."""
    from mne_bids import events_file_to_annotation_kwargs

    named = [name for name in ("trial_type", "event_type", "stim_type") if name in frame and frame[name].count()]
    columns = [pl.col(name).alias("trial_type") for name in named[:1]]
    if "value" in frame and frame["value"].count():
        columns.append(pl.col("value").map_elements(tidy_label, pl.String))
    if not columns:
        return []
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "events.tsv")
        plain = frame.select("onset", "duration", *columns).with_columns(
            pl.col(pl.String).str.replace_all(r"[\t\r\n]+", " ")
        )
        plain.write_csv(table, separator="\t", null_value=_UNKNOWN, quote_style="never")
        found = events_file_to_annotation_kwargs(table)
    rows = zip(found["onset"].tolist(), found["duration"].tolist(), found["description"].tolist(), strict=True)
    return [Event(onset, max(duration, 0.0), tidy_label(label)) for onset, duration, label in rows]


def _apply_electrodes(stored: Stored, tables: list[Path], systems: list[Path], notation: Notation) -> None:
    """MNE-BIDS gives no positions at all where a tree has several spaces, and passes unknown axes on as they are."""
    for table in reversed(tables):
        own = [system for system in systems if _entities(system).get("space") == _entities(table).get("space")]
        if own and (placed := _head_positions(table, _json(own[-1]), notation)):
            for signal in stored.signals:
                signal.position = placed.get(signal.name.casefold()) or signal.position
            return
    stored.warnings.append(
        "The positions in electrodes.tsv could not be used. They need a coordsystem.json with their unit and a "
        "system such as CapTrak, EEGLAB or CTF."
    )


def _head_positions(table: Path, stated: dict[str, Any], notation: Notation) -> dict[str, Position]:
    system, scale = str(stated.get("EEGCoordinateSystem")).lower(), _METRES.get(str(stated.get("EEGCoordinateUnits")))
    if not scale or system not in _X_TO_THE_RIGHT + _X_TO_THE_NOSE:
        return {}
    positions = {}
    for name, x, y, z in _read(table, notation, ["name"], _AXES).drop_nulls().rows():
        right, front = (-y, x) if system in _X_TO_THE_NOSE else (x, y)
        positions[name.casefold()] = (right * scale, front * scale, z * scale)
    return positions
