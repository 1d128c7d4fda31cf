"""Pictures as PNG files, which is how a table of predictions holds them."""

from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def as_png(pixels: NDArray[np.uint8]) -> bytes:
    """Of height × width × one channel or three."""
    Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).save(written := BytesIO(), "PNG")
    return written.getvalue()


def from_png(png: bytes) -> NDArray[np.uint8]:
    return np.atleast_3d(np.asarray(Image.open(BytesIO(png))))


def squared(pixels: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    """The whole picture, stretched to a square."""
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BILINEAR))


def tiled(pictures: NDArray[np.uint8], columns: int) -> NDArray[np.uint8]:
    """Row by row, with white lines between them."""
    padded = np.pad(pictures, ((0, -len(pictures) % columns), (0, 1), (0, 1), (0, 0)), constant_values=255)
    _, height, width, channels = padded.shape
    rows = padded.reshape(-1, columns, height, width, channels).swapaxes(1, 2)
    return rows.reshape(-1, columns * width, channels)[:-1, :-1]
