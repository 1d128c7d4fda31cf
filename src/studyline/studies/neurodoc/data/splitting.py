"""The folds of a task. They follow from its split and the units' names, with no seed to choose."""

import re
from collections.abc import Iterable

import polars as pl

from studyline.evidence.splits import deal_folds
from studyline.sources.eeg.recording import Recording
from studyline.studies.neurodoc.data.cutting import Window
from studyline.studies.neurodoc.data.kernel import subject_key
from studyline.studies.neurodoc.data.language import Task

UNIT_COLUMNS = {
    "subject": ["subject"],
    "session": ["subject", "session"],
    "run": ["subject", "session", "run"],
    "time_block": ["recording", "block"],
}
_ORIGIN = dict.fromkeys(["recording", "subject", "session", "run"], pl.String)
_WINDOW = {"start_s": pl.Float64, "y": pl.Float64, "block": pl.Int64}
NO_WINDOWS = pl.DataFrame(schema=_WINDOW | _ORIGIN)


def origin(recording: Recording) -> dict[str, str]:
    """A recording that names no run is one."""
    facts = recording.facts
    subject, run = subject_key(facts.get("subject", "")), facts.get("run", recording.name)
    return {"recording": recording.name, "subject": subject, "session": facts.get("session", ""), "run": run}


def window_table(recording: Recording, windows: Iterable[Window]) -> pl.DataFrame:
    table = pl.DataFrame(list(windows), schema=_WINDOW, orient="row")
    return table.with_columns(pl.lit(value, pl.String).alias(name) for name, value in origin(recording).items())


def with_folds(windows: pl.DataFrame, task: Task) -> pl.DataFrame:
    """Adds `unit` and `fold`.

    Units are dealt to the folds in turn, in the order of their names, so that a subject's sessions or runs spread
    over the folds. Where each unit has a single label, they are dealt in the order of the labels, which stratifies.
    """
    windows = windows.with_columns(unit=pl.concat_str(UNIT_COLUMNS.get(task.split.by, "recording"), separator="/"))
    if task.split.by == "time_block":
        return windows.with_columns(fold="block")
    units = windows.group_by("unit").agg(pl.col("y").first(), labels=pl.col("y").n_unique())
    stratified = (units["labels"] == 1).all()
    order = sorted(units.select("unit", "y").iter_rows(), key=lambda unit: (unit[1] * stratified, natural(unit[0])))
    folds = deal_folds((unit for unit, _ in order), task.split.folds)
    return windows.with_columns(fold=pl.col("unit").replace_strict(folds, default=None, return_dtype=pl.Int64))


def untrainable_folds(windows: pl.DataFrame, classes: int) -> int:
    """The folds whose training windows would lack a class or, in regression, any spread."""
    needed = classes or 2
    return sum(windows.filter(pl.col("fold") != fold)["y"].n_unique() < needed for fold in windows["fold"].unique())


def is_recognisable(windows: pl.DataFrame, owner: str = "recording", by_fact: bool = False) -> bool:
    """Whether recognising a recording or subject would be enough: nearly all have one label, and some lie in two folds.

    A fact may change between some people's visits and still belong to the person, so for one, half are enough.
    """
    owners = windows.filter(pl.col(owner) != "").group_by(owner).agg(pl.col("y", "fold").n_unique())
    constant = owners.filter(pl.col("y") == 1)
    return constant.height >= (0.5 if by_fact else 0.9) * owners.height and (constant["fold"] > 1).any()


def is_confounded(windows: pl.DataFrame) -> bool:
    """Whether a score may come from recognising recordings or, where nobody is named, their people."""
    labels = windows.group_by("recording").agg(pl.col("y").n_unique())["y"]
    return is_recognisable(windows) or bool((windows["subject"] == "").any() and (labels == 1).all())


def natural(name: str) -> list[tuple[int, str]]:
    """A sort key by which 9 comes before 10."""
    return [(int(piece) if piece.isdecimal() else -1, piece) for piece in re.split(r"(\d+)", name)]
