"""Small downloads, written by hand in the documented layouts. Nobody in them is real."""

from datetime import date
from inspect import cleandoc

import pytest

from studyline.sources.adni_nacc.harmonise import harmonise
from studyline.sources.adni_nacc.settings import ReadingRules


class Result:
    def __init__(self, harmonised):
        self.harmonised = harmonised
        self.visits, self.warnings = harmonised.visits, harmonised.warnings

    def of(self, subject, *columns):
        """A person's values by visit. Dates come as text, and floats are rounded."""
        rows = [tuple(map(_plain, row)) for row in self.visits.filter(subject=str(subject)).select(columns).rows()]
        return rows if len(columns) > 1 else [value for (value,) in rows]

    def counts(self, table):
        counts = self.harmonised.tables.filter(table=table, status="read")
        return counts.select("rows", "used", "failed_qc", "repeated_or_empty", "unmatched").row(0, named=True)

    def warned(self, *words):
        return any(all(word in warning for word in words) for warning in self.warnings)


def _plain(value):
    return round(value, 2) if isinstance(value, float) else str(value) if isinstance(value, date) else value


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    def write(files):
        folder = tmp_path_factory.mktemp("download")
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else f"{cleandoc(content)}\n".encode())
        return folder

    return write


@pytest.fixture(scope="session")
def adni(write):
    return lambda files, **rules: Result(harmonise(write(files), None, ReadingRules(**rules)))


@pytest.fixture(scope="session")
def nacc(write):
    return lambda files, **rules: Result(harmonise(None, write(files), ReadingRules(**rules)))
