"""ELPAC beside pySuStaIn, on four sets from pySuStaIn's own simulator.

If PYSUSTAIN_PYTHON names an interpreter that has pySuStaIn, both are timed in this run, on one thread each. Otherwise
the peer is scored from its recorded predictions, without timings.
"""

import json
import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score

from studyline.studies import elpac

Figures = dict[str, Any]

SETS = {"k2_complete": 2, "k2_missing": 2, "k3_complete": 3, "k3_missing": 3}
BLOCKS = {"first": ("b0", "b1", "b2"), "second": ("b3", "b4"), "third": ("b5", "b6"), "fourth": ("b7", "b8", "b9")}
DESIGN = elpac.Design.model_validate(
    {"id": "id", "modalities": {block: dict.fromkeys(markers, "up") for block, markers in BLOCKS.items()}}
)
DISTINCT_STAGES = (6, 25)
"""Of 30. Subtypes coincide at both ends."""
PEER_SETTINGS: Figures = {
    "starts": 1,
    "draws": 1000,
    "tuned": False,
    "prediction_draws": 1000,
    "thresholds": [1, 2, 3],
    "maximum": 5,
    "seed": 0,
}
RECORDED_SETTINGS: Figures = {"starts": 1, "draws": 2000, "tuned": False, "seed": 0}
PEER_NOTE = (
    "pySuStaIn's authors advise 25 starts and 100,000 draws, after 30,000 that tune the sampler. These settings favour "
    "it on speed, and may cost it accuracy. It is given the simulator's true thresholds, maximum and noise."
)


def compare(folder: Path) -> Figures:
    """Fit each set's 500 training rows, and score its 1,000 test rows."""
    torch.set_num_threads(1)
    interpreter = os.environ.get("PYSUSTAIN_PYTHON")
    _import_what_fitting_needs(folder)
    settings = PEER_SETTINGS if interpreter else RECORDED_SETTINGS
    figures: Figures = {"pysustain_settings": settings | {"timed": bool(interpreter), "note": PEER_NOTE}}
    for name, subtypes in SETS.items():
        table = pl.read_csv(folder / f"{name}.csv").join(pl.read_csv(folder / f"k{subtypes}_truth.csv"), on="id")
        train, test = (table.filter(split=split).sort("id") for split in ("train", "test"))
        ours = _elpac(train, test, subtypes)
        figures[name] = {"elpac": ours}
        if interpreter:
            peer = _pysustain(interpreter, train, test, settings | {"subtypes": subtypes})
            speedups = {f"{job}_speedup": peer[f"{job}_seconds"] / ours[f"{job}_seconds"] for job in ("fit", "predict")}
            figures[name] |= {"pysustain": peer, **speedups}
        elif (recorded := folder / f"{name}_pysustain_test_predictions.csv").exists():
            predicted = pl.read_csv(recorded).sort("id")
            figures[name]["pysustain"] = _scores(test, predicted["ml_subtype"], predicted["mean_stage"])
    return figures


def _import_what_fitting_needs(folder: Path) -> None:
    """By one brief fit. The peer's imports are not timed either."""
    with warnings.catch_warnings(action="ignore"):
        brief = elpac.TrainingSettings(restarts=1, steps=25, encoder_steps=25)
        elpac.fit(pl.read_csv(folder / "k2_complete.csv").filter(split="train"), DESIGN, training=brief)


def _elpac(train: pl.DataFrame, test: pl.DataFrame, subtypes: int) -> Figures:
    """`predict_seconds` is for stage and subtype, which is what the peer predicts."""
    started = time.perf_counter()
    model = elpac.fit(train, DESIGN, elpac.ModelSettings(subtypes=subtypes))
    fitted = time.perf_counter()
    predicted = model.stage(test)
    staged = time.perf_counter()
    model.predict(test)
    return _scores(test, predicted["subtype"], predicted["stage"]) | {
        "fit_seconds": fitted - started,
        "predict_seconds": staged - fitted,
        "predict_with_features_seconds": time.perf_counter() - staged,
    }


def _pysustain(interpreter: str, train: pl.DataFrame, test: pl.DataFrame, settings: Figures) -> Figures:
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "settings.json").write_text(json.dumps(settings), encoding="utf-8")
        for name, rows in (("train", train), ("test", test)):
            np.save(Path(folder, f"{name}.npy"), rows.select(*DESIGN.features).to_numpy(order="c"))
        subprocess.run(
            [interpreter, Path(__file__).with_name("pysustain_driver.py"), folder],
            env=os.environ | one_thread | {"MPLBACKEND": "agg", "TQDM_DISABLE": "1"},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        result: Figures = json.loads(Path(folder, "result.json").read_bytes())
    return _scores(test, pl.Series(result.pop("ml_subtype")), pl.Series(result.pop("mean_stage"))) | result


def _scores(test: pl.DataFrame, subtype: pl.Series, stage: pl.Series) -> Figures:
    distinct = test["stage"].is_between(*DISTINCT_STAGES)
    return {
        "subtype_ari": adjusted_rand_score(test["subtype"].filter(distinct), subtype.filter(distinct)),
        "stage_spearman": spearmanr(test["stage"], stage).statistic,
    }
