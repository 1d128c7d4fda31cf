"""A cleaned corpus on disk. Its signals are read a window at a time."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors.numpy import load_file, save_file

from studyline.sources.eeg.repeats import Sketch
from studyline.sources.eeg.settings import Preprocessing
from studyline.studies.eegx.data.blinks import Blink
from studyline.studies.eegx.data.scalp import Sites

Route = Literal["ica", "subspace", "none"]
_SIGNALS, _INDEX, _ARRAYS = "signals.f32", "recordings.json", "arrays.safetensors"


class Description(BaseModel):
    name: str
    person: str
    """Its subject or, where none is named, its own name."""
    labels: list[str]
    left_out: int
    """Channels without a position, dead or marked bad."""
    original_rate: float
    samples: int
    stretches: list[tuple[int, int]]
    """The samples that windows may be drawn from."""
    route: Route
    components: dict[str, int]
    removed_uv: list[float]
    """The deviation of what cleaning took from each channel."""


class Index(BaseModel):
    preprocessing: Preprocessing
    simulated: bool
    recordings: list[Description] = []


class Cleaned(NamedTuple):
    description: Description
    signals: NDArray[np.float32]
    """Raw and cleaned, by channels by samples."""
    sites: Sites
    sketch: Sketch
    blinks: tuple[NDArray[np.float32], NDArray[np.float32]] | None
    """Waves and a scalp map."""


@dataclass(frozen=True)
class Stored:
    """One recording."""

    corpus: str
    description: Description
    sampling_rate: float
    simulated: bool
    arrays: dict[str, NDArray[np.float32]]
    file: Path
    offset: int

    @property
    def key(self) -> str:
        return f"{self.corpus}/{self.description.name}"

    @property
    def sites(self) -> Sites:
        return self.arrays["sites"]

    @property
    def sketch(self) -> Sketch:
        digest, trace, keys, peaks = (self.arrays[name] for name in ("digest", "trace", "keys", "peaks"))
        return Sketch(digest.tobytes() or None, trace, keys, peaks)  # type: ignore[arg-type]

    @property
    def blinks(self) -> list[Blink]:
        return [Blink(wave, self.arrays["scalp_map"], self.sites) for wave in self.arrays.get("waves", [])]

    def read(self, first: int, samples: int) -> NDArray[np.float32]:
        """Raw and cleaned, by channels by samples."""
        width = 2 * len(self.sites)
        values = np.fromfile(self.file, "<f4", samples * width, offset=4 * (self.offset + first * width))
        return values.reshape(samples, 2, -1).transpose(1, 2, 0)


def write_corpus(folder: Path, recordings: Iterable[Cleaned], index: Index) -> None:
    """Adds them to the index."""
    arrays: dict[str, np.ndarray] = {}
    with (folder / _SIGNALS).open("wb") as file:
        for number, each in enumerate(recordings):
            each.signals.transpose(2, 0, 1).astype("<f4", order="C").tofile(file)  # so that a window is one read
            index.recordings.append(each.description)
            own = vars(each.sketch) | {
                "digest": np.frombuffer(each.sketch.digest or b"", np.uint8),
                "sites": each.sites,
            }
            own |= dict(zip(("waves", "scalp_map"), each.blinks, strict=True)) if each.blinks else {}
            arrays |= {f"{number}.{name}": np.ascontiguousarray(array) for name, array in own.items()}
    save_file(arrays, folder / _ARRAYS)
    (folder / _INDEX).write_text(index.model_dump_json(), encoding="utf-8")


def read_index(folder: Path) -> Index:
    return Index.model_validate_json((folder / _INDEX).read_bytes())


def read_corpus(folder: Path, name: str) -> list[Stored]:
    index, stored, offset = read_index(folder), [], 0
    arrays: list[dict[str, NDArray[np.float32]]] = [{} for _ in index.recordings]
    for key, array in load_file(folder / _ARRAYS).items():
        number, _, kind = key.partition(".")
        arrays[int(number)][kind] = array
    for description, own in zip(index.recordings, arrays, strict=True):
        stored.append(
            Stored(
                name, description, index.preprocessing.sampling_rate, index.simulated, own, folder / _SIGNALS, offset
            )
        )
        offset += 2 * len(description.labels) * description.samples
    return stored
