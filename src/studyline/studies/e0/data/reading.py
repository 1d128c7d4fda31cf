"""From the `demonstrations` section to stored episodes."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from studyline.errors import InputError
from studyline.evidence.splits import PARTS, drawn_parts, shuffled
from studyline.progress import Say, counter, silent
from studyline.sources.lerobot import Episode, LeRobot
from studyline.studies.e0.data.episodes import ACTION, store
from studyline.studies.e0.data.pusht import PushT, mirrored
from studyline.studies.e0.data.recording import record
from studyline.studies.e0.settings import Demonstrations, Features, Files, Split

_MANY = 100
MOST_STEPS, MOST_IMAGE_BYTES = 20_000_000, 200_000_000_000


def described(source: Demonstrations) -> str:
    return "demonstrations" if isinstance(source, Files) else "simulated demonstrations"


def open_data_set(path: Path) -> LeRobot | PushT:
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder.")
    return LeRobot(path) if path.is_dir() else PushT(path)


def features(data_set: LeRobot | PushT, seen: Features) -> dict[str, tuple[str, ...]]:
    """The names of the `state`, the `action` and the `cameras`."""
    if isinstance(data_set, PushT):
        usual = {"state": ["agent_pos" if seen.cameras else "state"], "action": [ACTION], "cameras": []}
    else:
        known = data_set.vectors
        state = [name for name in ("observation.state", "state") if name in known][:1]
        state += [name for name in ["observation.environment_state"] if name in known]
        action = "actions" if "actions" in known and ACTION not in known else ACTION
        usual = {"state": state, "action": [action], "cameras": data_set.cameras}
    return {role: tuple(names if (given := getattr(seen, role)) is None else given) for role, names in usual.items()}


def store_demonstrations(folder: Path, source: Demonstrations, split: Split, warn: Say = silent) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(source, Files):
            data_set, mirror = open_data_set(source.path), source.mirror
        else:
            record(Path(scratch), source.world, source.simulated)
            data_set, mirror = LeRobot(Path(scratch)), False
        store(folder, _with_parts(data_set, source, split, mirror, warn), source.side)


def parts_of(names: list[str], split: Split) -> dict[str, str]:
    """With many, each keeps its part as the data grows. Few are dealt out, since chance would leave a part empty."""
    if len(names) < len(PARTS):
        raise InputError(f"demonstrations: expected three episodes or more, and found {len(names)}.")
    drawn = dict(zip(names, drawn_parts(names, split.validation, split.test), strict=True))
    if len(names) >= _MANY and {*drawn.values()} == {*PARTS}:
        return drawn
    held_out = [part for part in PARTS[1:] for _ in range(max(1, int(getattr(split, part) * len(names))))]
    return dict(zip_longest(shuffled(names, 0), held_out, fillvalue="training"))


def _with_parts(
    data_set: LeRobot | PushT, seen: Features, split: Split, mirror: bool, warn: Say
) -> Iterator[tuple[Episode, str, bool]]:
    state, action, cameras = features(data_set, seen).values()
    if not action or not (state or cameras):
        raise InputError("demonstrations: expected an `action`, and a `state` or `cameras`. Name them.")
    if both := [name for name in state if name in (*action, ACTION)]:
        raise InputError(f"demonstrations.state: `{both[0]}` is what the policy must find. Remove it.")
    if mirror and not isinstance(data_set, PushT):
        raise InputError("demonstrations.mirror: only the PushT file has a known symmetry. Remove it.")
    lengths = data_set.lengths(cameras)
    if (steps := sum(lengths.values())) > MOST_STEPS or steps * len(cameras) * 3 * seen.side**2 > MOST_IMAGE_BYTES:
        raise InputError(
            f"demonstrations: more than {MOST_STEPS:,} steps, or {MOST_IMAGE_BYTES // 10**9} GB of images. "
            "Lower `side`, name fewer cameras, or download fewer episodes."
        )
    if unfilmed := len(data_set.lengths([])) - len(lengths):
        warn(f"{unfilmed:,} episodes were left out, since their videos are not there.")
    parts, episodes = parts_of(list(lengths), split), data_set.episodes([*state, *action], cameras, seen.side)
    for read in counter("reading", "episode", episodes, total=len(parts)):
        joined = {ACTION: np.hstack([read.vectors[name] for name in action])}
        episode = replace(read, vectors={name: read.vectors[name] for name in state} | joined)
        yield episode, parts[episode.name], False
        if mirror and parts[episode.name] == "training":
            yield mirrored(episode), "training", True
