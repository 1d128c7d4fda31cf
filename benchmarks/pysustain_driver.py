"""Fit and time pySuStaIn, in an interpreter that has it. `elpac_peer.py` runs this, and Studyline need not be there.

The argument is a folder with `settings.json`, `train.npy` and `test.npy`, in which `result.json` is written.
"""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pySuStaIn import ZscoreSustain, ZscoreSustainMissingData  # type: ignore[import-not-found]


def first_proposal_widths(*_: Any) -> tuple[float, float]:
    """In place of the sampler's tuning, whose 30,000 draws for each number of subtypes no argument can shorten."""
    return 1, 0.01


def main(folder: Path) -> None:
    settings = json.loads((folder / "settings.json").read_text(encoding="utf-8"))
    train, test = np.load(folder / "train.npy"), np.load(folder / "test.npy")
    markers = train.shape[1]
    method = ZscoreSustainMissingData if np.isnan(train).any() else ZscoreSustain

    started = time.perf_counter()
    model = method(
        train,
        Z_vals=np.tile(settings["thresholds"], (markers, 1)),
        Z_max=np.full(markers, settings["maximum"]),
        biomarker_labels=[f"b{marker}" for marker in range(markers)],
        N_startpoints=settings["starts"],
        N_S_max=settings["subtypes"],
        N_iterations_MCMC=settings["draws"],
        output_folder=str(folder),
        dataset_name="peer",
        use_parallel_startpoints=False,
        seed=settings["seed"],
    )
    if not settings["tuned"]:
        model._optimise_mcmc_settings = first_proposal_widths
    sequences, shares, *_ = model.run_sustain_algorithm()
    fitted = time.perf_counter()
    subtype, *_, stages, _ = model.subtype_and_stage_individuals_newData(
        test, sequences, shares, settings["prediction_draws"]
    )
    result = {
        "fit_seconds": fitted - started,
        "predict_seconds": time.perf_counter() - fitted,
        "version": version("pySuStaIn"),
        "ml_subtype": subtype[:, 0].astype(int).tolist(),
        "mean_stage": (stages @ np.arange(stages.shape[1])).tolist(),
    }
    (folder / "result.json").write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
