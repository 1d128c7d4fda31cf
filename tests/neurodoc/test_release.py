"""Reviewing through the desk, and releasing."""

import json
import shutil
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from studyline.errors import InputError
from studyline.hashing import hash_file
from studyline.review.app import create_app
from studyline.review.decisions import Decision, carry_out, decisions_among
from studyline.review.history import History
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.settings import NeurodocSettings
from studyline.studies.neurodoc.tools.desk import EntryDesk
from studyline.studies.neurodoc.tools.release import release


@pytest.fixture
def desk(corpus):
    return EntryDesk(
        NeurodocSettings(study="neurodoc", datasets={"lights": {"path": corpus.data, "entry": corpus.entry}})
    )


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "reviews.jsonl")


@pytest.fixture
def decide(desk, history):
    def post(action, part=None):
        seen = desk.details("lights").hashes, decisions_among(history.records("lights"))
        carry_out(Decision("lights", part, action, "the tests", "a private note", True, *seen), desk, history)
        return history.standing("lights", desk.items()[0].hashes).state

    return post


@pytest.fixture
def publish(desk, history, tmp_path):
    def write(restricted=False):
        release(desk.settings.datasets, history, tmp_path / "v1", restricted=restricted)
        return json.loads((tmp_path / "v1/manifest.json").read_text())["entries"]["lights"]

    return write


def test_a_completed_entry_is_released_with_a_manifest(corpus, decide, publish, tmp_path):
    assert decide("complete") == "completed"
    described = publish()
    assert described["files"] == {name: hash_file(tmp_path / "v1/lights" / name) for name in ("kernel.yaml", "task.md")}
    assert described["data_files"]["s01.edf"] == hash_file(corpus.data / "s01.edf")
    assert [each["windows"] for each in described["tasks"]["light"]["classes"]] == [24, 24]
    assert Entry.read(tmp_path / "v1/lights") == Entry.read(corpus.entry)
    assert History(tmp_path / "v1/reviews.jsonl").standing("lights", described["hashes"]).by == "the tests"
    with pytest.raises(InputError, match="never overwritten"):
        publish()


def test_a_restricted_release_lists_no_file_and_no_note(decide, publish, tmp_path):
    decide("complete")
    assert "s01" not in json.dumps(publish(restricted=True))
    assert "private" not in (tmp_path / "v1/reviews.jsonl").read_text()


@pytest.mark.parametrize("action", [None, "hallucination", "fix_kernel"])
def test_no_other_entry_is_released(decide, publish, tmp_path, action):
    state = decide(action) if action else "wait_manual_review"
    with pytest.raises(InputError, match=f"its state is {state}"):
        publish()
    assert not (tmp_path / "v1").exists()


@pytest.mark.parametrize(
    ("changed", "change"),
    [
        ("document", lambda corpus: corpus.edit("two lights", "two lamps")),
        ("kernel", lambda corpus: corpus.extend_kernel("# edited")),
        ("data", lambda corpus: corpus.edit("21", "22", "people.csv")),
        ("document, rulebook", lambda corpus: corpus.edit("rulebook: 2", "rulebook: 1")),
    ],
)
def test_any_edit_reopens_an_entry(corpus, decide, publish, changed, change):
    decide("complete")
    change(corpus)
    with pytest.raises(InputError, match=f"its {changed} changed"):
        publish()


def test_an_unfinished_entry_cannot_be_completed(corpus, decide):
    corpus.edit("meaning: slow light, ", "")
    with pytest.raises(InputError, match="cannot be completed"):
        decide("complete")


@pytest.mark.parametrize(
    ("old", "new"), [("year: 2026", "year: ["), ("y: 1,", "y: 5,"), ("length: 4,", "length: 400,")]
)
def test_a_broken_entry_is_shown_with_its_findings(corpus, desk, old, new):
    corpus.edit(old, new)
    details = desk.details("lights")
    assert [each.severity for each in details.findings] == ["error"]
    assert details.hashes == desk.items()[0].hashes
    assert details.panels[-1].code == Entry.read(corpus.entry).text


def test_a_shipped_entry_is_not_edited_in_place():
    dataset = {"simulated": "oddball", "entry": "shipped:simulated_oddball"}
    with pytest.raises(InputError, match="studyline neurodoc copy simulated_oddball"):
        EntryDesk(NeurodocSettings(study="neurodoc", datasets={"a": dataset})).apply("a", "delete", "target")


@pytest.mark.slow
def test_a_person_downgrades_a_task_and_completes_the_entry_in_chromium(corpus, desk, history, publish):
    server = make_server("127.0.0.1", 0, create_app(desk, history, "key"), threaded=True)
    Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline).new_page()
        page.goto(f"http://127.0.0.1:{server.port}/?key=key")
        page.get_by_role("link", name="lights").first.click()
        expect(page.get_by_role("cell", name="6 per recording")).to_have_count(2)
        assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth > 0)") == [True] * 3

        page.locator("details", has=page.locator("form")).first.locator("summary").click()
        form = page.get_by_role("form", name="Decide on light")
        form.get_by_label("Your name").fill("the tests")
        form.get_by_label("Note").fill("The source is only a simulator.")
        form.get_by_role("button", name="Downgrade").click()
        expect(page.get_by_role("heading", name="Potential 1: light")).to_be_visible()

        form = page.get_by_role("form", name="Decide on this item")
        form.get_by_label("I have checked this item myself").check()
        form.get_by_role("button", name="Complete").click()
        expect(page.get_by_role("status")).to_contain_text("Complete")
        assert publish()["tasks"]["light"]["kind"] == "Potential"

        corpus.edit("two lights", "two lamps")
        page.reload()
        expect(page.locator("main")).to_contain_text("awaiting review", ignore_case=True)
    server.shutdown()
