"""A study with an asset for each data set, tools of its own, a review history and an extra."""

import shutil

import pytest

from studyline.review.desk import Action
from studyline.review.history import COMPLETED, History
from studyline.studies.neurodoc.data.simulation import write_imagery

pytestmark = pytest.mark.slow

RECORDING = "data/raw/oddball/subject1/oddball.csv"


@pytest.fixture(scope="module")
def first_run(tiny_lab):
    lab = tiny_lab("neurodoc")
    lab.edit("[band_power, eegnet]", "[band_power]")
    lab.result = lab.run()
    return lab


@pytest.fixture
def lab(first_run, tmp_path):
    return first_run.copy(tmp_path / "lab")


def report(lab):
    return (lab.root / "data/tiny/report/index.html").read_text()


def test_adding_a_data_set_recomputes_no_other(lab):
    write_imagery(lab.root / "data/raw/imagery", subjects=2)
    drafted = lab.studyline("neurodoc", "draft", "data/raw/imagery", "--output", "entries/imagery")
    lab.edit("datasets:\n", f"datasets:\n  {drafted.stdout.partition('add: ')[2]}")
    assert set(lab.computed()) == {
        "imagery_entry",
        "imagery_windows",
        "imagery_band_power_scores",
        "evaluation",
        "report",
    }
    lab.edit("[band_power]", "[band_power, cca]")
    assert set(lab.computed()) == {"imagery_cca_scores", "oddball_cca_scores", "evaluation", "report"}


def test_an_unreviewed_entry_runs_marked_until_a_person_completes_it(first_run, lab):
    assert first_run.result["metrics"]["entries_completed"] == 0
    assert "1 unreviewed" in first_run.result["claims"][0]["data"]
    assert "Unreviewed: oddball" in report(lab)
    refused = lab.studyline("neurodoc", "release", "tiny", "--output", "v1")
    assert (refused.returncode, "wait_manual_review" in refused.stderr) == (2, True)

    hashes = lab.json("neurodoc", "check", "tiny")["entries"]["oddball"]["hashes"]
    History(lab.root / "reviews/tiny.jsonl").decide(
        "oddball", Action("complete", "", "", COMPLETED), by="tests", note="", hashes=hashes
    )
    assert lab.computed() == ["evaluation", "report"]
    assert "Unreviewed" not in report(lab)


def test_an_edited_kernel_fails_its_check_until_the_document_is_amended(lab):
    lab.edit("id: oddball", "id: oddball\nevents: [{name: whole}]", "entries/oddball/kernel.yaml")
    assert "kernel.hash" in lab.json("neurodoc", "check", "tiny", status=2)["errors"][0]
    assert "+  whole: {count: 2" in lab.studyline("neurodoc", "amend", "tiny").stdout
    assert "nothing to upgrade" in lab.studyline("neurodoc", "upgrade", "tiny").stdout
    assert lab.json("neurodoc", "check", "tiny")["entries"]["oddball"]["state"] == "wait_manual_review"
    assert [(each.action, each.person) for each in History(lab.root / "reviews/tiny.jsonl").records()] == [
        ("amend", False)
    ]


def test_a_python_kernel_runs_only_once_it_is_trusted(lab, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    source = "class KERNEL:\n    KERNEL_ID = 'oddball'\n    apply = staticmethod(lambda recording: recording)\n"
    (lab.root / "entries/oddball/kernel.py").write_text(source)
    for command in (["run", "tiny"], ["neurodoc", "amend", "tiny"]):
        assert "studyline neurodoc trust" in lab.studyline(*command).stderr
    for command in (["trust", "tiny", "oddball"], ["amend", "tiny"], ["check", "tiny"]):
        assert lab.studyline("neurodoc", *command).returncode == 0


def test_a_restricted_run_names_no_file(lab):
    lab.edit("study: neurodoc", "study: neurodoc\nrestricted: true")
    lab.tiny.corrupt_inputs(lab.root)
    done = lab.studyline("run", "tiny")
    assert (done.returncode, "scan.repeats" in done.stderr, "subject1" in done.stdout + done.stderr) == (2, True, False)
    assert "subject1" not in report(lab)


def test_a_scan_describes_a_file(lab):
    shown = lab.json("neurodoc", "scan", RECORDING, "--read", "rename.TP9=T7")
    assert (shown["sampling_rate"], shown["duration_s"], shown["events"], shown["warnings"]) == (
        256,
        85,
        {"1": 80, "2": 20},
        [],
    )
    first, *_, last = shown["channels"]
    assert (first["name"], first["type"], first["label"], len(first["position"])) == ("TP9", "eeg", "T7", 3)
    assert (last["name"], last["type"], last["position"]) == ("Marker", "stim", None)


def test_a_scan_of_a_folder_names_copies_and_bad_files(lab):
    shutil.copy(lab.root / RECORDING, lab.root / "data/raw/oddball/copy.csv")
    for name in ("bad.edf", "other.xdf"):
        (lab.root / "data/raw/oddball" / name).write_text("not a recording")
    assert lab.json("neurodoc", "scan", "data/raw/oddball", status=2)["errors"][0].startswith("bad.edf: ")
    shown = lab.json("neurodoc", "scan", "data/raw/oddball", "--skip-bad")
    assert (shown["repeated"], list(shown["unreadable"])) == (
        [["copy.csv", "subject1/oddball.csv"]],
        ["bad.edf", "other.xdf"],
    )
    assert len(shown["warnings"]) == 3


def test_a_new_pipeline_brings_an_entry_that_runs(lab):
    assert lab.studyline("new", "mine", "--study", "neurodoc", "--data", "data/raw/oddball").returncode == 0
    assert "entries/oddball_2" in (lab.root / "pipelines/mine.yaml").read_text()
    assert lab.computed("--until", "oddball_windows", pipeline="mine") == ["oddball_entry", "oddball_windows"]


def test_a_missing_extra_disables_only_its_study(lab, monkeypatch):
    monkeypatch.setattr("studyline.orchestration.study.find_spec", lambda module: module != "mne")
    for command in (["run", "tiny"], ["neurodoc", "scan", RECORDING]):
        done = lab.studyline(*command)
        assert (done.returncode, 'pip install "studyline[eeg]"' in done.stderr) == (2, True)
    assert lab.studyline("status", "elpac").returncode == 0
