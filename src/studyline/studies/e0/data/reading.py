"""From the `demonstrations` section to stored episodes."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from studyline.errors import InputError
from studyline.evidence.splits import drawn_parts
from studyline.progress import counter
from studyline.sources.lerobot import Episode, LeRobot
from studyline.studies.e0.data.episodes import ACTION, PARTS, Episodes, store
from studyline.studies.e0.data.pusht import PushT, mirrored
from studyline.studies.e0.data.recording import record
from studyline.studies.e0.settings import Demonstrations, Files, Seen, Split

_USUAL_STATE = ("observation.state", "observation.environment_state")
MOST_STEPS, MOST_IMAGE_BYTES = 20_000_000, 200_000_000_000


def described(source: Demonstrations) -> str:
    return "demonstrations" if isinstance(source, Files) else "simulated demonstrations"


def open_data_set(path: Path) -> LeRobot | PushT:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    return LeRobot(path) if path.is_dir() else PushT(path)


def features(data_set: LeRobot | PushT, seen: Seen) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The vectors of the state, and the cameras."""
    if isinstance(data_set, PushT):
        state, cameras = ["agent_pos" if seen.cameras else "state"], []
    else:
        state, cameras = [name for name in _USUAL_STATE if name in data_set.vectors], data_set.cameras
    return tuple(state) if seen.state is None else seen.state, tuple(cameras) if seen.cameras is None else seen.cameras


def store_demonstrations(folder: Path, source: Demonstrations, split: Split) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(source, Files):
            data_set, mirror = open_data_set(source.path), source.mirror
        else:
            record(Path(scratch), source.world, source.simulated)
            data_set, mirror = LeRobot(Path(scratch)), False
        store(folder, _with_parts(data_set, source, split, mirror), source.side)
    parts = Episodes.load(folder).table.filter(copy=False)["part"]
    if empty := [part for part in PARTS if part not in parts]:
        raise InputError(f"Of {len(parts):,} episodes, none falls in the {empty[0]} part. Add more, or change `split`.")


def _with_parts(
    data_set: LeRobot | PushT, seen: Seen, split: Split, mirror: bool
) -> Iterator[tuple[Episode, str, bool]]:
    state, cameras = features(data_set, seen)
    if not state and not cameras:
        raise InputError("demonstrations: the policy would see nothing. Name its `state` or its `cameras`.")
    if ACTION in state:
        raise InputError("demonstrations.state: `action` is what the policy must find. Remove it.")
    if mirror and not isinstance(data_set, PushT):
        raise InputError("demonstrations.mirror: only the PushT file has a known symmetry. Remove it.")
    if data_set.frames > MOST_STEPS or data_set.frames * len(cameras) * 3 * seen.side**2 > MOST_IMAGE_BYTES:
        raise InputError(
            f"demonstrations: more than {MOST_STEPS:,} steps, or {MOST_IMAGE_BYTES // 10**9} GB of images. "
            "Lower `side`, or use fewer cameras or episodes."
        )
    for episode in counter(
        "reading", "episode", data_set.episodes([*state, ACTION], cameras, seen.side), total=data_set.count
    ):
        (part,) = drawn_parts([episode.name], split.validation, split.test)
        yield episode, part, False
        if mirror and part == "training":
            yield mirrored(episode), part, True
