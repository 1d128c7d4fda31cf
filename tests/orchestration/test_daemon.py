"""Schedules and watching, under the daemon that `studyline ui` starts."""

from contextlib import contextmanager

import polars as pl
import pytest

pytestmark = pytest.mark.slow


@contextmanager
def half_copied(lab, tmp_path):
    """More people, whose file stalls at the end of a row, where it could pass for whole."""
    (tmp_path / lab.tiny.NEW_DATA).parent.mkdir(parents=True)
    lab.tiny.write_inputs(tmp_path, people=200)
    rows = (tmp_path / lab.tiny.NEW_DATA).read_bytes().splitlines(keepends=True)
    with (lab.root / lab.tiny.NEW_DATA).open("wb", buffering=0) as file:
        file.writelines(rows[:100])
        yield
        file.writelines(rows[100:])


def folds(lab):
    return dict(pl.read_csv(lab.root / "data/tiny/evaluation/stages.csv").select("id", "fold").iter_rows())


def test_watching(lab, start_ui, eventually, tmp_path):
    lab.edit("seed: 0", "watch: true\nquiet_seconds: 2")
    ui, watched, before = start_ui(lab), {"dagster/sensor_name": "watch_tiny"}, folds(lab)
    assert list(ui.run(0, **watched).assets.values()) == ["reused"] * 9

    def last_skipped_for(reason):
        (state,) = ui.instance.all_instigator_state()
        ticks = ui.instance.get_ticks(state.instigator_origin_id, state.selector_id, limit=2)
        return any(reason in (tick.skip_reason or "") for tick in ticks)

    eventually(lambda: last_skipped_for("No file has changed"))
    with half_copied(lab, tmp_path):
        eventually(lambda: last_skipped_for("is still being written"))
    assert list(ui.run(1, **watched).assets.values()) == ["computed"] * 9
    assert len(after := folds(lab)) == 200
    assert before.items() < after.items()

    good = lab.files("data/tiny/model")
    lab.tiny.corrupt_inputs(lab.root)
    failed = ui.run(2, **watched)
    assert (failed.succeeded, list(failed.assets)) == (False, ["harmonised", "cohort"])
    assert lab.files("data/tiny/model") == good
    eventually(lambda: last_skipped_for("No file has changed"))
    assert ui.instance.get_runs_count() == 1 + 3


def test_a_schedule(lab, start_ui, eventually, tmp_path):
    lab.edit("seed: 0", "schedule: '* * * * *'\nquiet_seconds: 2")
    ui, scheduled = start_ui(lab), {"dagster/schedule_name": "schedule_tiny"}
    assert list(ui.run(0, **scheduled).assets.values()) == ["reused"] * 9

    def is_waiting():
        latest = ui.instance.get_runs(limit=1)[0]
        return any("is still being written" in entry.user_message for entry in ui.instance.all_logs(latest.run_id))

    with half_copied(lab, tmp_path):
        eventually(is_waiting)
    assert ui.run(1, **scheduled).succeeded
    assert len(folds(lab)) == 200
    assert len(lab.mlflow().search_model_versions()) == 2
