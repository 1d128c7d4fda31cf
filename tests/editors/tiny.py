"""EDITORS at its smallest, for the tests that every study must pass."""

import runpy
from pathlib import Path

PIPELINE = """\
study: editors
pretrained: {path: data/raw/lm}
corpus: {path: data/raw/texts}
split: {outsiders: Indigo}
passages: {words: 20, training: 12, test: 6, same_work: 3}
statements: {passages: 8}
adapter: {rank: 2}
imitation: {words: 8, passages: 8, samples: 4}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/texts/unsigned.txt"


def write_inputs(root):
    runpy.run_path(str(Path(__file__).parents[1] / "learning/small_models.py"))["write_inputs"](root, "gpt2")
    (root / "data/raw/texts/Indigo/work_1.txt").rename(root / NEW_DATA)


def corrupt_inputs(root):
    text = (root / "data/raw/texts/Amber/work_1.txt").read_text()
    for file in (root / "data/raw/texts/Amber").glob("*.txt"):
        file.write_text(text)
