"""EAT at its smallest, for the tests that every study must pass."""

import runpy
from pathlib import Path

PIPELINE = """\
study: eat
pretrained: {path: data/raw/lm}
texts: {path: data/raw/texts}
tasks:
  exam: {path: data/raw/exam.csv}
  endings: {questions: 3}
windows: {prefix: 64, continuation: 8}
tests: {windows: 3, hidden_keys: 2}
quantisation: {group: 16}
training: {tokens: 280, rank: 2, validation_windows: 1}
decoding: {prompt: 40, tokens: 9, repeats: 2}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/prompts.csv"


def write_inputs(root):
    runpy.run_path(str(Path(__file__).parents[1] / "learning/small_models.py"))["write_inputs"](root, "llama")
    (root / "data/raw/exam.csv").write_text("question,A,B,answer\nWhat is wet?,the pond,the stove,A\nAnd dark?,a,b,B\n")
    (root / NEW_DATA).write_text("prompt\nThere was a rope\nWho found my kettle?\n")


def corrupt_inputs(root):
    text = (root / "data/raw/texts/Amber/work_1.txt").read_text()
    for number, file in enumerate((root / "data/raw/texts").rglob("*.txt")):
        file.write_text(f"{text} {number}")
