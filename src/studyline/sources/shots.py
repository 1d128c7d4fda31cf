"""Tokamak shots: from tables with a row for each time or for each value, and from the HDF5 layout of offline RL."""

import pickle
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.errors import InputError, listing, missing_extra, rows_phrase
from studyline.hashing import files_under
from studyline.progress import Say, silent
from studyline.sources.frames import TableLike, as_table
from studyline.sources.names import fold_name
from studyline.sources.settings import TableFormat
from studyline.sources.table import ROW, Table
from studyline.sources.table_files import TABLE_SUFFIXES

Values = NDArray[np.float64]
MOST_CHANNELS, MOST_VALUES = 5000, 500_000_000
_TABLES = (*TABLE_SUFFIXES, ".txt", ".gz")
_HDF5, _NAMES, _DIRTY_STEPS = (".hdf5", ".h5"), "info.pkl", 5
_KEYS = {
    "shot": ("shot", "shotnum", "shot_number", "shot_id", "pulse", "discharge"),
    "time": ("time", "t", "time_s", "time_ms"),
    "signal": ("signal", "name", "variable", "quantity"),
    "value": ("value",),
    "position": ("rho", "rho_norm", "psi_n", "radius", "channel", "component"),
}
_PLACED = re.compile(r"(.+?)(?:[_ ]+(?:component|rho|ch)[_ =]*|[_ @]+|\[)(-?\d+(?:[.,]\d+)?)\]?", re.IGNORECASE)


class Channel(NamedTuple):
    """A scalar, or one place of a profile."""

    signal: str
    position: float | None = None

    @classmethod
    def named(cls, column: str) -> "Channel":
        """As in `te_0.25`, `te[3]` or `rotation_component1`."""
        placed = _PLACED.fullmatch(column)
        return cls(placed[1], float(placed[2].replace(",", "."))) if placed else cls(column)

    def __str__(self) -> str:
        return self.signal if self.position is None else f"{self.signal}_{self.position:g}"


Shot = dict[Channel, tuple[Values, Values]]
"""Each channel's rising times and its values, which are NaN where they are missing."""


def read_shots(
    source: TableLike,
    signals: Collection[str] | None,
    form: TableFormat | None = None,
    restricted: bool = False,
    warn: Say = silent,
) -> dict[str, Shot]:
    """By their numbers. Signals are spelt as they were asked for; with None, all are read."""
    wanted = None if signals is None else {fold_name(name): name for name in signals}
    shots: dict[str, Shot] = {}
    unread, held = Counter[str](), 0
    for origin in _files(Path(source)) if isinstance(source, Path | str) else [source]:
        if isinstance(origin, Path) and origin.suffix.lower() in _HDF5:
            where, pieces = origin.name, _from_hdf5(origin, wanted)
        else:
            table = as_table(origin, form, [name for names in _KEYS.values() for name in names])
            where, pieces = table.name, _from_table(table, wanted, restricted, unread)
        for name, channel, times, values in pieces:
            if channel in (shot := shots.setdefault(name, {})):
                raise InputError(f"{where}: a shot has '{channel}' twice, here or in another file. Remove one.")
            if (held := held + len(values)) > MOST_VALUES:
                raise InputError(f"{where}: with it, the shots have more than {MOST_VALUES:,} values. Give fewer.")
            shot[channel] = times, values
    if unread:  # a mistyped name would be a gap in its signal, which holding or interpolating hides
        rarest = [f"'{name[:40]}' ({count:,})" for name, count in sorted(unread.items(), key=lambda pair: pair[::-1])]
        which = f"{len(rarest):,} names" if restricted else listing(rarest)
        warn(f"Rows of signals that were not asked for were left out: {which}. Check for a mistyped name.")
    return shots


def known_inputs(path: Path) -> set[str]:
    """The signals that the HDF5 layout lists as actuators. A table does not say."""
    if (file := _files(path)[0]).suffix.lower() not in _HDF5:
        return set()
    return {Channel.named(name).signal for name in _space_names(file.with_name(_NAMES))["actuator_space"]}


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if (path / "full.hdf5").is_file():
        return [path / "full.hdf5"]
    if tables := [file for file in files_under(path).values() if file.suffix.lower() in _TABLES]:
        return tables
    raise InputError(f"{path}: expected tables of shots, or full.hdf5.")


def _chosen(name: str, position: float | None, wanted: dict[str, str] | None) -> Channel | None:
    """A name such as `gas_1` is a scalar's if it is asked for whole."""
    channel = Channel.named(name) if position is None else Channel(name, position)
    if wanted is None:
        return channel
    whole, signal = wanted.get(fold_name(name)), wanted.get(fold_name(channel.signal))
    if whole and (not signal or whole.casefold() == name.casefold()):
        return Channel(whole, position)
    return Channel(signal, channel.position) if signal else None


def _columns(names: Iterable[str], wanted: dict[str, str] | None) -> dict[str, Channel]:
    return {name: channel for name in names if (channel := _chosen(name, None, wanted))}


_Pieces = Iterator[tuple[str, Channel, Values, Values]]


def _from_table(table: Table, wanted: dict[str, str] | None, restricted: bool, unread: Counter[str]) -> _Pieces:
    """With a row for each value, it counts those of other signals in `unread`."""
    keys = {key: table.first_of(names) for key, names in _KEYS.items()}
    shot, time = keys["shot"] or "shot", keys["time"] or "time"
    signal = [keys["signal"]] if keys["signal"] and keys["value"] else []
    places = [keys["position"]] if keys["position"] else []
    if places and not signal:  # with one row for each time, a `radius` is a signal like any other
        moments = table.select(identifiers=[shot], numbers=[time, *places], restricted=restricted).drop(ROW).unique()
        places = places if moments.select(shot, time).is_duplicated().any() else []
    taken = {fold_name(name) for name in (shot, time, *places)}
    others = [name for name in table.columns if fold_name(name) not in taken]
    columns = {} if signal else _columns([name for name in others if wanted or table.is_numeric(name)], wanted)
    numbers = [str(keys["value"])] if signal else list(columns)
    rows = table.select(identifiers=[shot], texts=signal, numbers=[time, *places, *numbers], restricted=restricted)
    table.refuse_blanks(rows, [shot, time, *signal])
    rows = rows.with_columns(pl.col(name).first().over(pl.col(name).str.to_lowercase()) for name in signal)
    if rows.select(pl.struct(*signal, *places, pl.lit(0)).n_unique()).item() * len(numbers) > MOST_CHANNELS:
        raise InputError(f"{table.name}: more than {MOST_CHANNELS:,} channels. Put each profile on fixed radii.")
    rows = rows.unique(pl.exclude(ROW), keep="first")
    if repeated := sorted(rows.filter(pl.struct(shot, time, *signal, *places).is_duplicated())[ROW]):
        raise InputError(f"{table.name}, {rows_phrase(repeated)}: two values for one shot and time. Keep one.")
    scalars = _scalars(rows, [shot, time], numbers) if places and not signal else []
    per_second = 1000 if time == "time_ms" else 1
    for (name,), own in _over_radii(rows, [shot, time], scalars).group_by(shot, maintain_order=True):
        yield from (
            (name, columns[column], own[time].to_numpy() / per_second, own[column].to_numpy())
            for column in scalars
            if own[column].count()
        )
    for (name, *more), own in rows.sort(shot, time).group_by(shot, *signal, *places, maintain_order=True):
        position, times = more[-1] if places else None, own[time].to_numpy() / per_second
        for column in (each for each in numbers if each not in scalars):
            is_named = columns and position is None
            channel = columns[column] if is_named else _chosen(more[0] if signal else column, position, wanted)
            if signal and not channel:
                unread[more[0]] += own.height
            if channel and own[column].count():
                yield name, channel, times, own[column].to_numpy()


def _scalars(rows: pl.DataFrame, keys: list[str], columns: list[str]) -> list[str]:
    """In a table with a row for each radius, the columns that repeat one value over the radii."""
    counts = rows.group_by(keys).agg(pl.col(columns).drop_nulls().n_unique())
    return [column for column in columns if (counts[column] <= 1).all()]


def _over_radii(rows: pl.DataFrame, keys: list[str], scalars: list[str]) -> pl.DataFrame:
    """Any one radius may lack a time that the others have."""
    return rows.group_by(keys).agg(pl.col(scalars).drop_nulls().first()).sort(keys) if scalars else rows.clear()


def _from_hdf5(file: Path, wanted: dict[str, str] | None) -> _Pieces:
    arrays, names = _hdf5_arrays(file), _space_names(file.with_name(_NAMES))
    shots, times = arrays["shotnum"].ravel(), arrays["time"].ravel()
    for kind, space in (("states", "state_space"), ("actuators", "actuator_space")):
        if not arrays[kind].shape == arrays[f"next_{kind}"].shape == (len(times), len(names[space])):
            raise InputError(f"{file.name}: expected `{kind}` to have a row for each time, and the columns of {space}.")
    if len(shots) != len(times) or not len(times):
        raise InputError(f"{file.name}: expected a `shotnum` and a `time` for each of one or more rows.")
    states, changes = arrays["states"], arrays["next_states"]
    if np.nanmedian(np.abs(changes[:-1] - states[1:])) < np.nanmedian(np.abs(states[:-1] + changes[:-1] - states[1:])):
        raise InputError(f"{file.name}: expected `next_states` to hold differences, and it holds states. Subtract.")
    # `actuators` led to a row's state. What is commanded from then on is their sum with the change.
    values = np.hstack([states, arrays["actuators"] + arrays["next_actuators"]])
    known = [*names["state_space"], *names["actuator_space"]]
    columns = [(channel, known.index(name)) for name, channel in _columns(known, wanted).items()]
    order = np.lexsort((times, shots))
    for rows in np.split(order, np.flatnonzero(np.diff(shots[order])) + 1):
        if len(clean := rows[_DIRTY_STEPS:]):
            own_times, own_values = times[clean].astype(float), values[clean].astype(float)
            for channel, column in columns:
                yield str(int(shots[clean[0]])), channel, own_times, own_values[:, column]


def _hdf5_arrays(file: Path) -> dict[str, NDArray[Any]]:
    try:
        import h5py
    except ModuleNotFoundError:
        raise InputError(f"{file.name}: {missing_extra('h5py', 'plasma')}") from None

    names = ("states", "next_states", "actuators", "next_actuators", "shotnum", "time")
    try:
        with h5py.File(file, "r", locking=False) as opened:
            if absent := [name for name in names if not isinstance(opened.get(name), h5py.Dataset)]:
                raise InputError(f"{file.name}: it lacks {listing(absent, 6)}. It has {listing(list(opened), 10)}.")
            if sum(opened[name].size for name in names) > MOST_VALUES:
                raise InputError(f"{file.name}: more than {MOST_VALUES:,} values. Save fewer shots.")
            return {name: opened[name][()] for name in names}
    except OSError:
        raise InputError(
            f"{file.name}: cannot be read. It is absent, cut off or no HDF5 file. Copy it again."
        ) from None


class _Inert(dict[Any, Any]):
    """Stands for every class and function that a pickle names, so that loading it runs none of them."""

    def __init__(self, *arguments: Any) -> None: ...

    def __call__(self, *arguments: Any) -> "_Inert":
        return self

    def __setstate__(self, state: Any) -> None: ...


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _Inert


def _space_names(file: Path) -> dict[str, list[str]]:
    try:
        with file.open("rb") as opened:
            info = _PlainUnpickler(opened).load()
        names = {key: list(info[key]) for key in ("state_space", "actuator_space")}
    except Exception:  # noqa: BLE001 - on other bytes, pickle raises anything, even a MemoryError
        names = {}
    if not names or not all(each and all(isinstance(name, str) for name in each) for each in names.values()):
        raise InputError(f"{file}: expected a dictionary with plain lists of names as state_space and actuator_space.")
    return names
