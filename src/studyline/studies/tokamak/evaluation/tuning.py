"""PI's gains are searched for in closed loop, on the validation shots. No learned controller has that advantage."""

import numpy as np

from studyline.progress import counter
from studyline.studies.tokamak.evaluation.closed_loop import Place, Trials, run
from studyline.studies.tokamak.method.pi import HIGHEST, LOWEST, PI, Gains, Identified

_AT_RANDOM, _STRIDE = 0.4, 0.15


def tuned_pi(trials: Trials, place: Place, tries: int) -> PI:
    """At random on a logarithmic scale, and then ever nearer to the best so far."""
    plant, rng = Identified.of(trials.logs.discharges, trials.logs.scales, trials.task), np.random.default_rng(0)

    def controller(point: np.ndarray) -> PI:
        return PI(plant, Gains(*(np.array(LOWEST) ** (1 - point) * np.array(HIGHEST) ** point).tolist()))

    best, least = np.full(len(LOWEST), 0.5), np.inf
    for number in counter("tuning PI", "try", range(tries)):
        near = best + _STRIDE * (1.2 - number / tries) * rng.standard_normal(len(best))
        point = rng.random(len(best)) if number < _AT_RANDOM * tries else near.clip(0, 1)
        if (error := run(controller(point), trials, place).errors.mean()) < least:
            best, least = point, error
    return controller(best)
