"""What a linear probe can tell of a simulated shot's hidden level of transport, which nothing was trained on."""

import numpy as np
import polars as pl
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from studyline.sources.shots import Values
from studyline.studies.tokamak.data.discharges import Discharges
from studyline.studies.tokamak.data.machine import regimes
from studyline.studies.tokamak.method.controller import Controller
from studyline.studies.tokamak.settings import Simulated

_PROBED = {"context": "context", "signals": "frames"}


def probe(controller: Controller, discharges: Discharges, source: Simulated) -> pl.DataFrame:
    """For each test shot, the log of its `level`, and the estimates at its last step from `context` and `signals`."""
    (seen, levels), (unseen, truth) = (_watched(controller, discharges, source, part) for part in ("training", "test"))
    estimates = {}
    for name, key in _PROBED.items():
        later = seen[key][source.steps // 2 :]
        line = make_pipeline(StandardScaler(), Ridge()).fit(np.vstack(list(later)), np.tile(levels, len(later)))
        estimates[name] = line.predict(unseen[key][-1])
    return pl.DataFrame({"shot": discharges.shots("test")["name"], "level": truth} | estimates)


def _watched(
    controller: Controller, discharges: Discharges, source: Simulated, part: str
) -> tuple[dict[str, Values], Values]:
    shots, memory, memories = discharges.shots(part), None, []
    first = shots["first"].to_numpy()
    for step in range(source.steps):
        _, memory = controller.step(
            memory, discharges.realtime[first + step], discharges.actuators[first + max(0, step - 1)]
        )
        memories.append(memory)
    levels = np.log(regimes(source, shots["name"].cast(int).to_list())[0])
    return {key: np.array([each[key] for each in memories]) for key in _PROBED.values()}, levels
