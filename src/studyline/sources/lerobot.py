"""LeRobot data sets, in versions 2 and 3 of their layout, read one episode at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import av
import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image

from studyline.errors import InputError, listing, suggestion
from studyline.hashing import files_under
from studyline.pictures import squared
from studyline.sources.documents import read_json
from studyline.sources.sizes import refuse_larger
from studyline.sources.videos import open_video

_MOST_TASK_BYTES = 200_000_000
_VERSIONS = ("v2", "v3")
_PICTURES = ("image", "video")
_COUNTERS = ("episode_index", "frame_index", "timestamp", "task_index")


@dataclass(frozen=True)
class Episode:
    name: str
    vectors: dict[str, NDArray[np.float32]]
    """Steps × size, by feature."""
    images: dict[str, NDArray[np.uint8]]
    """Steps × side × side × RGB, by camera."""
    instructions: list[str]
    """One for each step."""


class LeRobot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "meta/info.json").is_file():
            inside = [each.parent.parent.name for each in folder.glob("*/meta/info.json")]
            remedy = f"Give the folder {listing(inside)} in it." if inside else "Give the folder that holds meta/."
            raise InputError(f"{folder}: expected a LeRobot data set, with meta/info.json. {remedy}")
        with self._reading("meta/info.json") as file:
            self._info = read_json(file)
            self.rate, self.version = float(self._info["fps"]), str(self._info["codebase_version"])[:2]
            self._kinds = {name: feature["dtype"] for name, feature in self._info["features"].items()}
            self._depths = [name for name, feature in self._info["features"].items() if _is_depth(feature)]
        if self.version not in _VERSIONS:
            raise InputError(f"{folder.name}: expected version 2 or 3 of LeRobot's layout. Convert it with LeRobot.")
        self.cameras = [name for name, kind in self._kinds.items() if kind in _PICTURES and name not in self._depths]
        self.vectors = [name for name, kind in self._kinds.items() if kind.startswith(("float", "int", "uint", "bool"))]

    def lengths(self, cameras: Sequence[str]) -> dict[str, int]:
        """Of the episodes that are there with these cameras' videos, which in a partial download are not all."""
        if depths := [name for name in cameras if name in self._depths]:
            raise InputError(f"{self.folder.name}: '{depths[0]}' is a depth map. Only colour images are read.")
        self._refuse_unknown("camera", cameras, self.cameras)
        filmed, counts = [name for name in cameras if self._kinds[name] == "video"], self._counts
        absent = {
            number: name
            for number in counts
            for name, _ in (self._video(number, camera) for camera in filmed)
            if not self._inside(name).exists()
        }
        if absent and len(absent) == len(counts):
            raise InputError(
                f"{self.folder.name}/{absent[min(absent)]}: there is no such file. Download the videos too."
            )
        return {str(number): counts[number] for number in sorted(counts) if number not in absent}

    def episodes(self, vectors: Sequence[str], cameras: Sequence[str], side: int) -> Iterator[Episode]:
        """Those of `lengths`."""
        self._refuse_unknown("vector", vectors, self.vectors)
        present = self.lengths(cameras)
        columns = list({*_COUNTERS, *vectors, *(name for name in cameras if self._kinds[name] == "image")})
        for name in self._tables():
            with self._reading(name) as file:
                rows = pl.read_parquet(file, columns=columns, glob=False).sort("episode_index", "frame_index")
                for steps in rows.partition_by("episode_index"):
                    if str(steps["episode_index"][0]) in present:
                        yield self._episode(name, steps, vectors, cameras, side)

    @cached_property
    def _counts(self) -> Counter[int]:
        """Each episode's steps."""
        counts = Counter[int]()
        for name in self._tables():
            with self._reading(name) as file:
                episodes = pl.scan_parquet(file, glob=False).group_by("episode_index").len()
                counts.update(dict(episodes.collect(engine="streaming").rows()))
        return counts

    def _refuse_unknown(self, kind: str, names: Sequence[str], known: Sequence[str]) -> None:
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                *(f"{self.folder.name}: there is no {kind} '{name}'. {suggestion(name, known)}" for name in unknown)
            )

    def _tables(self) -> list[str]:
        if not (names := [f"data/{name}" for name in files_under(self.folder / "data") if name.endswith(".parquet")]):
            raise InputError(f"{self.folder.name}: expected Parquet files under data/. Download them too.")
        return names

    def _episode(
        self, file: str, steps: pl.DataFrame, vectors: Sequence[str], cameras: Sequence[str], side: int
    ) -> Episode:
        number = steps["episode_index"][0]
        if (steps["frame_index"].diff() != 1).any():
            raise InputError(f"{file}, episode {number}: a frame is missing or repeated. Remove the episode.")
        if unknown := set(steps["task_index"]) - self._tasks.keys():
            raise InputError(f"{file}, episode {number}: task {min(unknown)} is not among those in meta/. Add it.")
        return Episode(
            str(number),
            {name: np.array(steps[name].to_list(), np.float32).reshape(steps.height, -1) for name in vectors},
            {name: np.stack([squared(each, side) for each in self._pictures(steps, name)]) for name in cameras},
            [self._tasks[index] for index in steps["task_index"]],
        )

    @cached_property
    def _tasks(self) -> dict[int, str]:
        with self._reading("meta/tasks.jsonl" if self.version == "v2" else "meta/tasks.parquet") as file:
            refuse_larger(file, _MOST_TASK_BYTES, "Expected a line for each task. Download it again.")
            if self.version == "v2":
                tasks = pl.read_ndjson(file.read_text(encoding="utf-8-sig").encode())
            else:
                tasks = pl.read_parquet(file, glob=False)
            # The texts are pandas' index, which had no name before LeRobot gave it one.
            return dict(tasks.select("task_index", "task" if "task" in tasks else "__index_level_0__").rows())

    @cached_property
    def _places(self) -> dict[int, dict[str, Any]]:
        """In version 3, where each episode lies in the videos that it shares with others."""
        wanted = pl.col("episode_index", "^videos/.*$")
        with self._reading("meta/episodes") as folder:
            tables = [pl.scan_parquet(each, glob=False).select(wanted).collect() for each in folder.glob("*/[!.]*")]
            return {row["episode_index"]: row for table in tables for row in table.iter_rows(named=True)}

    def _pictures(self, steps: pl.DataFrame, camera: str) -> Iterator[NDArray[np.uint8]]:
        if self._kinds[camera] == "image":
            for cell in steps[camera]:
                stored = BytesIO(cell["bytes"]) if cell["bytes"] else self._inside(cell["path"])
                yield np.asarray(Image.open(stored).convert("RGB"))
            return
        name, start = self._video(steps["episode_index"][0], camera)
        with self._reading(name) as file:
            yield from _frames_at(file, start + steps["timestamp"].to_numpy().astype(float), self.rate)

    def _video(self, episode: int, camera: str) -> tuple[str, float]:
        """The file's name, and the second at which the episode begins in it."""
        with self._reading("meta/"):
            if self.version == "v2":
                keys = {"episode_index": episode, "episode_chunk": episode // self._info.get("chunks_size", 1000)}
                return self._info["video_path"].format(video_key=camera, **keys), 0.0
            place = {key.removeprefix(f"videos/{camera}/"): each for key, each in self._places[episode].items()}
            return self._info["video_path"].format(video_key=camera, **place), place["from_timestamp"]

    def _inside(self, name: str) -> Path:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise InputError(f"{self.folder.name}: it names a file outside its folder. Copy that file in.")
        return self.folder / name

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        where = f"{self.folder.name}/{name}"
        if not (file := self._inside(name)).exists():
            raise InputError(f"{where}: there is no such file. Download the whole data set.")
        try:
            yield file
        except (KeyError, pl.exceptions.ColumnNotFoundError) as error:
            raise InputError(f"{where}: it lacks what LeRobot writes there: {str(error).splitlines()[0]}") from None
        except (
            OSError,
            ValueError,
            TypeError,
            AttributeError,
            av.FFmpegError,
            pl.exceptions.PolarsError,
            Image.DecompressionBombError,
        ):
            raise InputError(
                f"{where}: cannot be read. It is damaged, cut off, or only Git LFS's pointer. Download it again."
            ) from None


def _is_depth(feature: dict[str, Any]) -> bool:
    described = (feature.get("info") or {}) | (feature.get("video_info") or {})
    return bool(described.get("is_depth_map") or described.get("video.is_depth_map"))


def _frames_at(file: Path, times: NDArray[np.float64], rate: float) -> Iterator[NDArray[np.uint8]]:
    with open_video(file) as container:
        container.seek(int(times[0] * av.time_base))
        frames = container.decode(video=0)
        for time in times:
            frame = next((each for each in frames if (each.time or 0) > time - 0.5 / rate), None)
            if frame is None or (frame.time or 0) > time + 0.5 / rate:
                raise InputError(
                    f"{file.name}: it has no frame at {time:.2f} s, as its episode does. Download it again."
                )
            yield np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
