"""ECG reasoning at its smallest, for the tests that every study must pass."""

from studyline.sources.ecg.settings import EcgFolder, Simulation
from studyline.sources.ecg.simulation import write_simulation
from studyline.studies.ecg_reasoning.method.collecting import store_built
from studyline.studies.ecg_reasoning.settings import Selection

PIPELINE = """\
study: ecg_reasoning
samples: data/raw/samples.jsonl
ecgs: {ward: {path: data/raw/ward}}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"


def write_inputs(root):
    write_simulation(folder := root / "data/raw/ward", Simulation(records=3), 0)
    few = Selection(diagnoses=("complete_left_bundle_branch_block", "lateral_ischemia"))
    store_built(folder.parent, {"ward": EcgFolder(path=folder)}, None, few, 0, False)


def corrupt_inputs(root):
    file = root / "data/raw/samples.jsonl"
    file.write_text(file.read_text() * 2)
