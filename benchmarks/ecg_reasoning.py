"""Measure ECG reasoning, into benchmarks/results/ecg_reasoning.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/ecg_reasoning.py [PART ...]
"""

from pathlib import Path

import polars as pl
from measuring import HERE, Figures, need_open_data, pipeline, record

from studyline.studies.ecg_reasoning.data.samples import SAMPLES, read_samples

BUILT = """\
study: ecg_reasoning
ecgs:
  ludb: {path: "${STUDYLINE_OPEN_DATA}/ecg/ludb"}
  ptbxl: {path: "${STUDYLINE_OPEN_DATA}/ecg/ptbxl"}
selection: {per_label: 10}
"""


def built(workspace: Path) -> Figures:
    """New samples from real ECGs, and their diagnoses beside the cardiologists'."""
    (workspace / "pipelines/built.yaml").write_text(BUILT, encoding="utf-8")
    figures = pipeline(workspace, "built")
    about = pl.DataFrame(
        each.metadata.model_dump() for each in read_samples(workspace / "data/built/questions" / SAMPLES)
    )
    counts = about.group_by("target_dx").agg(pl.format("{} of {}", pl.sum("dx_label"), pl.len())).sort("target_dx")
    return figures | {"positive_samples": dict(counts.rows())}


if __name__ == "__main__":
    need_open_data()
    parts = {
        "demo": lambda workspace: pipeline(workspace, "ecg_reasoning"),
        "full": lambda workspace: pipeline(workspace, str(HERE / "ecg_reasoning_full.yaml")),
        "built": built,
    }
    record("ecg_reasoning", parts)
