"""A scripted expert's episodes, written in version 3 of LeRobot's layout."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from studyline.progress import counter
from studyline.sources.videos import write_video
from studyline.studies.e0.data.environments import make
from studyline.studies.e0.settings import Environment

_STATE, _CAMERA, _RATE = "observation.state", "observation.images.top", 10
_FIRST = "chunk-000/file-000"
_PATTERN = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_SHAKE = 0.15  # added to what is carried out, so that the episodes show how to recover
_EPISODES_IN_A_VIDEO = 100


def record(folder: Path, world_name: str, count: int) -> None:
    environment = Environment.model_validate(world_name)
    worlds = [make(environment, task) for task in environment.tasks]
    steps: list[dict[str, Any]] = []
    places: list[dict[str, Any]] = []
    frames: list[np.ndarray] = []
    for number in counter("recording", "episode", range(count)):
        task, video = number % len(worlds), number // _EPISODES_IN_A_VIDEO
        seen, actions = _demonstrate(worlds[task], number)
        steps += [
            {_STATE: each[_STATE].tolist(), "action": action, "timestamp": step / _RATE, "frame_index": step}
            | {"episode_index": number, "task_index": task}
            for step, (each, action) in enumerate(zip(seen, actions, strict=True))
        ]
        place = {"chunk_index": 0, "file_index": video, "from_timestamp": len(frames) / _RATE}
        places.append(
            {"episode_index": number, "length": len(seen), "data/chunk_index": 0, "data/file_index": 0}
            | {f"videos/{_CAMERA}/{key}": value for key, value in place.items() if _CAMERA in seen[0]}
        )
        frames += [each[_CAMERA] for each in seen if _CAMERA in each]
        if frames and (number + 1 == count or (number + 1) % _EPISODES_IN_A_VIDEO == 0):
            file = _new(folder / f"videos/{_CAMERA}/{_PATTERN.format(**place)}.mp4")
            write_video(file, np.stack(frames), _RATE)
            frames = []

    features = {name: {"dtype": "float32", "shape": [len(steps[0][name])]} for name in (_STATE, "action")}
    if _CAMERA in seen[0]:
        features[_CAMERA] = {"dtype": "video", "shape": seen[0][_CAMERA].shape}
    info = {"codebase_version": "v3.0", "fps": _RATE, "total_episodes": count, "total_frames": len(steps)}
    info |= {"data_path": f"data/{_PATTERN}.parquet", "video_path": f"videos/{{video_key}}/{_PATTERN}.mp4"}
    _new(folder / "meta/info.json").write_text(json.dumps(info | {"features": features}, indent=1), encoding="utf-8")
    pl.DataFrame(steps).with_row_index().write_parquet(_new(folder / f"data/{_FIRST}.parquet"))
    pl.DataFrame(places).write_parquet(_new(folder / f"meta/episodes/{_FIRST}.parquet"))
    tasks = pd.DataFrame({"task_index": range(len(worlds))}, [task.instruction for task in environment.tasks])
    tasks.to_parquet(folder / "meta/tasks.parquet")


def _demonstrate(world: Any, seed: int) -> tuple[list[dict[str, Any]], list[list[float]]]:
    rng, seen, actions = np.random.default_rng(seed), [], []
    (observation, _), ended, cut_off = world.reset(seed=seed), False, False
    while not (ended or cut_off):
        action = world.unwrapped.expert()
        seen.append(observation if isinstance(observation, dict) else {_STATE: observation})
        actions.append(action.tolist())
        observation, _, ended, cut_off, _ = world.step(np.clip(action + rng.normal(0, _SHAKE, action.shape), -1, 1))
    return seen, actions


def _new(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file
