"""Measure ELPAC and the commands, into benchmarks/results/elpac.json. It needs STUDYLINE_OPEN_DATA.

Name parts to measure only those, as in `python benchmarks/elpac.py scale selection`.
"""

import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import elpac_peer
import numpy as np
import polars as pl
import torch
from measuring import HERE, Figures, command, record
from scipy.optimize import linear_sum_assignment
from scipy.stats import spearmanr

from studyline.evidence.results import Results
from studyline.learning.workers import share
from studyline.settings import Compute
from studyline.sources.table import Table
from studyline.studies import elpac
from studyline.studies.elpac.data.cohort import type_cohort
from studyline.studies.elpac.data.simulation.downloads import simulate_downloads
from studyline.studies.elpac.data.simulation.table import Simulation, simulate
from studyline.studies.elpac.evaluation.scoring import loading_cosine
from studyline.studies.elpac.evaluation.stability import refit
from studyline.studies.elpac.method.training import Trainer
from studyline.studies.elpac.settings import SIMULATED_DESIGN as DESIGN
from studyline.studies.elpac.settings import SimulatedSource, StabilitySettings

SIMULATION_SEEDS = range(1, 6)
SELECTION_COHORTS = [SimulatedSource(seed=100 + n, subtypes=1 + n % 3, axes=2 * (n % 2)) for n in range(12)]
WIDE_VISITS, WIDE_COLUMNS = 200_000, 1000


def simulated(seed: int) -> Figures:
    """Fit 1,000 simulated people with two subtypes and three axes, and test on 99,000 others."""
    training, test = (simulate(SimulatedSource(seed=seed, people=people)) for people in (1000, 100_000))
    unseen = test.table["participant"] > "SIM001000"
    test = Simulation(test.table.filter(unseen), test.truth.filter(unseen), test.loadings)
    model = elpac.fit(training.table, DESIGN, elpac.ModelSettings(subtypes=2, axes=3))
    cohort = type_cohort(Table.from_frame(training.table), DESIGN)
    refits = refit(
        Trainer(DESIGN, compute=Compute(workers=1)), cohort, model, StabilitySettings().resamples, lambda _: None
    )

    warnings.filterwarnings("ignore", ".*no feature is measured")  # hiding a modality leaves some rows empty
    covered = []
    for members in DESIGN.modalities.values():
        actual = test.table.head(2000)
        predicted = model.predict(actual.with_columns(pl.lit(None, pl.Float64).alias(name) for name in members))
        covered += [actual[name].is_between(predicted[f"{name}_low"], predicted[f"{name}_high"]) for name in members]
    return {
        "loading_cosine": loading_cosine(model, training.loadings),
        "hidden_modality_coverage": pl.concat([each.alias("covered") for each in covered]).mean(),
        **_stage_figures(model, refits.trajectories, test),
    }


def _stage_figures(model: elpac.Elpac, bands: pl.DataFrame, test: Simulation) -> Figures:
    """A band is checked against the mean of the test people of that true subtype, near that true stage."""
    x = model.standardise(type_cohort(Table.from_frame(test.table), DESIGN))
    staged, stage = model.staging(model.posterior(x)), test.truth["stage"].to_numpy()
    overlap = np.histogram2d(staged["subtype"], test.truth["subtype"], model.subtypes)[0]
    inside = []
    for ours, true in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
        for (at,), band in bands.filter(subtype=ours + 1).group_by("stage"):
            if 0.04 < at < 0.96:
                near = (test.truth["subtype"] == true + 1).to_numpy() & (np.abs(stage - at) < 0.025)
                inside.append(pl.Series(x[near].nanmean(0).numpy()).is_between(band["low"], band["high"]).mean())
    return {
        "stage_spearman": spearmanr(staged["stage"], stage).statistic,
        "stage_interval_coverage": pl.Series(stage).is_between(staged["stage_low"], staged["stage_high"]).mean(),
        "trajectory_band_coverage": pl.Series(inside).mean(),
    }


def pipeline(workspace: Path, name: str) -> Figures:
    cost = command(workspace, "run", name)
    return cost | Results.load(workspace / "data" / Path(name).stem / "evaluation").model_dump()


def demo(workspace: Path) -> Figures:
    figures = pipeline(workspace, "elpac")
    timed = {"help": ["--help"], "status": ["status"], "run_reusing_everything": ["run", "elpac"]}
    figures["median_seconds_of_five"] = {
        name: statistics.median(command(workspace, *arguments)["seconds"] for _ in range(5))
        for name, arguments in timed.items()
    }
    return figures


def selected(source: SimulatedSource) -> Figures:
    model = elpac.fit(simulate(source).table, DESIGN, elpac.ModelSettings(subtypes="auto", axes="auto"))
    return {"seed": source.seed, "true": [source.subtypes, source.axes], "chosen": [model.subtypes, model.axes]}


def scale(workspace: Path) -> Figures:
    """With two subtypes, three axes and the default training settings."""
    tables = {people: simulate(SimulatedSource(people=people, repeat_visits=0)).table for people in (500, 5000, 50_000)}
    elpac.fit(tables[500], DESIGN, training=elpac.TrainingSettings(restarts=1, steps=1, encoder_steps=1))  # imports
    figures: Figures = {}
    for people, table in tables.items():
        started = time.perf_counter()
        model = elpac.fit(table, DESIGN, elpac.ModelSettings(subtypes=2, axes=3))
        figures[f"fit_{people}_seconds"] = time.perf_counter() - started
    for method in (model.stage, model.predict):
        started = time.perf_counter()
        method(tables[50_000])
        figures[f"{method.__name__}_50000_seconds"] = time.perf_counter() - started
    return figures | {"wide_nacc_file": _wide_nacc_file(workspace)}


def _wide_nacc_file(workspace: Path) -> Figures:
    """The simulated UDS file, repeated under new identifiers and padded with columns of codes."""
    simulate_downloads(workspace / "small", seed=0, people=2000, subtypes=2, axes=0)
    uds = pl.read_csv(next((workspace / "small/nacc").glob("investigator_nacc*")), infer_schema=False)
    copies = [uds.with_columns(pl.col("NACCID") + f"{copy:03d}") for copy in range(WIDE_VISITS // uds.height + 1)]
    codes = np.random.default_rng(0).choice(np.array([-4, 0, 1, 88], np.int8), (WIDE_VISITS, WIDE_COLUMNS - uds.width))
    file = workspace / "data/raw/investigator_nacc74.csv"
    pl.concat(copies).head(WIDE_VISITS).hstack(pl.DataFrame(codes)).write_csv(file)
    (workspace / "pipelines/wide.yaml").write_text("study: elpac\nsource: {kind: adni_nacc, nacc: data/raw}\n")
    cost = command(workspace, "run", "wide", "--until", "harmonised")
    visits = pl.read_parquet(workspace / "data/wide/harmonised/visits.parquet").height
    return cost | {"file_gb": file.stat().st_size / 2**30, "visits": visits}


def _each(measure: Callable[[Any], Figures], cases: Any) -> Figures:
    return {"cohorts": list(share([partial(measure, case) for case in cases], Compute()))}


PARTS: dict[str, Callable[[Path], Figures]] = {
    "demo": demo,
    "pbc": lambda workspace: pipeline(workspace, str(HERE / "elpac_full.yaml")),
    "paquid": lambda workspace: pipeline(workspace, str(HERE / "elpac_paquid.yaml")),
    "peer": lambda _: elpac_peer.compare(Path(os.environ["STUDYLINE_OPEN_DATA"], "aging", "sustain_sim")),
    "simulated": lambda _: _each(simulated, SIMULATION_SEEDS),
    "selection": lambda _: _each(selected, SELECTION_COHORTS),
    "scale": scale,
}


def main() -> None:
    if "STUDYLINE_OPEN_DATA" not in os.environ:
        sys.exit("Set STUDYLINE_OPEN_DATA to the folder that holds aging/. See docs/elpac.md.")
    torch.set_num_threads(1)
    record("elpac", PARTS)


if __name__ == "__main__":
    main()
