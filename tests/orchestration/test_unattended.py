"""The settings of schedules and watching, and telling a whole file from one that is still arriving."""

import os
import time

import pytest

from studyline.orchestration import arrival
from studyline.orchestration.pipeline import load_pipeline
from studyline.orchestration.workspace import Workspace


@pytest.mark.parametrize("line", ["nightly", "'0 2 * *'", "'61 2 * * *'", "'0 0 31 2 *'", "'0 0 2 * * *'"])
def test_a_faulty_schedule_is_refused_with_an_example(fresh, line):
    fresh.edit("seed: 0", f"schedule: {line}")
    assert (
        'schedule: Expected minute, hour, day, month and weekday, as in "0 2 * * *"' in fresh.run(status=2)["errors"][0]
    )


def test_scheduling_watching_and_a_cluster_make_nothing_stale(lab):
    lab.edit("seed: 0", "schedule: 0 2 * * *\nwatch: true\nquiet_seconds: 5")
    lab.edit("workers: 1", "cluster: '${NOT_SET}', memory_gb: 1")
    assert lab.computed() == []


def test_a_file_is_whole_once_it_is_quiet_closed_and_has_no_partial_download(fresh, monkeypatch):
    pipeline, table = load_pipeline(Workspace(fresh.root), "tiny"), fresh.root / fresh.tiny.NEW_DATA
    before = arrival.signature(pipeline)
    fresh.tiny.write_inputs(fresh.root)
    os.utime(table, (0, 0))  # as `cp -p` does
    assert arrival.signature(pipeline) != before
    assert "has just changed" in arrival.still_arriving(pipeline)

    later = time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    with table.open("rb"):
        assert arrival.still_arriving(pipeline) is None
    with table.open("ab"):
        assert arrival.still_arriving(pipeline) == "data/raw/cohort.csv is still being written"
    table.with_name("cohort.csv.part").touch()
    assert "unfinished download" in arrival.still_arriving(pipeline)


def test_a_folder_is_not_whole_while_rsync_fills_a_hidden_file_in_it(fresh, monkeypatch):
    (fresh.root / "pipelines/ad.yaml").write_text("study: elpac\nsource: {kind: adni_nacc, adni: data/raw}")
    pipeline, later = load_pipeline(Workspace(fresh.root), "ad"), time.time() + 60
    monkeypatch.setattr(time, "time", lambda: later)
    with (fresh.root / "data/raw/.DXSUM.csv.Xy12Zq").open("wb"):
        assert "is still being written" in arrival.still_arriving(pipeline)
    assert arrival.still_arriving(pipeline) is None
