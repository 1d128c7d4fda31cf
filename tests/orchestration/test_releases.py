"""What each release stored must open. `tests/releases/keep_workspace.py` makes the workspaces."""

import json
import shutil
from pathlib import Path

import mlflow
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from studyline import Results, __version__
from studyline.orchestration.pipeline import Pipeline, load_all
from studyline.orchestration.store import damage, read_manifest
from studyline.orchestration.workspace import Workspace
from studyline.review.history import History

KEPT = sorted((Path(__file__).parents[1] / "releases").glob("*.tar.xz"))
# These search or sample, so another processor's last bits can lead them elsewhere.
CHAOTIC = ("e0", "eclipse", "edisco")


@pytest.fixture(scope="module", params=KEPT, ids=lambda file: file.name)
def kept(request, tiny_lab, tmp_path_factory):
    lab = tiny_lab("own")
    lab.root = tmp_path_factory.mktemp("kept")
    shutil.unpack_archive(request.param, lab.root)
    return lab


def assert_as_expected(kept, name, now):
    then = pl.read_parquet(kept.root / f"expected/{name}.parquet")
    assert len(now.select(then.columns)) == len(then)
    if name not in CHAOTIC:
        assert_frame_equal(now.select(then.columns), then, check_dtypes=False, rel_tol=1e-2, abs_tol=1e-2)


def test_this_release_has_kept_a_workspace():
    assert f"{__version__}.tar.xz" in [file.name for file in KEPT]


def test_its_pipelines_load_and_its_outputs_are_whole(kept):
    pipelines = load_all(Workspace(kept.root))
    assert {name: each for name, each in pipelines.items() if not isinstance(each, Pipeline)} == {}
    folders = [file.parent for file in kept.root.glob("data/*/*/manifest.json")]
    assert {folder.parent.name for folder in folders} == pipelines.keys()
    assert [folder for folder in folders if not (found := read_manifest(folder)) or damage(folder, found)] == []
    assert all(Results.load(folder).metrics for folder in folders if folder.name == "evaluation")
    assert "cannot run" not in kept.studyline("status").stdout


def test_its_review_holds(kept):
    assert History(kept.root / "reviews/neurodoc.jsonl").standing("oddball", {"task": "0"}).completed


@pytest.mark.slow
def test_its_models_predict_what_they_did(kept, subtests):
    for name, data in json.loads((kept.root / "expected/inputs.json").read_bytes()).items():
        with subtests.test(name):
            done = kept.studyline("predict", name, data, "--output", f"{name}.parquet")
            assert done.returncode == 0, done.stderr
            assert_as_expected(kept, name, pl.read_parquet(kept.root / f"{name}.parquet"))


@pytest.mark.slow
def test_its_registered_models_predict_although_the_workspace_has_moved(kept, subtests):
    for name, data in json.loads((kept.root / "expected/inputs.json").read_bytes()).items():
        with subtests.test(name):
            (file,) = kept.root.glob(f"mlflow/artifacts/{name}/**/MLmodel")
            assert_as_expected(
                kept, name, pl.from_pandas(mlflow.pyfunc.load_model(str(file.parent)).predict(kept.root / data))
            )


def test_its_runs_go_on(kept):
    (before,) = kept.json("compare", "sleep")["runs"]
    kept.edit("hidden: 16", "hidden: 4", "pipelines/sleep.yaml")
    assert kept.computed(pipeline="sleep")[-3:] == ["model", "evaluation", "report"]
    after = [run["metrics"] for run in kept.json("compare", "sleep")["runs"]]
    assert len(after) == 2
    assert before["metrics"] in after
