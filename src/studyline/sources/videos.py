"""Video files, through FFmpeg: read upright at one size and rate, and written for any player."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from studyline.errors import InputError
from studyline.hashing import files_under
from studyline.sources.video_lengths import declared_bytes

Frames = NDArray[np.uint8]
"""Frames × height × width × red, green and blue."""
SUFFIXES = (".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".webm", ".wmv", ".y4m")
_ENCODERS = {
    ".mp4": ("libx264", "yuv420p", {"crf": "12"}),
    ".webm": ("libvpx-vp9", "yuv420p", {"crf": "12", "b": "0"}),
    ".mkv": ("ffv1", "bgr0", {}),  # lossless
}
_EARLY = 1e-3  # seconds; Matroska rounds its times to this


def find_videos(path: Path) -> dict[str, Path]:
    """A file, or those anywhere under a folder, by their names there."""
    if path.is_file():
        return {path.name: path}
    if not path.is_dir():
        raise InputError(f"{path}: there is no such file or folder.")
    if found := {name: file for name, file in files_under(path).items() if file.suffix.lower() in SUFFIXES}:
        return found
    raise InputError(f"{path}: no videos. Expected files that end in {', '.join(SUFFIXES)}.")


def read_video(file: Path, width: int, height: int, rate: float) -> Iterator[Frames]:
    """The frame that is on show every 1 / `rate` seconds, cut to the middle and scaled."""
    given = 0
    for frame, shown_until, pixel_aspect in _decoded(file):
        picture = None
        while given / rate < shown_until - _EARLY:
            picture = _fitted(frame, pixel_aspect, width, height) if picture is None else picture
            given += 1
            yield picture


def open_video(file: Path) -> av.container.InputContainer:
    """A playlist under a video's name must not lead to the network."""
    return av.open(str(file.absolute()), options={"protocol_whitelist": "file"})


def _decoded(file: Path) -> Iterator[tuple[av.VideoFrame, float, float]]:
    try:
        with open_video(file) as container:
            if not container.streams.video:
                raise InputError(f"{file.name}: it holds no pictures. Remove it.")
            if file.stat().st_size < declared_bytes(file):
                raise InputError(f"{file.name}: cut off: it is shorter than its header says. Copy or export it again.")
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            step, aspect = 1 / float(stream.guessed_rate or 25), float(stream.sample_aspect_ratio or 1)
            earlier, time = None, 0.0
            stamp: float | None = None
            for frame in container.decode(stream):
                # AVI has no times of showing, and those that FFmpeg guesses are out of order.
                last, stamp = stamp, frame.time
                if container.format.name == "avi":
                    stamp = None if frame.dts is None else float(frame.dts * (stream.time_base or step))
                if earlier is not None:  # joined recordings start their clocks again
                    time += step if stamp is None or last is None or stamp <= last else stamp - last
                    yield earlier, time, aspect
                earlier = frame
            if earlier is not None:
                yield earlier, time + step, aspect
    except av.FFmpegError as error:
        raise InputError(f"{file.name}: not a video that can be read ({error.strerror}). Export it again.") from None


def _fitted(frame: av.VideoFrame, pixel_aspect: float, width: int, height: int) -> Frames:
    """FFmpeg does most of the shrinking, since converting a large frame's colours takes longer."""
    wide = frame.width * pixel_aspect
    scale = min(1, 2 * max(width, height) / min(wide, frame.height))
    shrunk = frame.reformat(round(wide * scale), round(frame.height * scale), "rgb24", interpolation="AREA")
    picture = Image.fromarray(shrunk.to_ndarray())
    return np.asarray(ImageOps.fit(picture.rotate(frame.rotation, expand=True), (width, height)))


def write_video(file: Path, frames: Frames, rate: float) -> None:
    """As .mp4, .webm, .gif or, without loss, .mkv."""
    if file.suffix.lower() == ".gif":
        first, *rest = map(Image.fromarray, frames)
        first.save(file, "GIF", save_all=True, append_images=rest, duration=1000 / rate, loop=0)
        return
    codec, pixels, options = _ENCODERS[file.suffix.lower()]
    with av.open(str(file.absolute()), "w", options={"fflags": "+bitexact"}) as container:
        stream = container.add_stream(codec, Fraction(rate).limit_denominator(1001), options=options)
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width, stream.pix_fmt, stream.thread_count = *frames.shape[1:3], pixels, 1
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
