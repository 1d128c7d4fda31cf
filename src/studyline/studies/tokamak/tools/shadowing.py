"""What the controller would have commanded in logged shots, whose own commands stay in force."""

from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import InputError, listing
from studyline.sources.frames import TableLike
from studyline.sources.settings import TableFormat
from studyline.sources.shots import Channel, Shot
from studyline.studies.tokamak.data import gridding
from studyline.studies.tokamak.data.reading import read_named
from studyline.studies.tokamak.method.controller import Controller

TARGET = "target"
_SPARSEST = 10


def shadow(model: Path, data: TableLike, form: TableFormat, restricted: bool) -> pl.DataFrame:
    """`shot`, `time` and each actuator's command. Without a signal `target`, it is the shot's last profile."""
    controller = Controller.load(model)
    channels = controller.channels
    needed = [*channels["signals"], *channels["applied"], *channels["replayed"]]
    shots = read_named(data, {each.signal for each in needed}, form, restricted, [TARGET, channels["target"][0].signal])
    known = {channel for shot in shots.values() for channel in shot}
    if absent := [each for each in needed if each not in known]:
        raise InputError(f"The shots lack {listing(absent)}, which the controller was trained with.")
    asked = [Channel(TARGET, each.position) for each in channels["target"]]
    is_asked = any(each.signal == TARGET for each in known)
    if absent := [each for each in (asked if is_asked else channels["target"]) if each not in known]:
        raise InputError(f"The shots lack {listing(absent)}. Give the wanted profile as the signal `{TARGET}`.")
    times = [shot[each][0] for shot in shots.values() for each in channels["signals"] if each in shot]
    spacings = [gridding.spacing(each) for each in times if len(each) > 1]
    longest = max(each[-1] - each[0] for each in times) / controller.period
    if longest < controller.lead_in or min(spacings) > _SPARSEST * controller.period:
        raise InputError(
            f"Expected signals about every {controller.period:g}, for more than {controller.lead_in} such steps. "
            "Check the unit of time."
        )
    return pl.concat(_commands(controller, name, shots[name], asked if is_asked else None) for name in sorted(shots))


def _commands(controller: Controller, name: str, shot: Shot, asked: list[Channel] | None) -> pl.DataFrame:
    """The lead-in has empty rows, and so has a step that lacks a command, a replayed input or a target."""
    channels, step = controller.channels, controller.period
    grid = gridding.grid_over(shot, channels["signals"], step, of_any=True)
    signals, logged = (
        gridding.arrived(shot, channels["signals"], grid, step),
        gridding.commanded(shot, channels["applied"], grid, step),
    )
    replayed = gridding.arrived(shot, channels["replayed"], grid, step, held=True)
    targets = gridding.arrived(shot, asked or channels["target"], grid, step, held=True)
    memory, commands = None, np.full_like(logged, np.nan)
    for now in range(len(grid)):
        applied, target = logged[max(0, now - 1)], targets[now if asked else -1]
        if np.isfinite(np.r_[applied, replayed[now]]).all():
            wanted = target if now >= controller.lead_in and np.isfinite(target).all() else None
            command, memory = controller.step(memory, signals[now], applied, wanted, replayed[now])
            commands[now] = np.nan if wanted is None else command
    named = {str(each): values for each, values in zip(channels["applied"], commands.T, strict=True)}
    return pl.DataFrame(
        {"shot": pl.Series([name] * len(grid), dtype=pl.String), "time": grid.round(9)} | named
    ).fill_nan(None)
