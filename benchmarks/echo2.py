"""Measure ECHO-2, into benchmarks/results/echo2.json.

python benchmarks/echo2.py [PART ...]
"""

from functools import partial

from measuring import HERE, pipeline, record

if __name__ == "__main__":
    runs = {"demo": "echo2", "full": str(HERE / "echo2_full.yaml")}
    record("echo2", {part: partial(pipeline, name=name) for part, name in runs.items()})
