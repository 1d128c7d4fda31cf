"""Every reader refuses what is past its limit, before the memory is spent."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("oversized.py")
CASES = runpy.run_path(str(SCRIPT))["CASES"]

pytestmark = pytest.mark.slow


def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    """In one process, since importing the readers takes longer than all their refusals."""
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
    done = subprocess.run(
        [sys.executable, SCRIPT, tmp_path], capture_output=True, text=True, env=os.environ | one_thread, check=False
    )
    outcomes = {name: rest for name, *rest in (json.loads(x) for x in done.stdout.splitlines() if x.startswith('["'))}
    assert not done.returncode, f"It died on '{next((x for x in CASES if x not in outcomes), None)}':\n{done.stderr}"
    assert outcomes.keys() == CASES.keys()

    def is_right(name, kind, message):
        """A format that ends before the padding may be read."""
        phrase = CASES[name][2]
        return kind in ("read", "refused") if phrase is None else kind == "refused" and phrase in message

    assert {name: outcome for name, outcome in outcomes.items() if not is_right(name, *outcome)} == {}
