import pytest

from studyline import progress


@pytest.mark.parametrize(("seconds", "last"), [(1e-9, ["  reading: file 3 of 3"]), (1000, [])])
def test_a_log_gets_whole_lines_and_only_for_long_work(monkeypatch, capsys, seconds, last):
    monkeypatch.setattr(progress, "_LINE_SECONDS", seconds)
    assert list(progress.counter("reading", "file", "abc")) == list("abc")
    shown = capsys.readouterr()
    assert shown.err.splitlines()[-1:] == last
    assert "\r" not in shown.err
    assert not shown.out
