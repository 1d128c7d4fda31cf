"""Whatever is written in a pipeline file, it is read or refused with a message."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.errors import InputError
from studyline.orchestration.catalogue import shipped_names
from studyline.orchestration.pipeline import load_pipeline
from studyline.orchestration.workspace import Workspace

VALUES = [
    *("0", "-1", "1", "3", "0.5", "1e99", ".nan", "true", "null", "''", "word", "2024-02-30", "'${UNSET_NAME}'"),
    *("[]", "[1, 2]", "[word]", "[[]]", "[null]", "[{}]", "{}", "{word: 1}", "{1: 2}", "{word: {}}", "{word: null}"),
]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    (root := tmp_path_factory.mktemp("properties")).joinpath("pipelines").mkdir()
    return Workspace(root)


def read_or_refuse(workspace, text, *overrides):
    (workspace.pipelines / "edited.yaml").write_text(text)
    with suppress(InputError):
        assert load_pipeline(workspace, "edited", overrides).study.assets


@pytest.mark.parametrize("study", shipped_names())
@settings(derandomize=True, deadline=None, max_examples=60)
@given(data=st.data())
def test_any_value_under_any_key(study, workspace, checkout, data):
    lines = (checkout / "tests/public_surface.txt").read_text().splitlines()
    keys = [line.partition(".")[2] for line in lines if line.startswith(f"key {study}.") and " = " not in line]
    key, value = data.draw(st.sampled_from(keys)).replace("*", "word"), data.draw(st.sampled_from(VALUES))
    read_or_refuse(workspace, (checkout / f"pipelines/{study}.yaml").read_text(), f"{key}={value}")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(shipped_names()),
    st.floats(0.3, 1),
    st.integers(0, 9),
    st.text(":{}[],'\"&*!|>#-?%@ \n\ta1<", max_size=4),
)
def test_any_edit_of_a_demo(workspace, checkout, study, where, length, typed):
    text = (checkout / f"pipelines/{study}.yaml").read_text()
    start = int(where * len(text))
    read_or_refuse(workspace, text[:start] + typed + text[start + length :])
