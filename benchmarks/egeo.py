"""Measure E-GEO, into benchmarks/results/egeo.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/egeo.py [PART ...]
"""

from functools import partial

from measuring import HERE, need_open_data, pipeline, record

if __name__ == "__main__":
    need_open_data()
    runs = {"demo": "egeo", "full": str(HERE / "egeo_full.yaml")}
    record("egeo", {part: partial(pipeline, name=name) for part, name in runs.items()})
