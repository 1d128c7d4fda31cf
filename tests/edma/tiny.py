"""EDMA at its smallest, for the tests that every study must pass."""

import gzip
import runpy
from pathlib import Path

from studyline.studies.edma.data.simulation import write_multimodalqa

PIPELINE = """\
study: edma
source: {kind: multimodalqa, path: data/raw/clubs}
reading: {model: {path: data/raw/reader}, words: 40, reply_tokens: 2}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"


def write_inputs(root):
    models = runpy.run_path(str(Path(__file__).parents[1] / "learning/small_models.py"))
    models["write_encoder"](root / "data/raw/reader", "T5ForConditionalGeneration")
    write_multimodalqa(root / "data/raw/clubs", 6)


def corrupt_inputs(root):
    file = root / "data/raw/clubs/MMQA_dev.jsonl.gz"
    file.write_bytes(gzip.compress(gzip.decompress(file.read_bytes()) * 2))
