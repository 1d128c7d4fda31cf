"""EDISCO at its smallest, for the tests that every study must pass."""

import numpy as np

PIPELINE = """\
study: edisco
training_sets:
  ours: {path: data/raw/depots, labels: {iterations: 5, kicks: 5}}
test_sets:
  routes: {generate: {problem: cvrp, size: 12, count: 5, capacity: 20}, labels: {iterations: 5}}
  tours: {generate: {size: 12, count: 5, layout: cluster}, labels: {iterations: 5}}
network: {layers: 2, state: 8, width: 8, probes: 1}
training: {epochs: 2, steps_per_epoch: 2, batch_size: 2}
partition: {epochs: 1, steps_per_epoch: 1, batch_size: 2}
sampling: {steps: 2}
comparison: {solved: 1, decomposed_from: 12}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/depots/town0.vrp"


def write_inputs(root):
    (folder := root / "data/raw/depots").mkdir(parents=True)
    for number in range(6):
        points = np.random.default_rng(number).integers(100, size=(9, 2))
        lines = ["TYPE : CVRP", "DIMENSION : 9", "EDGE_WEIGHT_TYPE : EUC_2D", "CAPACITY : 4", "NODE_COORD_SECTION"]
        lines += [f"{node} {x} {y}" for node, (x, y) in enumerate(points, 1)]
        lines += ["DEMAND_SECTION", *(f"{node} {int(node > 1)}" for node in range(1, 10)), "EOF"]
        (folder / f"town{number}.vrp").write_text("\n".join(lines))
    (folder / "town0.sol").write_text("Route #1: 1 2 3 4\nRoute #2: 5 6 7 8\n")


def corrupt_inputs(root):
    (root / "data/raw/depots/town0.sol").write_text("Route #1: 1 2 3 4 5\nRoute #2: 6 7 8\n")
