import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.errors import InputError
from studyline.studies.neurodoc.data.document import Document
from studyline.studies.neurodoc.data.markdown import Outline

PIECES = [*":{}[]-#`'\n 1a", "\n## ", "\n### ", "\n```yaml\n", "\n```\n", "\n---\n", "<!--", "null"]


@pytest.fixture(scope="module")
def texts(checkout):
    return [file.read_text() for file in sorted(checkout.glob("src/studyline/studies/neurodoc/entries/*/task.md"))]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, 99), st.floats(0, 1), st.integers(0, 40), st.lists(st.sampled_from(PIECES), max_size=3))
def test_any_edit_is_refused_or_read_and_written_back_to_the_same_document(texts, which, where, length, typed):
    text = texts[which % len(texts)]
    start = int(where * len(text))
    edited = text[:start] + "".join(typed) + text[start + length :]
    try:
        Document.parse(edited)
    except InputError:
        return
    written = Outline.of(edited, "task.md").text
    assert Outline.of(written, "task.md").text == written
    assert Document.parse(written).tasks == Document.parse(edited).tasks
