"""The length that a video's container declares. FFmpeg reads a cut-off file as a shorter video, without a word."""

from pathlib import Path
from typing import BinaryIO

_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_MOVIE_BOXES = (b"mdat", b"moov", b"moof")
_UNKNOWN = 0


def declared_bytes(file: Path) -> int:
    """The least that the file must hold. It is 0 for other containers, and for a stream that was never closed."""
    with file.open("rb") as stream:
        start = stream.read(12)
        if start.startswith(b"RIFF"):
            size = int.from_bytes(start[4:8], "little")
            return _UNKNOWN if size == 2**32 - 1 else 8 + size
        if start.startswith(_MATROSKA):
            stream.seek(len(_MATROSKA))
            stream.seek(_element_end(stream))
            return _element_end(stream) if stream.read(4) == _SEGMENT else _UNKNOWN
        return _movie_end(stream) if start[4:8] == b"ftyp" else _UNKNOWN


def _element_end(stream: BinaryIO) -> int:
    """In Matroska, a size's leading zeros count its further bytes, and all ones mean that it is unknown."""
    first = stream.read(1)
    more = 8 - int.from_bytes(first).bit_length()
    ones: int = 2 ** (7 * (more + 1)) - 1
    size = int.from_bytes(first + stream.read(more)) & ones
    return _UNKNOWN if size == ones or more > 7 else stream.tell() + size


def _movie_end(stream: BinaryIO) -> int:
    """Of the last box that holds a part of an MP4 or MOV film. Cameras may append anything after it."""
    place, end, length = 0, _UNKNOWN, stream.seek(0, 2)
    while place + 8 <= length:
        stream.seek(place)
        box = stream.read(16)
        size = int.from_bytes(box[:4])
        if (size := int.from_bytes(box[8:]) if size == 1 else size) < 8:
            break
        place += size
        end = place if box[4:8] in _MOVIE_BOXES else end
    return end
