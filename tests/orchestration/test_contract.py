"""What every study promises. A study takes part by having a `tests/<study>/tiny.py`, and fails here without one.

`own` is the study that `new-study` writes.
"""

import shlex
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from studyline.orchestration.catalogue import shipped_names
from studyline.orchestration.pipeline import load_pipeline
from studyline.orchestration.workspace import Workspace


@pytest.fixture(
    scope="module", params=["own", *(pytest.param(name, marks=pytest.mark.slow) for name in shipped_names())]
)
def first_run(request, tiny_lab):
    if request.param == "own":
        return request.getfixturevalue("small_finished")
    lab = tiny_lab(request.param)
    assert set(lab.run()["assets"].values()) == {"computed"}
    return lab


@pytest.fixture
def lab(first_run, tmp_path):
    return first_run.copy(tmp_path / "lab")


@pytest.fixture
def declared(lab):
    return load_pipeline(Workspace(lab.root), "tiny").study


def test_a_rerun_computes_nothing(lab):
    assert set(lab.run()["assets"].values()) == {"reused"}


def test_a_corrupted_input_fails_a_check_and_blocks(lab, declared):
    before = lab.files()
    lab.tiny.corrupt_inputs(lab.root)
    states = lab.run(status=2)["assets"]
    (failed,) = (declared.asset(name) for name, state in states.items() if state == "failed")
    assert declared.checks_of(failed)
    assert "failed its data check" in lab.studyline("status", "tiny").stdout
    for asset in declared.assets:
        if asset.role != "data":
            assert states[asset.name] == "blocked"
            assert lab.files(f"data/tiny/{asset.name}").items() <= before.items()


def test_a_report_setting_retrains_nothing(lab, declared):
    assert lab.computed("--set", lab.tiny.REPORT_SETTING) == [declared.with_role("report").name]


@pytest.mark.slow
def test_a_registered_model_predicts_in_a_new_process(lab, declared):
    if not declared.with_role("model"):
        pytest.skip("the study trains no model")
    lab.run()  # the copy has moved
    program = (
        "import sys, pathlib, mlflow; mlflow.set_tracking_uri('sqlite:///mlflow/mlflow.db'); "
        "mlflow.pyfunc.load_model('models:/tiny@current').predict(pathlib.Path(sys.argv[1])).to_parquet('served.parquet')"
    )
    lab.shell(f"MLFLOW_DISABLE_TELEMETRY=true {shlex.join([sys.executable, '-c', program, lab.tiny.NEW_DATA])}")
    assert lab.studyline("predict", "tiny", lab.tiny.NEW_DATA, "--output", "own.parquet").returncode == 0
    served, own = (pl.read_parquet(lab.root / f"{name}.parquet") for name in ("served", "own"))
    assert own.height
    assert_frame_equal(served, own)
