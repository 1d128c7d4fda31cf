"""The images of each part. An image's part follows from its pixels, so it keeps it when others are added."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from studyline.evidence.rules import Rule, Suite
from studyline.evidence.splits import PARTS, drawn_parts
from studyline.sources.images import Pixels, read_images
from studyline.studies.egca.data.simulation import write_shapes
from studyline.studies.egca.settings import Files, Preparation, Simulated, Split

_FEWEST, _FEW, _FEWEST_OF_A_CLASS = 10, 150, 5


@dataclass(frozen=True)
class Part:
    pixels: Pixels
    """In an order that has nothing to do with their classes."""
    classes: NDArray[np.int64]
    """Numbered from 0. All are 0 if there are no labels."""

    @classmethod
    def load(cls, folder: Path, part: str) -> Self:
        return cls(np.load(folder / f"{part}.npy", "r"), np.load(folder / f"{part}_classes.npy"))

    @property
    def mean(self) -> float:
        """On the scale from −1 to 1."""
        return float(self.pixels.mean()) / 127.5 - 1 if len(self.pixels) else 0


def store_images(
    folder: Path, images: Files | Simulated, preparation: Preparation, split: Split, restricted: bool
) -> list[str]:
    """Returns warnings."""
    warnings: list[str] = []
    if isinstance(images, Simulated):
        with TemporaryDirectory() as scratch:
            pixels, labels = read_images(write_shapes(Path(scratch), images.simulated), preparation.size)
    else:
        pixels, labels = read_images(images.path, preparation.size, images, restricted, warnings.append)
    digests, kept = np.unique([sha256(each.tobytes()).hexdigest() for each in pixels], return_index=True)
    _, classes, sizes = np.unique(labels or [""] * len(pixels), return_inverse=True, return_counts=True)
    if copies := len(pixels) - len(kept):
        warnings.append(f"{copies:,} images were left out, as copies of others.")
    if len(sizes) > 1 and np.median(sizes) < _FEWEST_OF_A_CLASS:
        warnings.append(f"The labels were ignored, since most classes have fewer than {_FEWEST_OF_A_CLASS} images.")
        classes *= 0
    parts = np.array(drawn_parts(digests, split.validation, split.test))
    for part in PARTS:
        np.save(folder / f"{part}.npy", pixels[kept[parts == part]])
        np.save(folder / f"{part}_classes.npy", classes[kept[parts == part]])
    return warnings


def overview(folder: Path) -> pl.DataFrame:
    parts = {name: Part.load(folder, name) for name in PARTS}
    return pl.DataFrame(
        [{"part": name, "images": len(each.pixels), "classes": len(set(each.classes))} for name, each in parts.items()]
    )


def suite(folder: Path) -> Suite:
    rules = [
        Rule("images", f"{_FEWEST} different images or more in each part", "Add images.", low=_FEWEST),
        Rule("images", f"{_FEW} or more in each part", "Distances will be noisy.", low=_FEW, blocking=False),
    ]
    return Suite("images", overview(folder), rules).naming(pl.col("part"))


def described(images: Files | Simulated) -> str:
    return "simulated" if isinstance(images, Simulated) else "real images"
