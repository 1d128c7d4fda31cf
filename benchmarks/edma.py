"""Measure EDMA, into benchmarks/results/edma.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/edma.py [PART ...]
"""

from functools import partial

from measuring import HERE, need_open_data, pipeline, record

if __name__ == "__main__":
    need_open_data()
    runs = {"demo": "edma", "full": str(HERE / "edma_full.yaml")}
    record("edma", {part: partial(pipeline, name=name) for part, name in runs.items()})
