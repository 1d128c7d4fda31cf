"""Measure ELPAC and the commands, and write benchmarks/results/elpac.json. It needs STUDYLINE_OPEN_DATA."""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score

from studyline.evidence.results import Results
from studyline.sources.table import Table
from studyline.studies import elpac
from studyline.studies.elpac import structure
from studyline.studies.elpac.cohort import type_cohort
from studyline.studies.elpac.settings import SimulatedSource
from studyline.studies.elpac.simulate import DESIGN, Simulation, simulate

HERE = Path(__file__).resolve().parent
SUSTAIN_BLOCKS = {"first": (0, 1, 2), "second": (3, 4), "third": (5, 6), "fourth": (7, 8, 9)}
SIMULATION_SEEDS = range(1, 6)
Figures = dict[str, Any]


def sustain(folder: Path, name: str) -> Figures:
    """Fit the 500 training rows and score the 1,000 test rows, beside pySuStaIn's recorded predictions."""
    table = pl.read_csv(folder / f"{name}.csv").join(pl.read_csv(folder / f"{name[:2]}_truth.csv"), on="id")
    modalities = {block: {f"b{marker}": "up" for marker in markers} for block, markers in SUSTAIN_BLOCKS.items()}
    design = elpac.Design.model_validate({"id": "id", "modalities": modalities})
    started = time.perf_counter()
    model = elpac.fit(table.filter(split="train"), design, elpac.ModelSettings(subtypes=int(name[1])))
    fitted = time.perf_counter()
    test = table.filter(split="test").sort("id")
    predicted = model.predict(test)
    seconds = {"fit_seconds": fitted - started, "predict_seconds": time.perf_counter() - fitted}

    def scores(subtype: pl.Series, stage: pl.Series) -> Figures:
        distinct = test["stage"].is_between(6, 25)
        return {
            "subtype_ari": adjusted_rand_score(test["subtype"].filter(distinct), subtype.filter(distinct)),
            "stage_spearman": spearmanr(test["stage"], stage).statistic,
        }

    figures = {"elpac": scores(predicted["subtype"], predicted["stage"]) | seconds}
    if (recorded := folder / f"{name}_pysustain_test_predictions.csv").exists():
        peer = pl.read_csv(recorded).sort("id")
        figures["pysustain"] = scores(peer["ml_subtype"], peer["mean_stage"])
    return figures


def simulated(seed: int) -> Figures:
    """Fit 1,000 simulated people with two subtypes and three axes, and test on 99,000 others."""
    training, test = (simulate(SimulatedSource(seed=seed, people=people)) for people in (1000, 100_000))
    unseen = test.table["participant"] > "SIM001000"
    test = Simulation(test.table.filter(unseen), test.truth.filter(unseen), test.loadings)
    model = elpac.fit(training.table, DESIGN, elpac.ModelSettings(subtypes=2, axes=3))

    covered = []
    for members in DESIGN.modalities.values():
        actual = test.table.head(2000)
        predicted = model.predict(actual.with_columns(pl.lit(None, pl.Float64).alias(name) for name in members))
        covered += [actual[name].is_between(predicted[f"{name}_low"], predicted[f"{name}_high"]) for name in members]
    return {
        "loading_cosine": structure.loading_cosine(model, training.loadings),
        "hidden_modality_coverage": pl.concat([each.alias("covered") for each in covered]).mean(),
        **_stage_figures(model, test),
    }


def _stage_figures(model: elpac.Elpac, test: Simulation) -> Figures:
    """A band is checked against the mean of the test people of that true subtype, near that true stage."""
    x = model.standardise(type_cohort(Table.from_frame(test.table), DESIGN))
    staged, stage = model.staging(model.posterior(x)), test.truth["stage"].to_numpy()
    overlap = np.histogram2d(staged["subtype"], test.truth["subtype"], model.subtypes)[0]
    inside = []
    for ours, true in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
        for (at,), band in structure.trajectories(model).filter(subtype=ours + 1).group_by("stage"):
            if 0.04 < at < 0.96:
                near = (test.truth["subtype"] == true + 1).to_numpy() & (np.abs(stage - at) < 0.025)
                inside.append(pl.Series(x[near].nanmean(0).numpy()).is_between(band["low"], band["high"]).mean())
    return {
        "stage_spearman": spearmanr(staged["stage"], stage).statistic,
        "stage_interval_coverage": pl.Series(stage).is_between(staged["stage_low"], staged["stage_high"]).mean(),
        "trajectory_band_coverage": pl.Series(inside).mean(),
    }


def command(workspace: Path, *arguments: str) -> Figures:
    started = time.perf_counter()
    line = [str(Path(sys.executable).with_name("studyline")), *arguments]
    # A child's peak memory starts from its parent's, so a small process stands between.
    measured = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    measured += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    done = subprocess.run([sys.executable, "-S", "-c", measured, *line], cwd=workspace, check=True, capture_output=True)
    return {"seconds": time.perf_counter() - started, "peak_gb": int(done.stdout.split()[-1]) / 2**20}


def pipelines(workspace: Path) -> Figures:
    command(workspace, "init", ".")
    figures: Figures = {}
    for name, pipeline in (("elpac", "elpac"), ("elpac_full", str(HERE / "elpac_full.yaml"))):
        cost = command(workspace, "run", pipeline)
        figures[name] = cost | Results.load(workspace / "data" / name / "evaluation").model_dump()
    timed = {"help": ["--help"], "status": ["status"], "run_reusing_everything": ["run", "elpac"]}
    figures["median_seconds_of_five"] = {
        name: statistics.median(command(workspace, *arguments)["seconds"] for _ in range(5))
        for name, arguments in timed.items()
    }
    return figures


def main() -> None:
    if "STUDYLINE_OPEN_DATA" not in os.environ:
        sys.exit("Set STUDYLINE_OPEN_DATA to the folder that holds aging/. See docs/elpac.md.")
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", ".*no feature is measured")  # hiding a modality leaves some rows empty
    folder = Path(os.environ["STUDYLINE_OPEN_DATA"], "aging", "sustain_sim")
    figures: Figures = {
        "commit": subprocess.check_output(["git", "describe", "--always", "--dirty"], cwd=HERE, text=True).strip(),
        "machine": f"{os.cpu_count()} {platform.machine()} cores, no GPU used, Python {platform.python_version()}",
    }
    with tempfile.TemporaryDirectory() as workspace:
        figures |= pipelines(Path(workspace))
    figures["sustain_sim"] = {
        name: sustain(folder, name) for name in ("k2_complete", "k2_missing", "k3_complete", "k3_missing")
    }
    figures["simulated"] = {f"seed {seed}": simulated(seed) for seed in SIMULATION_SEEDS}
    rounded = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 4))
    (HERE / "results").mkdir(exist_ok=True)
    (HERE / "results" / "elpac.json").write_text(json.dumps(rounded, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
