"""The tokamak study at its smallest, for the tests that every study must pass."""

import polars as pl

from studyline.studies.tokamak.data.campaign import write_campaign
from studyline.studies.tokamak.settings import Simulated

PIPELINE = """\
study: tokamak
compute: {workers: 1}
shots:
  path: data/raw/shots.csv
  state: [te, rotation]
  actuators: [pinj, tinj]
  replayed: ech
  realtime: {te_rt: te, rotation_rt: rotation}
control: {target: rotation, lead_in: 3, hold: 8}
split: {validation: 0.25, test: 0.25}
dynamics: {members: 2, width: 8, memory: 4, sequence: 8, batch_size: 2, steps: 4}
conversion: {steps: 4}
latent: {size: 2, steps: 2}
training: {width: 4, horizon: 3, batch_size: 4, steps: 2}
comparison: {tunings: 4}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/shots.csv"


def write_inputs(root):
    (root / "data/raw").mkdir(parents=True, exist_ok=True)
    write_campaign(root / NEW_DATA, Simulated(simulated=20, steps=20))


def corrupt_inputs(root):
    pl.read_csv(root / NEW_DATA).with_columns(tinj=1).write_csv(root / NEW_DATA)
