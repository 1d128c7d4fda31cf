"""A policy's actions along recorded episodes."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from studyline.errors import InputError
from studyline.learning.fit import repeatable
from studyline.progress import counter
from studyline.settings import Compute
from studyline.studies.e0.data.reading import open_data_set
from studyline.studies.e0.method.network import ChunkNetwork
from studyline.studies.e0.method.policy import INSTRUCTION, Policy, load_sampling


def replay(model: Path, data: Any, compute: Compute) -> pl.DataFrame:
    """`episode`, `step`, and `action_0` and so on."""
    if not isinstance(data, Path | str):
        raise InputError(
            "Expected the path of a LeRobot data set or of PushT's file. For one observation, use `Policy`."
        )
    data_set, tables = open_data_set(Path(data)), []
    with repeatable(0, compute.per_core):
        network = ChunkNetwork.load(model, compute.device)
        policy, layout = Policy(network, load_sampling(model)), network.layout
        episodes = data_set.episodes(list(layout.state), layout.cameras, layout.side)
        for episode in counter("acting", "episode", episodes, total=len(data_set.lengths(layout.cameras))):
            policy.reset()
            features: dict[str, Any] = episode.vectors | episode.images | {INSTRUCTION: episode.instructions}
            steps = range(len(episode.instructions))
            actions = np.array([policy.act({name: each[step] for name, each in features.items()}) for step in steps])
            named = {f"action_{number}": each for number, each in enumerate(actions.T)}
            tables.append(pl.DataFrame({"episode": int(episode.name), "step": steps} | named))
    if not tables:
        raise InputError(f"{data}: it holds no episodes.")
    return pl.concat(tables)
