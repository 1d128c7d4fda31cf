"""Measure EAT, into benchmarks/results/eat.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/eat.py [PART ...]
"""

from functools import partial

from measuring import HERE, need_open_data, pipeline, record

if __name__ == "__main__":
    need_open_data()
    record("eat", {"demo": partial(pipeline, name="eat"), "full": partial(pipeline, name=str(HERE / "eat_full.yaml"))})
