"""Clips, cut into blocks of time, each of which is for training, validation or the test."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from studyline.errors import InputError, listing
from studyline.evidence.rules import Rule, Suite
from studyline.evidence.splits import PARTS, shuffled
from studyline.progress import counter
from studyline.sources.videos import Frames, find_videos, read_video
from studyline.stored import load_json, save_json
from studyline.studies.dasa.data.motion import moving
from studyline.studies.dasa.settings import Files, Format, Simulated, Split

MOST_BYTES = 20_000_000_000
_MANY_CLIPS = 20
_FRAMES, _BLOCKS, _SETTINGS = "frames.rgb", "blocks.parquet", "settings.json"


class Window(NamedTuple):
    unit: str
    frames: Frames


@dataclass(frozen=True)
class Clips:
    form: Format
    split: Split
    frames: Frames
    """All of them, mapped from the disk."""
    blocks: pl.DataFrame
    """`clip`, `unit`, `part`, `start`, `length`, and the share of tokens that are `moving`."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        form, split = load_json(folder / _SETTINGS, tuple[Format, Split])
        return cls(form, split, _mapped(folder, form), pl.read_parquet(folder / _BLOCKS, glob=False))

    def of(self, part: str) -> list[Frames]:
        places = self.blocks.filter(part=part).select("start", "length").rows()
        return [self.frames[start : start + length] for start, length in places]

    def windows(self, part: str, most: int = 16) -> list[Window]:
        """The start of every unit's first block, then of later blocks, and then their ends."""
        frames = self.split.window
        blocks = self.blocks.filter(pl.col("length") >= frames, part=part)
        blocks = blocks.sort(pl.int_range(pl.len()).over("unit"), maintain_order=True)
        ends = blocks.filter(pl.col("length") > frames).with_columns(start=pl.col("start") + pl.col("length") - frames)
        chosen = pl.concat([blocks, ends]).head(most).select("unit", "start")
        return [Window(unit, np.array(self.frames[start : start + frames])) for unit, start in chosen.rows()]


def store_clips(folder: Path, videos: Files | Simulated, form: Format, split: Split, restricted: bool) -> list[str]:
    """Decode, cut and split. Returns warnings."""
    shortest = 2 * split.given  # two chunks at least
    with TemporaryDirectory() as scratch:
        if isinstance(videos, Simulated):
            from studyline.studies.dasa.data.simulation import write_clips

            path = write_clips(Path(scratch), videos.simulated)
        else:
            path = videos.path
        lengths, left_out = _decode(find_videos(path), folder / _FRAMES, form, shortest, restricted)
    if not lengths:
        raise InputError(f"videos: none has {shortest} frames at {form.rate:g} a second. Raise format.rate.")
    blocks = pl.DataFrame(_blocks(lengths, _mapped(folder, form), form, split))
    blocks = _with_parts(blocks, split)
    if restricted:
        blocks = blocks.with_columns(pl.col("clip", "unit").rle_id().cast(pl.String))
    blocks.write_parquet(folder / _BLOCKS, use_pyarrow=True)
    save_json(folder / _SETTINGS, (form, split), tuple[Format, Split])
    return [f"Left out, as {reason}: {listing(names)}." for reason, names in left_out.items()]


def _decode(
    files: dict[str, Path], target: Path, form: Format, shortest: int, restricted: bool
) -> tuple[dict[str, int], dict[str, list[str]]]:
    lengths: dict[str, int] = {}
    left_out: dict[str, list[str]] = {}
    faults, seen = [], set()
    with target.open("wb") as stored:
        for number, (name, file) in enumerate(counter("reading", "clip", files.items()), 1):
            label, start, digest, length = f"video {number}" if restricted else name, stored.tell(), sha256(), 0
            try:
                for frame in read_video(file, form.width, form.height, form.rate):
                    digest.update(frame.tobytes())
                    stored.write(frame.tobytes())
                    length += 1
                    if stored.tell() > MOST_BYTES:
                        break
            except InputError as error:
                faults.append(str(error).replace(file.name, label, 1))
            if stored.tell() > MOST_BYTES:
                raise InputError(f"videos: over {MOST_BYTES / 1e9:g} GB of frames. Lower format.rate or their size.")
            if length < shortest or digest.digest() in seen:
                reason = f"shorter than {shortest} frames" if length < shortest else "copies of other clips"
                left_out.setdefault(reason, []).append(label)
                stored.truncate(stored.seek(start))
            else:
                seen.add(digest.digest())
                lengths[name] = length
    if faults:
        raise InputError(*faults)
    return lengths, left_out


def _mapped(folder: Path, form: Format) -> Frames:
    return np.memmap(folder / _FRAMES, np.uint8, "r").reshape(-1, form.height, form.width, 3)


def _blocks(lengths: dict[str, int], frames: Frames, form: Format, split: Split) -> Iterator[dict[str, object]]:
    by_clip, first = split.by == "clip" or (not split.by and len(lengths) >= _MANY_CLIPS), 0
    for clip, length in lengths.items():
        edges = np.linspace(first, first + length, max(1, length // split.block) + 1).round().astype(int).tolist()
        for number, (start, end) in enumerate(pairwise(edges), 1):
            share = float(moving(frames[start:end], form.token).mean())
            unit = clip if by_clip else f"{clip}, block {number}"
            yield {"clip": clip, "unit": unit, "start": start, "length": end - start, "moving": share}
        first += length


def _with_parts(blocks: pl.DataFrame, split: Split) -> pl.DataFrame:
    """Dealt, since units may be too few to leave the parts' sizes to chance. Short ones are trained on."""
    units = shuffled(blocks.filter(pl.col("length") >= split.window)["unit"].unique().sort().to_list(), 0)
    test, validation = (max(1, round(share * len(units))) for share in (split.test, split.validation))
    parts = dict.fromkeys(units[:test], "test") | dict.fromkeys(units[test : test + validation], "validation")
    return blocks.with_columns(part=pl.Series([parts.get(unit, "training") for unit in blocks["unit"]]))


def suite(clips: Clips) -> Suite:
    found = clips.blocks.group_by("part").agg(blocks=pl.len(), moving=pl.col("moving").mean())
    parts = pl.DataFrame({"part": PARTS}).join(found, "part", "left", maintain_order="left")
    more = "Add clips, raise format.rate, or lower split.block and split.generated."
    rules = [
        Rule("blocks", "frames in every part", more, low=1),
        Rule("moving", "something to move", "Add clips with motion, or lower format.rate.", low=0, above=True),
        Rule("moving", "most tokens to be still", "DASA will save little.", high=0.5, blocking=False),
    ]
    return Suite("videos", parts.with_columns(pl.col("blocks").fill_null(0)), rules).naming(pl.col("part"))


def described(videos: Files | Simulated) -> str:
    return "simulated" if isinstance(videos, Simulated) else "real clips"
