"""EGCA at its smallest, for the tests that every study must pass."""

import shutil

from studyline.studies.egca.data.simulation import write_shapes

PIPELINE = """\
study: egca
compute: {workers: 1}
images: {path: data/raw/shapes}
preparation: {size: 8}
network: {width: 16, depth: 1}
training: {steps: 10, batch_size: 8, repeats: 2}
sampling: {steps: 3, samples: 40}
convergence: {paths: 1000}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/seeds.csv"


def write_inputs(root):
    write_shapes(root / "data/raw/shapes", 120)
    (root / NEW_DATA).write_text("seed\n4\n11\n")


def corrupt_inputs(root):
    first, *others = (root / "data/raw/shapes").rglob("*.png")
    for file in others:
        shutil.copy(first, file)
