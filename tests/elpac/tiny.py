"""ELPAC at its smallest, for the tests that every study must pass."""

import polars as pl

from studyline.studies.elpac.data.simulation.table import simulate
from studyline.studies.elpac.settings import SimulatedSource

PIPELINE = """\
study: elpac
seed: 0
source:
  kind: table
  path: data/raw/cohort.csv
  id: patient
  group: diagnosis
  healthy: [control]
  endpoints: [dementia]        # other groups, and blanks, are unlabelled
  covariates: [age, sex]       # optional
  modalities:
    plasma: {ptau: {direction: up, transform: log}, abeta: down}
    cognition: {mmse: down}
model: {subtypes: 2, axes: 2, order: [plasma, cognition]}   # order is optional
training: {restarts: 1, steps: 25, encoder_steps: 25}
folds: {count: 2}
stability: {resamples: 1}
compute: {workers: 1}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/cohort.csv"


def write_inputs(root, people=120):
    """The first people of a larger cohort, so that it can grow."""
    names = {"participant": "patient", "ptau217": "ptau", "abeta_ratio": "abeta", "memory": "mmse"}
    table = simulate(SimulatedSource(people=200)).table.filter(pl.col("participant").rank("dense") <= people)
    table.select(*names, "diagnosis", "age", "sex", "nfl").rename(names).write_csv(root / NEW_DATA)


def corrupt_inputs(root):
    table = pl.read_csv(root / NEW_DATA)
    table.with_columns(ptau=pl.when(pl.int_range(pl.len()) == 3).then(-1).otherwise("ptau")).write_csv(root / NEW_DATA)
