"""NeuroDoc at its smallest, for the tests that every study must pass."""

import shutil

from studyline.studies.neurodoc.data.simulation import write_oddball
from studyline.studies.neurodoc.method.drafting.first_entry import draft

PIPELINE = """\
study: neurodoc
datasets:
  oddball: {path: data/raw/oddball, entry: entries/oddball}
backbones: [band_power, eegnet]
training: {epochs: 1, least_steps: 0}
compute: {workers: 1}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"


def write_inputs(root):
    write_oddball(root / "data/raw/oddball", subjects=2)
    draft(root / "data/raw/oddball", {}, skip_bad=False).write(root / "entries/oddball")


def corrupt_inputs(root):
    shutil.copy(root / "data/raw/oddball/subject1/oddball.csv", root / "data/raw/oddball/subject2")
