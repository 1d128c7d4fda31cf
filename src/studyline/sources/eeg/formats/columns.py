"""What a table's header says: whether it holds a signal, and which columns are times, markers and keys."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.sources.eeg.channel_names import UNIT_SUFFIX, parse_name
from studyline.sources.eeg.events import marked, tidy_label
from studyline.sources.eeg.montages import spellings
from studyline.sources.eeg.recording import Event
from studyline.sources.eeg.settings import LongLayout, Reading
from studyline.sources.names import fold_name

_TIMES = ("timestamps", "timestamp", "time", "times", "timems", "timesec", "timestampms", "seconds", "t")
_MARKER = re.compile(
    r"(eeg)?(markers?|marker(value|valueint|channel)|triggers?|stim|events?|eventid|annotations?|elements)\d*"
)
_CHANNELS = ("channel", "electrode", "chan", "sensor")
_VALUES = ("voltage", "value", "amplitude", "uv", "eeg")
_KEYS = ("subject", "recording", "session", "run", "block", "trial", "epoch")
_NO_EVENT = ("", "0", "-", "nan", "na", "n/a", "none", "null")
_ENOUGH_ELECTRODES = 3
OF_WINDOWS = ["recording", "start_s"]  # how a table of results starts, whose features e0, e1 look like an EGI net's


def expected(reading: Reading) -> list[str]:
    """Names by which the header is told from a title above it."""
    given = [*reading.rename, *reading.types, *reading.positions, *reading.marker, reading.time or "time"]
    if reading.long:
        given += [*reading.long.recording, reading.long.channel, reading.long.time, reading.long.value]
    # Without its separators, a number in the table could pass for a channel called 12.
    given = [name for name in given if not fold_name(name).isdigit()]
    prefixed = [prefix + name for name in spellings() for prefix in ("", "eeg", "raw")]
    return [*given, *prefixed, *_TIMES[:3], "channel", "voltage", "marker"]


def time_column(columns: Sequence[str], reading: Reading) -> str | None:
    if reading.time:
        return _first(columns, [fold_name(reading.time)]) or reading.time
    return _first(columns, _TIMES)


def marker_columns(columns: Sequence[str], reading: Reading) -> list[str]:
    if reading.marker:
        return [_first(columns, [fold_name(name)]) or name for name in reading.marker]
    typed = {fold_name(name) for name in reading.types}
    return [name for name in columns if _MARKER.fullmatch(fold_name(name)) and fold_name(name) not in typed]


def marker_events(markers: pl.DataFrame, rate: float) -> list[Event]:
    """From columns of text with a row for each sample."""
    events = []
    for column in markers:
        labels = {text: tidy_label(text) for text in column.drop_nulls().unique()}
        labels = {text: "" if label.lower() in _NO_EVENT else label for text, label in labels.items()}
        cells: NDArray[np.object_] = column.replace(labels).fill_null("").to_numpy()
        events += marked(cells, rate, "", f"{column.name}/" if markers.width > 1 else "")
    return events


def long_layout(columns: Sequence[str], reading: Reading) -> LongLayout | None:
    if reading.long:
        return reading.long
    channel, value = _first(columns, _CHANNELS), _first(columns, _VALUES)
    time = time_column(columns, reading) or _first(columns, ["sample"])
    if not (channel and time and value):
        return None
    keys = tuple(name for key in _KEYS for name in columns if key_name(name) == key)
    return LongLayout(recording=keys, channel=channel, time=time, value=value)


def key_name(column: str) -> str:
    """`Participant ID` gives the fact `subject`. A column of another meaning keeps its name."""
    plain = re.sub(r"(id|number)$", "", fold_name(column)).replace("participant", "subject")
    return plain if plain in _KEYS else column


def holds_results(columns: Sequence[str]) -> bool:
    return list(columns[:2]) == OF_WINDOWS


def holds_signal(columns: Sequence[str], reading: Reading) -> bool:
    if layout := long_layout(columns, reading):
        return {fold_name(layout.channel), fold_name(layout.value)} <= set(map(fold_name, columns))
    given = {fold_name(name) for name in (*reading.rename, *reading.positions)}
    given |= {fold_name(name) for name, kind in reading.types.items() if kind == "eeg"}
    others = {time_column(columns, reading), *marker_columns(columns, reading)}
    names = {column: parse_name(column) for column in columns if column not in others}
    electrodes = sum(
        bool(name.electrode or name.pair or name.number or column.lower() == "eeg" or fold_name(column) in given)
        for column, name in names.items()
    )
    # One column called F1 does not make a table of scores a recording.
    return electrodes >= _ENOUGH_ELECTRODES or 2 * electrodes > len(names)


def _first(columns: Sequence[str], wanted: Sequence[str]) -> str | None:
    folded = {fold_name(UNIT_SUFFIX.sub("", name)): name for name in reversed(columns)}
    folded |= {fold_name(name): name for name in columns}
    return next((folded[name] for name in wanted if name in folded), None)
