"""The Jacobian study at its smallest, for the tests that every study must pass."""

import runpy
from pathlib import Path

PIPELINE = """\
study: jacobians
compute: {workers: 1}
pretrained: {path: data/raw/lm}
texts: {path: data/raw/texts}
contexts: {count: 4, tokens: 8, graph_tokens: 160}
analysis: {surgeries: [0.5], neighbours: 4}
evaluation: {resamples: 20, permutations: 40}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/texts"


def write_inputs(root):
    runpy.run_path(str(Path(__file__).parents[1] / "learning/small_models.py"))["write_inputs"](root, "llama")


def corrupt_inputs(root):
    for file in (root / NEW_DATA).rglob("*.txt"):
        file.write_text("and " * 500)
