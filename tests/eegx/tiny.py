"""EEG-X at its smallest, for the tests that every study must pass."""

import shutil

from studyline.studies.eegx.data.simulation import write_headband
from studyline.studies.neurodoc.data.simulation import write_oddball
from studyline.studies.neurodoc.method.drafting.first_entry import draft

PIPELINE = """\
study: eegx
datasets:
  oddball: {path: data/raw/oddball, entry: entries/oddball}
corpora:
  headband: {path: data/raw/headband}
encoder: {width: 8, layers: 1, heads: 1}
pretraining: {most_steps: 2, batch_size: 4}
fine_tuning: {epochs: 1, least_steps: 0}
ablations: [raw_targets]
backbones: [band_power]
compute: {workers: 1}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/headband"


def write_inputs(root):
    write_oddball(root / "data/raw/oddball", subjects=2)
    draft(root / "data/raw/oddball", {}, skip_bad=False).write(root / "entries/oddball")
    (root / NEW_DATA).mkdir()
    write_headband(root / NEW_DATA, people=1, seconds=20)


def corrupt_inputs(root):
    shutil.copy(root / "data/raw/oddball/subject1/oddball.csv", root / "data/raw/oddball/subject2")
