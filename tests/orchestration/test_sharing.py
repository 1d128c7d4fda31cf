"""Pushing a workspace, and a colleague's clone of it."""

import json
import shutil
from dataclasses import replace

import polars as pl
import pytest

pytestmark = pytest.mark.slow
COMMIT = "git add --all && git commit --quiet --message results"


def clone(lab, name="colleague"):
    lab.shell(f"git clone --quiet . ../{name}")
    return replace(lab, root=lab.root.with_name(name))


@pytest.fixture(params=["folder", "s3"])
def remote(request, lab, tmp_path, monkeypatch):
    if request.param == "folder":
        yield lab.shell(f"dvc remote add --default shared {tmp_path / 'shared'}")
        return
    import boto3
    from moto.server import ThreadedMotoServer

    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "testing")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    (server := ThreadedMotoServer("127.0.0.1", 0, verbose=False)).start()
    address = "http://{}:{}".format(*server.get_host_and_port())
    boto3.client("s3", endpoint_url=address).create_bucket(Bucket="lab")
    yield lab.shell(f"dvc remote add --default shared s3://lab && dvc remote modify shared endpointurl {address}")
    server.stop()


@pytest.mark.usefixtures("remote")
def test_a_colleagues_clone_computes_nothing_and_predicts_while_another_pipeline_has_never_run(lab):
    lab.shell(f"{COMMIT} && dvc push")
    colleague = clone(lab)
    colleague.shell("dvc pull")
    assert colleague.files() | colleague.files("data/raw") == lab.files() | lab.files("data/raw")
    assert colleague.computed() == []
    assert colleague.shell("git status --short") == ""
    for flags in ([], ["--model", "champion"]):
        done = colleague.studyline("predict", "tiny", lab.tiny.NEW_DATA, "--output", "p.csv", *flags)
        assert (done.returncode, "stale" in done.stderr) == (0, False)


def test_the_first_dvc_repro_leaves_everything_ready_to_push(fresh, tmp_path):
    fresh.shell(f"dvc repro tiny && dvc remote add --default shared {tmp_path / 'shared'} && {COMMIT} && dvc push")
    assert json.loads(fresh.shell("dvc status tiny --json")) == {}
    colleague = clone(fresh)
    colleague.shell("dvc pull")
    assert colleague.files() | colleague.files("data/raw") == fresh.files() | fresh.files("data/raw")


def test_an_old_commit_brings_back_its_data_and_results_and_the_diffs_tell_the_truth(lab):
    lab.shell(COMMIT)
    first, before = lab.files() | lab.files("data/raw"), lab.run()["metrics"]
    lab.tiny.write_inputs(lab.root, people=150)
    lab.edit("axes: 2", "axes: 1")
    after = lab.run()["metrics"]
    params = json.loads(lab.shell("dvc params diff --json"))
    assert params == {"pipelines/tiny.yaml": {"model.axes": {"old": 2, "new": 1, "diff": -1}}}
    metrics = json.loads(lab.shell("dvc metrics diff --json"))["data/tiny/metrics.json"]
    assert {name: (each["old"], each["new"]) for name, each in metrics.items()} == {
        name: (before.get(name), after.get(name)) for name in before | after if before.get(name) != after.get(name)
    }
    lab.shell(f"{COMMIT} && git checkout --quiet HEAD~ && dvc checkout")
    assert lab.files() | lab.files("data/raw") == first
    assert lab.computed() == []


def test_a_restricted_pipeline_pushes_only_to_the_remote_that_it_names(lab, tmp_path):
    public, vault = tmp_path / "public", tmp_path / "vault"
    lab.shell(f"dvc remote add --default public {public} && dvc remote add vault {vault}")
    lab.edit("seed: 0", "restricted: true")  # its table is under DVC already
    lab.run()
    lab.shell(f"{COMMIT} && dvc push && dvc push --remote vault")
    assert not [file for folder in (public, vault) for file in folder.rglob("*") if file.is_file()]
    outsider = clone(lab, "outsider")
    outsider.shell("dvc pull --allow-missing")
    assert "data/raw/cohort.csv is not here, and harmonised must run" in outsider.run(status=2)["errors"][0]

    lab.edit("restricted: true", "restricted: true\nremote: vault")
    assert lab.computed() == []
    lab.shell(f"{COMMIT} && dvc push && dvc push --remote public")
    assert not [file for file in public.rglob("*") if file.is_file()]
    colleague = clone(lab)
    colleague.shell("dvc pull --allow-missing")
    assert not (colleague.root / lab.tiny.NEW_DATA).exists()
    done = colleague.studyline("run", "tiny")
    assert (done.returncode, "computed" in done.stderr, "recorded hash stands" in done.stderr) == (0, False, True)
    assert colleague.shell("git status --short") == ""
    assert colleague.studyline("predict", "tiny", lab.root / lab.tiny.NEW_DATA, "--output", "p.csv").returncode == 0
    colleague.edit("resamples: 20", "resamples: 30")
    assert colleague.computed() == ["evaluation", "report"]


def test_inputs_that_are_outside_linked_out_or_read_by_a_restricted_pipeline_are_only_hashed(lab, tmp_path):
    table = lab.root / lab.tiny.NEW_DATA
    shutil.copy(table, tmp_path / "outside.csv")
    shutil.copy(table, table.with_name("both.csv"))
    table.with_name("link.csv").symlink_to(tmp_path / "outside.csv")
    secret = lab.tiny.PIPELINE.replace("cohort.csv", "both.csv").replace("seed: 0", "restricted: true")
    (lab.root / "pipelines/secret.yaml").write_text(secret)
    for path in (tmp_path / "outside.csv", "data/raw/link.csv", "data/raw/both.csv"):
        (lab.root / "pipelines/tiny.yaml").write_text(lab.tiny.PIPELINE.replace(lab.tiny.NEW_DATA, str(path)))
        assert lab.computed() == []
    assert [file.name for file in tmp_path.rglob("*.csv.dvc")] == ["cohort.csv.dvc"]
    assert (lab.root / "dvc.yaml").read_text().count("push: false") == 18  # tiny's outputs hold the same rows


@pytest.mark.parametrize("upstream", ["lab", "fresh"])
def test_a_chained_run_shares_the_data_and_the_asset_that_it_rests_on(request, tmp_path, upstream):
    lab = request.getfixturevalue(upstream)
    text = lab.tiny.PIPELINE.replace(lab.tiny.NEW_DATA, "data/tiny/harmonised/visits.parquet")
    (lab.root / "pipelines/one.yaml").write_text(text.replace("subtypes: 2, axes: 2", "subtypes: 1, axes: 0"))
    lab.tiny.write_inputs(lab.root, people=130)
    assert lab.run(pipeline="one")["upstream"] == {"tiny/harmonised": "computed"}
    assert json.loads(lab.shell("dvc status --json")).keys() == {"elpac", "tiny"}
    lab.shell(f"dvc remote add --default shared {tmp_path / 'shared'} && {COMMIT} && dvc push")
    colleague = clone(lab)
    colleague.shell("dvc pull")
    assert colleague.files("data/raw") == lab.files("data/raw")
    run = colleague.run(pipeline="one")
    assert {*run["upstream"].values(), *run["assets"].values()} == {"reused"}
    assert colleague.shell("git status --short") == ""


def test_a_changed_input_updates_its_pointer(lab):
    lab.change_table(lambda table: table.with_columns(nfl=pl.lit(0)))
    lab.run()
    assert json.loads(lab.shell("dvc status --json")).keys() == {"elpac"}
