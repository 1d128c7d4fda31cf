"""E0 at its smallest, for the tests that every study must pass."""

import polars as pl

from studyline.studies.e0.data.recording import record

PIPELINE = """\
study: e0
compute: {workers: 1}
demonstrations: {path: data/raw/errands, side: 16}
environment: {preset: errands, steps: 6, validation: 3}
split: {validation: 0.2, test: 0.2}
actions: {horizon: 4}
head: {bins: 8}
network: {width: 8, depth: 1, channels: 4}
training: {steps: 4, batch_size: 4}
sampling: {execute: 2, steps: 2}
controls: {bins: [4]}
comparison: {episodes: 6}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/errands"


def write_inputs(root):
    record(root / NEW_DATA, "errands", 15)


def corrupt_inputs(root):
    (file,) = (root / NEW_DATA).glob("data/*/*.parquet")
    pl.read_parquet(file).with_columns(action=pl.lit([0.0, float("nan")])).write_parquet(file)
