"""Images, read in grey and no larger than they are needed. A JPEG can be decoded at as little as an eighth."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from studyline.errors import InputError
from studyline.sources.pose.camera import MOST_PIXELS, Camera
from studyline.sources.sizes import MOST_PICTURE_BYTES, refuse_larger

Grey = NDArray[np.float32]
SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp")
_DEEP = ("I", "I;16", "I;16B", "I;16L", "F")


class Picture:
    """One image file. It keeps what it has decoded."""

    def __init__(self, file: Path) -> None:
        self.file = file
        with _opened(file) as image:
            self.width, self.height = image.size
        self._decoded: tuple[Grey, float] | None = None

    def shrunk(self, scale: float) -> tuple[Grey, float]:
        """Brightness from 0 to 1, and its scale: this one, but never above 1. Pixel edges scale, not their centres."""
        scale = min(1.0, scale)
        if self._decoded is None or self._decoded[1] < scale:
            self._decoded = self._decode(scale)
        pixels, decoded_at = self._decoded
        factor = scale / decoded_at
        return np.asarray(cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)), scale

    def _decode(self, scale: float) -> tuple[Grey, float]:
        with _opened(self.file) as image:
            drafted = image.draft("L", (int(np.ceil(self.width * scale)), int(np.ceil(self.height * scale))))
            if image.mode in _DEEP:  # cameras put 10, 12 or 16 bits in these
                pixels = np.nan_to_num(np.asarray(image, np.float32))
                white = float(cv2.medianBlur(pixels, 3).max())  # which no hot pixel sets
                return (pixels / max(white, 1e-9)).clip(0, 1), 1.0
            grey = np.asarray(image.convert("L"), np.float32) / np.float32(255)
            return grey, drafted[1][2] / self.width if drafted else 1.0


class Photo(NamedTuple):
    file: Path
    camera: Camera

    def open(self) -> Picture:
        picture, camera = Picture(self.file), self.camera
        if (picture.width, picture.height) != (camera.width, camera.height):
            raise InputError(
                f"{self.file}: {picture.width}×{picture.height} pixels, but the camera has {camera.width}×"
                f"{camera.height}. Give the `camera` that took it."
            )
        return picture


def readable_size(file: Path) -> tuple[int, int] | None:
    """Width and height, if the file decodes to its end."""
    try:
        (picture := Picture(file)).shrunk(1 / 8)
    except InputError:
        return None
    return picture.width, picture.height


@contextmanager
def _opened(file: Path) -> Iterator[Image.Image]:
    if not file.exists():
        raise InputError(f"{file}: there is no such file or folder.")
    refuse_larger(file, MOST_PICTURE_BYTES, "Expected one image. Copy it again, or remove it.")
    try:
        with Image.open(file) as image:
            if min(image.size) < 32 or image.width * image.height > MOST_PIXELS:
                raise InputError(f"{file}: expected sides of 32 pixels or more, and {MOST_PIXELS:,} pixels at most.")
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is cut off, damaged or not an image"
        raise InputError(f"{file}: cannot be read: {cause}. Copy it again, or remove it.") from None
