"""From users' folders to `Frames`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from studyline.errors import InputError
from studyline.progress import Say
from studyline.sources.pose.datasets import PoseData, read_pose_data
from studyline.sources.pose.images import readable_size
from studyline.sources.pose.labels import TEST, TRAIN
from studyline.sources.pose.settings import RELIT, PoseFolder
from studyline.studies.eclipse.data.frames import KEY, Described, Frames, plain_name
from studyline.studies.eclipse.data.splits import surprises, with_splits

_IMAGES_PER_LINE = 5000
_NAMES = pl.col("domain", "lighting")


def ingest(
    sources: Mapping[str, PoseFolder],
    trains: bool,
    decodes: bool,
    seed: int,
    threads: int,
    progress: Say,
    warnings: list[str],
) -> Frames:
    read = {name: read_pose_data(source) for name, source in sources.items()}
    table = pl.concat(
        with_splits(data.frames, sources[name], trains, seed).with_columns(dataset=pl.lit(name))
        for name, data in read.items()
    )
    if faults := _faults(read, table, trains):
        raise InputError(*faults)
    for name, data in read.items():
        assumed = data.assumed | ({"keypoints": "another data set's"} if data.keypoints is None else {})
        notes = [f"it has no `{key}`, so {what} will be used." for key, what in assumed.items() if trains]
        notes += surprises(data.frames["split"], table.filter(dataset=name), trains)
        warnings += [f"datasets.{name}: {note}" for note in notes]
    return _frames(sources, read, table, threads if decodes else 0, progress)


def inspect(source: PoseFolder, threads: int, progress: Say) -> Frames:
    """One data set, whether or not it would be enough for a pipeline."""
    name, data = source.path.name, read_pose_data(source)
    table = with_splits(data.frames, source, trains=True, seed=0).with_columns(dataset=pl.lit(name))
    return _frames({name: source}, {name: data}, table, threads, progress)


def _frames(
    sources: Mapping[str, PoseFolder],
    read: Mapping[str, PoseData],
    table: pl.DataFrame,
    threads: int,
    progress: Say,
) -> Frames:
    """With no threads, no image is decoded."""
    files = [sources[dataset].path / image for dataset, image in table.select(KEY).iter_rows()]
    sizes = _sizes(files, threads, progress) if threads else [None] * len(files)
    sides = pl.DataFrame(
        [size or (None, None) for size in sizes], {"width": pl.Int32, "height": pl.Int32}, orient="row"
    )
    described = {
        name: Described(layout=data.layout, simulated=data.simulated, cameras=data.cameras)
        for name, data in read.items()
    }
    keypoints = next((data.keypoints for data in read.values() if data.keypoints is not None), None)
    return Frames(table.with_columns(plain_name(_NAMES)).hstack(sides), described, keypoints, sources)


def _sizes(files: list[Path], threads: int, progress: Say) -> Sequence[tuple[int, int] | None]:
    sizes: list[tuple[int, int] | None] = []
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(files), _IMAGES_PER_LINE):
            sizes += pool.map(readable_size, files[start : start + _IMAGES_PER_LINE])
            progress(f"decoded {len(sizes):,} of {len(files):,} images")
    return sizes


def _faults(read: Mapping[str, PoseData], table: pl.DataFrame, trains: bool) -> list[str]:
    known = [data.keypoints for data in read.values() if data.keypoints is not None]
    differ = any(each.shape != known[0].shape or not np.allclose(each, known[0], atol=1e-3) for each in known)
    no_training = "or `methods: []` to score your own predictions"
    found = {
        "datasets: their keypoints differ, and a pipeline is about one craft. Give each the same `keypoints`.": differ,
        f"datasets: training needs the craft's keypoints. Add keypoints.csv with x, y and z, {no_training}.": trains
        and not known,
        "datasets: there are no labelled images to train on. Add a `split` column, name their domain in `train_on`, or "
        f"add `render`, {no_training}.": trains and table.filter(pl.col("domain") != RELIT, split=TRAIN).is_empty(),
        "datasets: there are no labelled images to test on. Add some with the split `test`.": TEST
        not in table["split"],
        "datasets: two lightings or domains differ only in punctuation. Rename one.": (
            table.select(_NAMES).n_unique() != table.select(plain_name(_NAMES)).n_unique()
        ),
    }
    return [fault for fault, is_so in found.items() if is_so] + [
        f"datasets.{name}: training needs the camera. Add camera.json with Nu, Nv and cameraMatrix, {no_training}."
        for name, data in read.items()
        if trains and not data.cameras
    ]
