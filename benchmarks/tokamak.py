"""Measure the tokamak study, into benchmarks/results/tokamak.json.

python benchmarks/tokamak.py [PART ...]
"""

from functools import partial

from measuring import HERE, pipeline, record

if __name__ == "__main__":
    names = {"demo": "tokamak", "full": str(HERE / "tokamak_full.yaml")}
    record("tokamak", {part: partial(pipeline, name=name) for part, name in names.items()})
