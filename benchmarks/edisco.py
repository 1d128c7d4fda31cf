"""Measure EDISCO, into benchmarks/results/edisco.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/edisco.py [PART ...]
"""

import os
from pathlib import Path

import numpy as np
import polars as pl
from measuring import HERE, Figures, command, need_open_data, pipeline, record

from studyline.settings import Compute, parse
from studyline.sources.routing.files import read_instance
from studyline.sources.routing.settings import PointsFormat
from studyline.sources.routing.solutions import read_solution
from studyline.studies.edisco.data.generation import generate
from studyline.studies.edisco.method.labelling import label
from studyline.studies.edisco.method.training import first_weights, train
from studyline.studies.edisco.settings import EdiscoSettings, Generation, Labels

NODES = 10_000


def full(workspace: Path) -> Figures:
    figures = pipeline(workspace, str(HERE / "edisco_full.yaml"))
    gaps = pl.read_parquet(workspace / "data/edisco_full/solutions/gaps.parquet")
    timed = gaps.filter(pl.col("search") != "none", pl.col("method").is_in(["model", "distance", "pyvrp"]))
    seconds = timed.group_by("set", "method", "search", maintain_order=True).agg(pl.mean("seconds"))
    return figures | {"mean_seconds": {".".join(keys): mean for *keys, mean in seconds.iter_rows()}}


def commands(workspace: Path) -> Figures:
    """`solve` from start to end, beside the same search on the distance-only heatmap. Its code is already compiled."""
    rng, library = np.random.default_rng(0), Path(os.environ["STUDYLINE_OPEN_DATA"], "routing/tsplib")
    stops = pl.DataFrame(rng.random((NODES + 1, 2)), ["x", "y"])
    stops.with_columns(demand=np.r_[0, rng.integers(1, 10, NODES)], capacity=300).write_csv(workspace / "cvrp10000.csv")
    optima, found = dict(pl.read_csv(library / "optima.csv").select("name", "optimum").rows()), {}
    for file in (library / "berlin52.tsp", library / "rl11849.tsp", workspace / "cvrp10000.csv"):
        instance = read_instance(file, PointsFormat())
        for method in ("model", "distance"):
            spent = command(workspace, "edisco", "solve", str(file), "--output", "found", "--method", method)
            cost = instance.cost(read_solution(workspace / "found", instance, PointsFormat()))
            gap = {"gap": 100 * (cost / optima[file.stem] - 1)} if file.stem in optima else {}
            found[f"{file.stem}.{method}"] = spent | {"cost": cost} | gap
    return found


def throughput(workspace: Path) -> Figures:
    """Training samples of TSP-50 in a CPU second, in a second epoch, when the graphs have been made."""
    cases = [label(each, Labels(iterations=1, kicks=1)) for each in generate(Generation(count=64), "")]
    sets, found = {"any": {"generate": {"count": 1}}}, {}
    for preset, steps, size in (("small", 20, 32), ("paper", 2, 2)):
        written = {"study": "edisco", "training_sets": sets, "test_sets": sets, "network": {"preset": preset}}
        plan = {"epochs": 2, "steps_per_epoch": steps, "batch_size": size}
        settings = parse(EdiscoSettings, written | {"training": plan}, preset)
        assert settings.training
        denoiser = first_weights("tsp", settings.network, settings.training, 0, Compute())
        train(denoiser, cases, [], settings.training, 0, Compute())
        first, second = denoiser.course
        weights = sum(each.numel() for each in denoiser.network.parameters())
        found[preset] = {"weights": weights, "samples_per_second": steps * size / (second.seconds - first.seconds)}
    return found


if __name__ == "__main__":
    need_open_data()
    parts = {"demo": lambda workspace: pipeline(workspace, "edisco"), "full": full, "commands": commands}
    record("edisco", parts | {"throughput": throughput})
