"""From the `shots` section to stored discharges."""

import tempfile
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import InputError, listing, suggestion
from studyline.evidence.splits import PARTS, drawn_parts
from studyline.progress import Say, silent
from studyline.sources.frames import TableLike
from studyline.sources.settings import TableFormat
from studyline.sources.shots import Shot, Values, read_shots
from studyline.studies.tokamak.data import gridding
from studyline.studies.tokamak.data.campaign import signals_of, write_campaign
from studyline.studies.tokamak.data.discharges import Discharges, Layout
from studyline.studies.tokamak.settings import Files, Shots, Signals, Split

FEWEST_STEPS = 15


def described(source: Shots) -> str:
    if isinstance(source, Files):
        return "logged shots"
    return f"shots simulated by {'TORAX' if source.simulator == 'torax' else 'a small transport model'}"


def read_named(
    data: TableLike,
    needed: Collection[str],
    form: TableFormat | None,
    restricted: bool,
    spare: Collection[str] = (),
    warn: Say = silent,
) -> dict[str, Shot]:
    shots = read_shots(data, [*spare, *needed], form, restricted, warn)
    if absent := sorted(set(needed) - {channel.signal for shot in shots.values() for channel in shot}):
        known = sorted(
            {channel.signal for shot in read_shots(data, None, form, restricted).values() for channel in shot}
        )
        raise InputError(*(f"The shots have no values of '{name}'. {suggestion(name, known)}" for name in absent))
    return shots


def load_shots(source: Shots, split: Split, restricted: bool, warn: Say) -> Discharges:
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(source, Files):
            path, signals, form = source.path, Signals(**source.model_dump(include=set(Signals.model_fields))), source
        else:
            path, signals, form = Path(scratch, "shots.parquet"), signals_of(source), None
            write_campaign(path, source)
        names = [*signals.state, *signals.actuators, *signals.replayed, *signals.realtime]
        shots = read_named(path, names, form, restricted, warn=warn)
    return on_grid(shots, gridding.layout_of(shots, signals, warn), split, restricted, warn)


def on_grid(shots: Mapping[str, Shot], layout: Layout, split: Split, restricted: bool, warn: Say) -> Discharges:
    """Of each shot, the longest stretch in which the state and the actuators are all known."""
    table, arrays, dropped, cut, blind = [], [], [], [], []
    for name in sorted(shots):
        grid = gridding.grid_over(shots[name], layout.state, layout.step)
        found = _roles(shots[name], layout, grid) if len(grid) >= FEWEST_STEPS else []
        whole = gridding.longest_whole(np.hstack(found[:3])) if found else slice(0)
        if (length := len(grid[whole])) < FEWEST_STEPS:
            dropped.append(name)
            continue
        cut += [name] * (length < len(grid))
        blind += [name] * bool(np.isnan(found[3][whole]).all())
        table.append({"name": name, "length": length, "start": grid[whole][0]})
        arrays.append([each[whole] for each in found])
    short = f"no {FEWEST_STEPS} steps in a row with every channel of the state and the actuators"
    needed = (*layout.state, *layout.actuators, *layout.replayed)
    if lacking := Counter(str(each) for name in dropped for each in needed if each not in shots[name]):
        short += f" (most often lacking {listing([name for name, _ in lacking.most_common()], 3)})"
    faults = {
        f"were left out, with {short}": dropped,
        "were cut at gaps in the state or the actuators": cut,
        "have no real-time values, and teach the converter nothing": blind,
    }
    notes = [
        f"{len(names):,} shots {fault}{'' if restricted else f': {listing(names)}'}."
        for fault, names in faults.items()
        if names
    ]
    if not table:
        raise InputError(*notes, "Check `step`, and that all shots have their profiles on one grid.")
    parts = drawn_parts([each["name"] for each in table], split.validation, split.test)
    if few := [part for part in PARTS if parts.count(part) < 2]:
        fault = f"Of {len(parts):,} shots, fewer than two fall in the {few[0]} part. Add more, or change `split`."
        raise InputError(*notes, fault)
    for note in notes:
        warn(note)
    joined = map(np.vstack, zip(*arrays, strict=True))
    return Discharges(layout, pl.DataFrame(table).with_columns(part=pl.Series(parts)), *joined)


def _roles(shot: Shot, layout: Layout, grid: Values) -> list[Values]:
    state = gridding.offline(shot, layout.state, grid, layout.step)
    return [
        state,
        gridding.commanded(shot, layout.actuators, grid, layout.step),
        gridding.arrived(shot, layout.replayed, grid, layout.step, held=True),
        gridding.arrived(shot, layout.realtime, grid, layout.step) if layout.has_realtime else state,
    ]
