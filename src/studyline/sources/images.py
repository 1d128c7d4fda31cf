"""Sets of images, with any labels: a folder of files, MNIST's IDX files, NumPy arrays, or a table of pixels."""

import gzip
import math
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from PIL import Image, ImageOps

from studyline.errors import InputError, listing, rows_phrase
from studyline.hashing import files_under
from studyline.progress import Say, counter, silent
from studyline.sources.names import fold_name
from studyline.sources.settings import TableFormat
from studyline.sources.sizes import MOST_PICTURE_BYTES, PICTURE_LIMITS, exceed
from studyline.sources.table import ROW
from studyline.sources.table_files import TABLE_SUFFIXES, read_table

Pixels = NDArray[np.uint8]
SUFFIXES = (".avif", ".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
MOST_BYTES = 2_000_000_000
_IDX_IMAGES = re.compile(r"images([-.])idx3", re.IGNORECASE)
_LABELS = ("label", "labels", "y", "class", "target")
_PIXEL_COLUMN = re.compile(r"(?!unnamed)\D*(\d+)(?:x(\d+))?", re.IGNORECASE)  # V1, pixel0, 17 or 1x17
_NUMBER = re.compile(r"[-+.\de]+", re.IGNORECASE)
_IMAGE_KEY = re.compile(r"images?|imgs?|data|arr_0|(?<![a-z])x(?![a-z])")
_OVERSHOOT = 0.25  # of a range, as sharp resizing leaves
_PART_FOLDERS = ("train", "training", "val", "valid", "validation", "test", "testing", "images")


class ImageSet(NamedTuple):
    pixels: Pixels
    """Images × side × side × one channel or three."""
    labels: list[str] | None


def read_images(
    path: Path, side: int, form: TableFormat | None = None, restricted: bool = False, warn: Say = silent
) -> ImageSet:
    """Each image is cut to its middle square and scaled. If none has colour, there is one channel."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    files = files_under(path) if path.is_dir() else {path.name: path}
    if idx := [file for file in files.values() if _IDX_IMAGES.search(file.name)]:
        unpacked = [file for file in idx if file.suffix.lower() != ".gz" or file.with_suffix("") not in idx]
        found = _joined([_read_idx(file, side) for file in unpacked])
    elif path.is_dir():
        found = _read_folder(path, files, side, restricted, warn)
    elif path.suffix.lower() in (".npz", ".npy"):
        found = _read_arrays(path, side, warn)
    elif path.suffix.lower() in (*TABLE_SUFFIXES, ".txt", ".gz"):
        found = _read_table(path, side, form, restricted)
    else:
        raise InputError(
            f"{path.name}: expected a folder of images, MNIST's IDX files, .npz, .npy or a table of pixels."
        )
    is_grey = (found.pixels == found.pixels[..., :1]).all()
    return found._replace(pixels=found.pixels[..., :1].copy()) if is_grey else found


def _joined(sets: Sequence[ImageSet]) -> ImageSet:
    labels = [label for each in sets for label in each.labels or ()]
    return ImageSet(
        np.concatenate([each.pixels for each in sets]), labels if all(each.labels for each in sets) else None
    )


def _read_folder(folder: Path, files: dict[str, Path], side: int, restricted: bool, warn: Say) -> ImageSet:
    """An image's label is the name of the folder that it lies in."""
    pictures = {Path(name): file for name, file in files.items() if file.suffix.lower() in SUFFIXES}
    if not pictures:
        raise InputError(f"{folder}: no images. Expected files that end in {', '.join(SUFFIXES)}, or name one file.")
    _refuse_too_many(folder, len(pictures) * side**2 * 3)
    pixels, unreadable, stacks = np.empty((len(pictures), side, side, 3), np.uint8), [], 0
    for number, (name, file) in enumerate(counter("reading", "image", pictures.items())):
        try:
            if exceed([file], MOST_PICTURE_BYTES):
                raise Image.DecompressionBombError
            with Image.open(file) as picture:
                stacks += getattr(picture, "is_animated", False)
                picture.draft(None, (2 * side, 2 * side))
                pixels[number] = _fitted(_as_shown(ImageOps.exif_transpose(picture)), side)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            unreadable.append(f"image {number + 1}" if restricted else name)
    if unreadable:
        raise InputError(
            f"{folder.name}: cannot read {listing(unreadable)}. They are damaged, cut off, or over {PICTURE_LIMITS}. "
            "Remove them, or save them again."
        )
    if others := Counter(
        file.suffix.lower() or "unnamed" for name, file in files.items() if Path(name) not in pictures
    ):
        warn(f"{others.total():,} files were not read as images: {listing(list(others))}.")
    if stacks:
        warn(f"{stacks:,} files hold several images. Only the first of each was read.")
    labels = [next((part for part in name.parts[-2::-1] if part.lower() not in _PART_FOLDERS), "") for name in pictures]
    if any(labels) and not all(labels):
        warn(f"Labels were ignored, since {labels.count(''):,} images lie in no class's folder.")
    return ImageSet(pixels, labels if all(labels) else None)


def _as_shown(picture: Image.Image) -> Image.Image:
    """Transparency lies over white. An image of more than 8 bits is scaled by its own range."""
    if picture.mode.startswith(("I", "F")):
        deep = np.nan_to_num(np.asarray(picture, float))
        deep -= min(0, deep.min())
        return Image.fromarray((255 * deep / (deep.max() or 1)).round().astype(np.uint8)).convert("RGB")
    if picture.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")).convert("RGB")
    return picture.convert("RGB")


def _fitted(picture: Image.Image, side: int) -> Pixels:
    return np.atleast_3d(np.asarray(ImageOps.fit(picture, (side, side), Image.Resampling.HAMMING)))


def _read_idx(file: Path, side: int) -> ImageSet:
    beside = file.with_name(_IDX_IMAGES.sub(r"labels\1idx1", file.name))
    return _from_array(file, _idx_array(file), _idx_array(beside) if beside.exists() else None, side)


def _idx_array(file: Path) -> Pixels:
    with (
        _reading(file, "an IDX file of bytes"),
        (gzip.open if file.suffix.lower() == ".gz" else open)(file, "rb") as opened,
    ):
        start = opened.read(4)
        if len(start) < 4 or start[:3] != b"\0\0\x08":
            raise ValueError
        shape = np.frombuffer(opened.read(4 * start[3]), ">u4").tolist()
        _refuse_too_many(file, math.prod(shape))
        return np.frombuffer(opened.read(math.prod(shape)), np.uint8).reshape(shape)


def _read_arrays(file: Path, side: int, warn: Say) -> ImageSet:
    """`images` and `labels`, or Keras's `x_train` and `y_train`, and so on."""
    with _reading(file, "NumPy arrays of numbers"):
        if not zipfile.is_zipfile(file):
            _refuse_too_many(file, file.stat().st_size)
            # Mapped, so that the start of a huge array is refused before room is made for all of it.
            return _from_array(file, np.load(file, "r"), None, side)
        with zipfile.ZipFile(file) as archive:
            _refuse_too_many(file, sum(member.file_size for member in archive.infolist()))
        with np.load(file) as stored:
            keys = {name.lower(): name for name in stored}
            wanted = [
                key
                for key in keys
                if _IMAGE_KEY.search(key) and not re.search("name|path|id|label", key.replace("valid", ""))
            ]
            wanted = wanted or list(keys)[: len(keys) == 1]
            partners = {
                key: next(filter(keys.__contains__, (_IMAGE_KEY.sub(word, key) for word in (*_LABELS, "arr_1"))), None)
                for key in wanted
            }
            partners = {key: None if each == key else each for key, each in partners.items()}
            sets = [
                _from_array(file, stored[keys[key]], stored[keys[each]] if each else None, side)
                for key, each in partners.items()
            ]
    if len({each.pixels.shape[3] for each in sets}) != 1:
        raise InputError(
            f"{file.name}: expected an array called `images`, or several that are all grey or all in colour. "
            f"It has {listing(list(keys))}."
        )
    if others := [keys[key] for key in keys if key not in (*partners, *partners.values())]:
        warn(f"{file.name}: only images and their labels were read, and not {listing(others)}.")
    return _joined(sets)


def _read_table(file: Path, side: int, form: TableFormat | None, restricted: bool) -> ImageSet:
    """A row for each image, and a numbered column for each pixel."""
    table = read_table(file, form, _LABELS)
    if all(_NUMBER.fullmatch(name) for name in table.columns) and len(set(table.columns)) < len(table.columns):
        return _read_bare_numbers(file, side)
    numbered = {name: found for name in table.columns if (found := _PIXEL_COLUMN.fullmatch(name))}
    if len(numbered) < max(16, len(table.columns) - 5):
        raise InputError(
            f"{file.name}: expected a header with a numbered column for each pixel, such as pixel1, pixel2 and so on, "
            "and perhaps `label`."
        )
    columns = sorted(numbered, key=lambda name: [int(number or 0) for number in numbered[name].groups()])
    label = [name for name in table.columns if fold_name(name) in _LABELS][:1]
    rows = table.select(labels=label, numbers=columns, restricted=restricted)
    if blank := rows.filter(pl.any_horizontal(pl.col(columns + label).is_null()))[ROW].to_list():
        raise InputError(
            f"{file.name}, {rows_phrase(blank)}: expected a value in every column. Fill it in, or delete the row."
        )
    return _from_array(file, rows.select(columns).to_numpy(), rows[label[0]].to_numpy() if label else None, side)


def _read_bare_numbers(file: Path, side: int) -> ImageSet:
    """MNIST's best-known CSV has no header, and the label first."""
    with _reading(file, "numbers between commas, as a table without a header must be"):
        rows = np.loadtxt(file, np.float32, delimiter=",", encoding="utf-8-sig", ndmin=2)
    if math.isqrt(rows.shape[1]) ** 2 == rows.shape[1]:
        return _from_array(file, rows, None, side)
    if np.ptp(rows[:, -1]) and not np.ptp(rows[:, 0]):  # a corner pixel comes first, so the label comes last
        rows = np.roll(rows, 1, axis=1)
    return _from_array(file, rows[:, 1:], rows[:, 0].astype(int), side)


def _from_array(file: Path, array: NDArray[Any], labels: NDArray[Any] | None, side: int) -> ImageSet:
    if array.ndim == 2 and math.isqrt(array.shape[1]) ** 2 == array.shape[1]:
        array = array.reshape(len(array), math.isqrt(array.shape[1]), math.isqrt(array.shape[1]))
    elif array.ndim == 4 and array.shape[1] in (1, 3) and array.shape[3] not in (1, 3):
        array = np.moveaxis(array, 1, 3)
    if array.ndim == 4 and array.shape[3] == 1:
        array = array[..., 0]
    if not (array.size and (array.ndim == 3 or array.shape[3:] == (3,))):
        raise InputError(
            f"{file.name}: expected images × height × width, perhaps with three colours, or a square grey image in "
            f"each row. Found {' × '.join(map(str, array.shape))}."
        )
    _refuse_too_many(file, len(array) * side**2 * math.prod(array.shape[3:]))
    pixels = np.stack([_fitted(Image.fromarray(each), side) for each in _as_bytes(file, array)])
    if labels is not None and labels.shape[:1] != pixels.shape[:1]:
        raise InputError(f"{file.name}: {len(pixels):,} images, but {labels.size:,} labels. Give one for each.")
    if labels is not None and labels.ndim == 2:
        labels = labels.argmax(1) if labels.shape[1] > 1 else labels[:, 0]
    return ImageSet(pixels, None if labels is None else [str(label) for label in labels.tolist()])


def _as_bytes(file: Path, array: NDArray[Any]) -> Pixels:
    low, high = (float(end) for end in (array.min(), array.max())) if array.dtype.kind in "buif" else (np.nan, np.nan)
    for start, end in ((0, 1), (-1, 1), (0, 255)):
        slack = _OVERSHOOT * (end - start) * (array.dtype.kind == "f")
        if start - slack <= low and high <= end + slack:
            if array.dtype == np.uint8 and end == 255:
                return array
            return ((array.astype(np.float32) - start) * (255 / (end - start))).round().clip(0, 255).astype(np.uint8)
    raise InputError(f"{file.name}: expected pixels from 0 to 255, 0 to 1 or −1 to 1, with none missing. Rescale them.")


def _refuse_too_many(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{path.name}: over {MOST_BYTES / 1e9:g} GB of pixels. Give fewer images, or a smaller size.")


@contextmanager
def _reading(file: Path, expected: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{file.name}: damaged, or not {expected}. Save or download it again.") from None
