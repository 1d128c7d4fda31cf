"""ECG delineation at its smallest, for the tests that every study must pass."""

from studyline.sources.ecg.settings import Simulation
from studyline.sources.ecg.simulation import write_simulation

PIPELINE = """\
study: ecg_delineation
datasets:
  ward: {path: data/raw/ward, marks: {first: ii, second: ii=ii2}}
delineator: {epochs: 1, steps_per_epoch: 2, learning_rate: 0.0001}
classifier: {least_positives: 2, epochs: 2, controls: [one_rater]}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/ward/data/sim00001.hea"


def write_inputs(root):
    write_simulation(root / "data/raw/ward", Simulation(records=26), 0)


def corrupt_inputs(root):
    header = root / NEW_DATA
    header.write_text(header.read_text().replace(" aVR", " was").replace(" aVL", " aVR").replace(" was", " aVL"))
