"""A craft's keypoints: rows of x, y and z in its own axes."""

import zlib
from pathlib import Path

import numpy as np
import polars as pl
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from studyline.errors import InputError, rows_phrase
from studyline.sources.documents import read_json
from studyline.sources.pose.poses import METRES, Array
from studyline.sources.pose.settings import LabelFormat
from studyline.sources.sizes import refuse_larger
from studyline.sources.table import ROW
from studyline.sources.table_files import read_table

FEWEST, MOST = 6, 64
_MOST_BYTES = 1_000_000
_IN_METRES = ("x_m", "y_m", "z_m")

# Published by Stanford's Space Rendezvous Laboratory with SPNv2: the panel's corners, the base's, and antenna tips.
TANGO: Array = np.array(
    [
        *([x, y, 0.3215] for x, y in [(-0.37, -0.385), (-0.37, 0.385), (0.37, 0.385), (0.37, -0.385)]),
        *([x, y, 0] for x, y in [(-0.37, -0.264), (-0.37, 0.304), (0.37, 0.304), (0.37, -0.264)]),
        [-0.5427, 0.4877, 0.2535],
        [0.5427, 0.4877, 0.2591],
        [0.305, -0.579, 0.2515],
    ]
)


def read_keypoints(file: Path, form: LabelFormat | None = None) -> Array:
    """From a table, a JSON list or a MATLAB file, in metres."""
    form = form or LabelFormat()
    if file.suffix.lower() in (".json", ".mat"):
        points = _array(file) * METRES[form.unit]
    else:
        table = read_table(file, form, [*_IN_METRES, *"xyz"])
        columns, scale = (_IN_METRES, 1.0) if table.has("x_m") else (tuple("xyz"), METRES[form.unit])
        rows = table.select(numbers=columns, restricted=False)
        if incomplete := rows.filter(pl.any_horizontal(pl.col(columns).is_null()))[ROW].to_list():
            raise InputError(f"{table.name}, {rows_phrase(incomplete)}: expected x, y and z. Fill in the empty cells.")
        points = rows.select(columns).to_numpy() * scale
    if points.ndim != 2 or points.shape[1] != 3 or not np.isfinite(points).all():
        raise InputError(f"{file.name}: expected x, y and z for every keypoint.")
    if not FEWEST <= len(np.unique(points, axis=0)) == len(points) <= MOST:
        raise InputError(f"{file.name}: expected {FEWEST} to {MOST} different keypoints, each once.")
    spread = np.linalg.svd(points - points.mean(0), compute_uv=False)
    if spread[1] < 0.01 * spread[0]:
        raise InputError(f"{file.name}: the keypoints lie on a line, which fixes no pose. Add some beside it.")
    return points


def _array(file: Path) -> Array:
    refuse_larger(file, _MOST_BYTES, "Expected a file with the keypoints alone.")
    try:
        if file.suffix.lower() == ".json":
            listed = read_json(file)
            points = np.array(listed.get("keypoints") if isinstance(listed, dict) else listed, float)
        else:
            with file.open("rb") as opened:
                (points,) = (np.array(each, float) for name, each in loadmat(opened).items() if name[:2] != "__")
    except (OSError, MatReadError, NotImplementedError, IndexError, TypeError, ValueError, zlib.error):
        raise InputError(f"{file}: expected a file with one array of keypoints, N by 3 or 3 by N.") from None
    return points.T if points.shape[:1] == (3,) else points


def write_keypoints(points: Array, file: Path) -> None:
    pl.DataFrame(points, _IN_METRES, orient="row").with_row_index().write_csv(file)
