"""Measure E0, into benchmarks/results/e0.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/e0.py [PART ...]
"""

from functools import partial

from measuring import HERE, need_open_data, pipeline, record

if __name__ == "__main__":
    need_open_data()
    names = {"demo": "e0"} | {part: str(HERE / f"e0_{part}.yaml") for part in ("full", "images", "instructions")}
    record("e0", {part: partial(pipeline, name=name) for part, name in names.items()})
