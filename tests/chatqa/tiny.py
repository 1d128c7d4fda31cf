"""ChatQA at its smallest, for the tests that every study must pass."""

import polars as pl

from studyline.studies.chatqa.data.simulation import write_notes

PIPELINE = """\
study: chatqa
source: {path: data/raw/discharge.csv.gz}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"


def write_inputs(root):
    write_notes(root / "data/raw/discharge.csv.gz", patients=8, seed=0)


def corrupt_inputs(root):
    notes = pl.read_csv(file := root / "data/raw/discharge.csv.gz")
    pl.concat([notes, notes[:1]]).write_csv(file, compression="gzip")
