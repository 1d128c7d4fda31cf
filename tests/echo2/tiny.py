"""ECHO-2 at its smallest, for the tests that every study must pass."""

import runpy
from pathlib import Path

PIPELINE = """\
study: echo2
pretrained: {path: data/raw/lm}
prompts: {path: data/raw/prompts.csv}
reward: {file: data/raw/reward.py}
split: {validation: 3, test: 4}
adapter: {rank: 2}
sampling: {group: 4, tokens: 4}
training: {steps: 6, prompts: 2, learning_rate: 0.02, milestones: 2}
staleness: {bound: 2}
links: {chunk_kb: 2}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/prompts.csv"
REWARD = """\
def reward(completions, letter, **columns):
    return [text.count(own) / (len(text) + 1) for text, own in zip(completions, letter)]
"""


def write_inputs(root):
    runpy.run_path(str(Path(__file__).parents[1] / "learning/small_models.py"))["write_model"](root / "data/raw/lm")
    (root / NEW_DATA).write_text("prompt,letter\n" + "".join(f"The kettle held {each} ropes,e\n" for each in range(60)))
    (root / "data/raw/reward.py").write_text(REWARD)


def corrupt_inputs(root):
    (root / NEW_DATA).write_text("prompt,letter\nOnly one,e\n")
