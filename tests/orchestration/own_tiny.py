"""The study that `new-study tiny` writes, at its quickest. It stands for any study where the science is no matter."""

import polars as pl

REPORT_SETTING = "restricted=true"  # of its steps, only the report reads this
NEW_DATA = "data/raw/tiny_simulated.csv"


def write_inputs(root):
    file = root / "pipelines/tiny.yaml"
    file.write_text(file.read_text().replace("epochs: 100", "epochs: 5\nseed: 0\ncompute: {workers: 1}"))


def corrupt_inputs(root):
    table = pl.read_csv(root / NEW_DATA)
    table.with_columns(age=pl.when(pl.int_range(pl.len()) != 3).then("age")).write_csv(root / NEW_DATA)
