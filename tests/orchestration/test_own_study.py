"""A study that `new-study` wrote, as its owner edits it. The promises that all studies keep are in test_contract."""

import json
import subprocess
import sys

import mlflow
import pandas as pd
import polars as pl
import pytest

from studyline.orchestration.catalogue import find_study, shipped_names
from studyline.orchestration.declarations import declaration_faults
from studyline.orchestration.pipeline import flatten

ASSETS = "studies/tiny/assets.py"


def test_it_is_small_tidy_and_passes_its_own_test(small, checkout):
    lines = {file.name: len(file.read_text().splitlines()) for file in small.root.glob("studies/tiny/*.py")}
    assert sum(lines.values()) < 150
    assert f"# {sum(lines.values())} lines in" in (checkout / "README.md").read_text()
    assert lines["assets.py"] < 40
    small.shell(
        "ruff format --check --line-length 120 studies && ruff check --line-length 120 --select B,E,F,I,UP studies"
    )
    find_study("tiny", small.root)
    from studies.tiny.test_study import test_the_network_learns_what_its_linear_control_cannot as own_test

    own_test(small.root)


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("method.py", '"""The method:', '# A comment.\n"""Our method:', []),
        ("test_study.py", "300", "400", []),
        ("method.py", "lr=0.01", "lr=0.02", ["model", "evaluation", "report"]),
        ("results.py", "beside its", "and its", ["evaluation", "report"]),
        ("data.py", "Fill it in", "Mend it", ["features"]),
        ("assets.py", "Results.load(evaluation)", "Results.load(folder=evaluation)", ["report"]),
    ],
)
def test_an_edit_makes_stale_exactly_the_steps_that_reach_it(small, file, old, new, stale):
    small.edit(old, new, f"studies/tiny/{file}")
    lines = small.studyline("status", "tiny").stdout.splitlines()
    assert [line.split()[0] for line in lines if "would run, because the code of studies.tiny." in line] == stale


def test_code_beside_the_study_is_hashed_versioned_and_stored_with_the_model(small):
    (small.root / "rates.py").write_text("RATE = 0.01\n")
    (small.root / "studies/common.py").write_text("from rates import RATE\n")
    small.edit("import lightning\n", "import lightning\nfrom ..common import RATE\n", "studies/tiny/method.py")
    small.edit("lr=0.01", "lr=RATE * 2", "studies/tiny/method.py")
    assert small.computed() == ["model", "evaluation", "report"]
    table = pd.read_csv(small.root / small.tiny.NEW_DATA)
    small.studyline("predict", "tiny", small.tiny.NEW_DATA, "--output", "own.parquet")

    small.edit("0.01", "0.001", "rates.py")
    assert "the code of rates changed" in small.studyline("status", "tiny").stdout
    assert "rates.py" in small.shell("dvc status tiny --json")

    small.shell("rm -r studies rates.py")
    mlflow.set_tracking_uri(uri := f"sqlite:///{small.root}/mlflow/mlflow.db")
    mlflow.set_registry_uri(uri)
    served = mlflow.pyfunc.load_model("models:/tiny@current").predict(table)
    pd.testing.assert_frame_equal(served.drop(columns="row"), pd.read_parquet(small.root / "own.parquet").iloc[:, 1:])


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (ASSETS, "from polars", "from polar", "studies/tiny/assets.py, line 5: ModuleNotFoundError"),
        ("studies/tiny/method.py", "lr=0.01)", "lr=0.01", "studies/tiny/method.py, line 22: SyntaxError"),
        ("studies/tiny/data.py", "import polars as pl", "raise SystemExit", "data.py, line 3: SystemExit"),
        (ASSETS, "STUDY =", "STUDDY =", "must set STUDY"),
        (ASSETS, "hidden: int", "hiden: int", "`model`, parameter `hiden`: no setting has that name. Did you mean"),
        (ASSETS, "hidden: int", "hidden", "parameter `hidden`: it needs a type"),
        (ASSETS, "model: Path", "models: Path", "a Path names an earlier asset. Did you mean 'model'?"),
        (ASSETS, "[features, model,", "[model, features,", "List that one earlier"),
        (ASSETS, "evaluation, report]", "evaluation]", "the asset `report` would never run"),
        (ASSETS, "hidden: int", "store: str | None", "parameter `store`: no setting has that name"),
        (ASSETS, "[usable], ", "", "the check `usable` would never run"),
        (ASSETS, '@asset(role="report")\n', "", "decorated with `@asset"),
        (ASSETS, 'role="data"', 'role="model"', "2 assets have the role 'model'"),
        (ASSETS, 'role="report"', 'role="reports"', "Did you mean 'report'?"),
        (ASSETS, 'role="data"', 'role="data", each=["sources"]', "the settings have no section sources"),
        (ASSETS, "evaluation, report]", 'evaluation, asset(role="report")(lambda: 1)]', "at the top level"),
        ("studies/tiny/settings.py", "(PipelineSettings)", "(TableFile)", "subclass of `studyline.PipelineSettings`"),
    ],
)
def test_a_mistake_in_its_code_is_named_and_disables_only_its_pipelines(small, file, old, new, message):
    small.edit(old, new, file)
    assert message in "".join(small.run(status=2)["errors"])
    listed = small.studyline("list").stdout
    assert (listed.count("cannot run"), "elpac  elpac" in listed) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Rule(name,", 'Rule(name + "s",', "the column 'persons', which was not read. Did you mean 'person'?"),
        ('"Fill it in.")', '"Fill it in.", low=0)', "the column 'person', which was read as text"),
        ("rows[source.label], rows", 'rows["_unit"], rows', "expected 5 units or more with each value of '_unit'"),
        ("rows[source.label], rows", 'rows["age"] > 0, rows', "expected two values or more of 'age'"),
    ],
)
def test_a_rule_that_cannot_apply_and_labels_that_are_no_classes_are_named(small, old, new, message):
    small.edit(old, new, "studies/tiny/data.py")
    assert message in "".join(small.run(status=2)["errors"])


def test_a_fix_to_predict_alone_registers_a_new_version_of_the_same_weights(small):
    small.edit("beside its", "and its", "studies/tiny/results.py")
    small.run()
    assert int(small.mlflow().get_model_version_by_alias("tiny", "current").version) == 1
    small.edit('row="_row"', 'line="_row"', "studies/tiny/results.py")
    assert "model" not in small.computed()
    served = mlflow.pyfunc.load_model(small.mlflow().get_model_version_by_alias("tiny", "current").source)
    assert "line" in served.predict(pd.read_csv(small.root / small.tiny.NEW_DATA))


def test_a_set_is_hashed_in_order():
    assert list(flatten({"tags": set("dcba")})) == [("tags", ["a", "b", "c", "d"])]


@pytest.mark.slow
def test_a_bug_in_a_step_shows_the_labs_own_frames(small):
    small.edit("    rows = read_columns", "    1 / 0\n    rows = read_columns", "studies/tiny/data.py")
    shown = small.shell("studyline run tiny 2>&1", status=1)
    assert 'studies/tiny/data.py", line 10' in shown
    assert "dagster" not in shown


@pytest.mark.parametrize("name", shipped_names())
def test_the_shipped_studies_pass_the_same_scrutiny(name):
    study = find_study(name).study
    assert declaration_faults(study, vars(sys.modules[f"studyline.assets.{name}"])) == []


def test_steps_may_postpone_annotations_take_a_path_setting_and_must_write_what_their_role_owes(small):
    small.edit("from pathlib", "from __future__ import annotations\nfrom pathlib", ASSETS)
    small.edit("    simulated:", "    notes: InputPath\n    simulated:", "studies/tiny/settings.py")
    small.edit("import Names", "import InputPath, Names", "studies/tiny/settings.py")
    small.edit("evaluation: Path,", "evaluation: Path, notes: Path,", ASSETS)
    small.edit("    results.report(", "    context.progress(notes.read_text())\n    (", ASSETS)
    small.edit("hidden: 16", "notes: notes.txt")
    (small.root / "notes.txt").write_text("Read me")
    done = small.studyline("run", "tiny")
    assert (done.returncode, "report: Read me" in done.stderr) == (2, True)
    assert "The step `report` wrote no index.html" in done.stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tiny", "The study 'tiny' exists"),
        ("ELPAC", "The study 'elpac' exists"),
        ("raw", "cannot name a pipeline"),
        *((name, "cannot name a study") for name in ("2nd", "class", "null", "../up", "naïve")),
    ],
)
def test_a_name_that_cannot_be_used_writes_nothing(small, name, message):
    before = small.files("studies") | small.files("pipelines") | small.files("data/raw")
    done = small.studyline("new-study", name)
    assert (done.returncode, message in done.stderr) == (2, True)
    after = small.files("studies") | small.files("pipelines") | small.files("data/raw")
    assert {name for name in after.keys() ^ before.keys() if "__pycache__" not in name} == set()


def test_another_pipeline_is_outlined_from_its_settings_and_reads_a_users_spelling(small):
    table = pl.read_csv(small.root / small.tiny.NEW_DATA).rename(str.upper)
    table.write_csv(small.root / "data/raw/ours.csv", separator=";", decimal_comma=True)
    assert small.studyline("new-study", "Sleep-stages").returncode == 0
    assert small.studyline("new", "ours", "--study", "sleep-stages", "--data", "data/raw/ours.csv").returncode == 0
    missing = [fault.split(": ")[1] for fault in small.run(pipeline="ours", status=2)["errors"]]
    assert missing == ["source.unit", "source.label", "source.features"]
    columns = {"unit": "person", "label": "diagnosis", "features": "[age, marker_a, marker_b]"}
    for key, value in columns.items():
        small.edit(f"  {key}:", f"  {key}: {value}", "pipelines/ours.yaml")
    small.run("--until", "features", pipeline="ours")
    assert small.outputs("ours/features").popitem()[1] == small.outputs("tiny/features").popitem()[1]


def test_predict_names_a_gap_and_a_label_cannot_be_a_feature(small):
    (small.root / "new.csv").write_text("age,marker_a,marker_b\n70,9,5\n71,,5\n")
    assert (
        "new.csv, row 3, column 'marker_a'" in small.studyline("predict", "tiny", "new.csv", "--output", "p.csv").stderr
    )
    assert "asked for twice" in small.run("--set", "source.features=[age, Diagnosis]", status=2)["errors"][0]


def test_its_definitions_load_without_torch_beside_every_shipped_study(small):
    small.studyline("init", ".")
    program = (
        "import json, sys; from studyline.assets.definitions import defs; "
        "print(json.dumps([[each.key.path[0] for each in defs.assets], list(sys.modules)]))"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=small.root, capture_output=True, check=True)
    pipelines, modules = map(set, json.loads(done.stdout))
    assert pipelines == {*shipped_names(), "tiny"}
    assert not modules & {"torch", "lightning", "mlflow", "great_expectations", "dvc", "matplotlib", "sklearn", "mne"}


@pytest.mark.slow
def test_killed_in_its_second_fit_it_resumes_to_the_same_weights(small):
    counted = """
        import os, pathlib
        with (steps := pathlib.Path("steps")).open("a") as log:
            log.write(".")
        if steps.stat().st_size == 8:
            os.kill(os.getpid(), 9)
        return nn.functional"""
    before = small.outputs("tiny/model")
    every_epoch = "import studyline.learning.fit as fits\nfits._CHECKPOINT_SECONDS = fits._WORK_PER_SAVE = 0\n"
    small.edit("class Network", every_epoch + "class Network", "studies/tiny/method.py")
    small.edit("\n        return nn.functional", counted, "studies/tiny/method.py")
    small.shell("exec studyline run tiny", status=-9)
    assert small.outputs("tiny/model") == before
    assert "model: computed" in small.shell("studyline run tiny")
    assert small.outputs("tiny/model") == before
    assert len((small.root / "steps").read_text()) == 2 * 5 + 1  # only the step that was killed is taken twice


@pytest.mark.slow
def test_a_sweep_runs_it_in_other_processes_and_ranks_it(small):
    swept = small.json("sweep", "tiny", "--set", "hidden=1,8", "--seeds", "2", "--set", "compute.workers=2")
    assert [trial["assets"]["model"] for trial in swept["trials"]] == ["computed"] * 4
    assert sorted(run["rank"] for run in swept["runs"])[0] == 1
    assert len({run["validation"]["rows"] for run in swept["runs"]}) == 1
    assert swept["runs"][0]["metrics"].keys() == {"network", "linear"}


@pytest.mark.slow
def test_the_ui_runs_it_and_takes_up_an_edit(small, start_ui, eventually):
    import requests

    ui = start_ui(small)

    def ask(query):
        return requests.post(f"{ui.dagster}/graphql", json={"query": query}).json()["data"]

    small.edit("lr=0.01", "lr=0.02", "studies/tiny/method.py")
    small.edit("Provenance) -> None:\n", 'Provenance) -> None:\n    """Just edited."""\n', ASSETS)
    eventually(lambda: {"description": "Just edited."} in ask("{ assetNodes { description } }")["assetNodes"])
    (repository,) = ask("{ repositoriesOrError { ... on RepositoryConnection { nodes { name location { name } } } } }")[
        "repositoriesOrError"
    ]["nodes"]
    selector = (
        f'repositoryLocationName: "{repository["location"]["name"]}", repositoryName: "{repository["name"]}", '
        'jobName: "run_tiny"'
    )
    ask(f"mutation {{ launchRun(executionParams: {{selector: {{{selector}}}}}) {{ __typename }} }}")
    run = ui.run(1)
    assert run.succeeded
    assert run.assets == {"features": "reused"} | dict.fromkeys(["model", "evaluation", "report"], "computed")
