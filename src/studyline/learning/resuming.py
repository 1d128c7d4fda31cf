"""Parts of a step, such as its folds, that are not done again when a stopped run goes on."""

from collections.abc import Callable
from pathlib import Path
from shutil import copytree

import polars as pl

from studyline.kept import Kept

_FINISHED, _TABLE = "finished", "table.parquet"


def table_once(kept: Kept, work: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    """The table that `work` gives. It may keep its own checkpoints in the same place."""
    if finished := kept.under(_FINISHED).find():
        return pl.read_parquet(finished / _TABLE, glob=False)
    table = work()
    kept.under(_FINISHED).keep(lambda folder: table.write_parquet(folder / _TABLE, use_pyarrow=True))
    return table


def files_once(kept: Kept, folder: Path, write: Callable[[Path], object]) -> None:
    """Add to a folder the files that `write` puts into an empty one."""
    place = kept.under(_FINISHED)
    if not (finished := place.find()):
        place.keep(write)
        finished = place.find()
    if finished:
        copytree(finished, folder, dirs_exist_ok=True)
    else:  # nothing is kept, as in a notebook
        folder.mkdir(exist_ok=True)
        write(folder)
