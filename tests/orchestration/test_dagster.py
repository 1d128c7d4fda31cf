"""The workspace as Dagster sees it, and the promise that bad data never reaches training."""

import dagster as dg
import polars as pl

from studyline.orchestration.definitions import workspace_definitions
from studyline.orchestration.instance import open_instance
from studyline.orchestration.workspace import Workspace


def materialise(lab, *names, overrides=()):
    """As the UI would: from the workspace's definitions, knowing nothing of earlier runs."""
    definitions = workspace_definitions(Workspace(lab.root))
    return dg.materialize(
        definitions.assets,
        selection=[dg.AssetKey(["tiny", name]) for name in names],
        resources=definitions.resources,
        run_config={"resources": {"overrides_tiny": {"config": {"set": list(overrides)}}}},
        raise_on_error=False,
    )


def spoil(lab):
    row = pl.int_range(pl.len())
    lab.change_table(
        lambda table: table.with_columns(
            ptau=pl.when(row == 3).then(-77.125).otherwise("ptau"), patient=pl.when(row != 8).then("patient")
        )
    )


def test_workspace_yaml_loads_and_a_bad_pipeline_disables_only_itself(fresh):
    (fresh.root / "pipelines/broken.yaml").write_text("study: [")
    (fresh.root / "pipelines/unset.yaml").write_text("study: elpac\nsource: {path: '${NOT_SET}/x.csv'}")
    (fresh.root / "pipelines/2nd-try.yaml").write_text((fresh.root / "pipelines/tiny.yaml").read_text())
    assert "Validation successful" in fresh.shell("dagster definitions validate -w workspace.yaml")
    definitions = workspace_definitions(Workspace(fresh.root))
    assert {asset.key.path[0] for asset in definitions.assets} == {"2nd-try", "elpac", "tiny"}
    assert dg.AssetCheckKey(dg.AssetKey(["tiny", "features"]), "usable") in {
        key for asset in definitions.assets for key in asset.check_keys
    }


def test_materialising_again_reuses_with_the_same_data_version(small):
    first, second = (
        materialise(small, "model").get_asset_materialization_events()[0].materialization for _ in range(2)
    )
    assert second.metadata["state"].value == "reused"
    assert first.tags["dagster/data_version"] == second.tags["dagster/data_version"]


def test_a_failed_check_blocks_this_run_and_every_later_way_in(lab):
    good = lab.files("data/tiny/features") | lab.files("data/tiny/model")
    spoil(lab)
    for _ in range(2):
        summary = lab.run(status=2)
        assert list(summary["assets"].values())[2:] == ["failed"] + ["blocked"] * 6
        assert [fault.partition(":")[0] for fault in summary["errors"]] == [
            "cohort.csv, row 10, column 'patient'",
            "cohort.csv, row 5, column 'ptau'",
        ]
        assert (summary["metrics"], summary["report"]) == ({}, None)
    assert "failed its data check" in lab.studyline("status", "tiny").stdout
    assert lab.run("--force", "model", status=2)["assets"]["model"] == "blocked"
    assert not materialise(lab, "model").success
    assert "column 'ptau'" in lab.shell("dvc repro tiny", status=255)

    from_ui = materialise(lab, "harmonised", "cohort", "features", "model")
    assert [check.passed for check in from_ui.get_asset_check_evaluations()] == [False]
    assert lab.files("data/tiny/features") | lab.files("data/tiny/model") == good
    for folder in (".dagster", "data/.work", "mlflow"):
        assert not [name for name, content in lab.files(folder).items() if b"-77.125" in content]


def test_an_asset_asked_for_alone_refuses_a_stale_upstream(lab):
    spoil(lab)
    failure = materialise(lab, "model").get_step_failure_events()[0].step_failure_data
    assert "model needs features to be up to date" in failure.user_failure_data.description


def test_mending_the_data_lifts_the_block(lab):
    table = (lab.root / "data/raw/cohort.csv").read_bytes()
    spoil(lab)
    lab.run(status=2)
    (lab.root / "data/raw/cohort.csv").write_bytes(table)
    assert lab.computed() == ["harmonised", "cohort"]


def test_command_line_runs_are_kept_with_their_checks(small):
    with open_instance(Workspace(small.root)) as instance:
        (run,) = instance.get_runs()
        (check,) = instance.all_logs(run.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
        assert run.is_success
        assert check.dagster_event.event_specific_data.passed
        assert not instance.telemetry_enabled


def test_overrides_from_the_launchpad_make_a_variant(small):
    own = small.files()
    (event,) = materialise(small, "model", overrides=["hidden=2"]).get_asset_materialization_events()
    assert ".variants" in event.materialization.metadata["folder"].value
    assert small.files() == own


def test_a_variant_from_the_command_line_is_not_the_pipelines_latest_materialisation(small):
    small.run("--set", "simulated=false", "--until", "evaluation")
    with open_instance(Workspace(small.root)) as instance:
        latest = instance.get_latest_materialization_event(dg.AssetKey(["tiny", "evaluation"]))
    assert ".variants" not in latest.asset_materialization.metadata["folder"].value


def test_a_run_from_the_definitions_ends_like_one_from_the_command_line(small):
    metrics = small.root / "data/tiny/metrics.json"
    metrics.unlink()
    assert materialise(small, "features", "report").success
    assert metrics.is_file()
    assert small.computed() == []
