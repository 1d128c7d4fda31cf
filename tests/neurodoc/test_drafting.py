import shutil

import numpy as np
import polars as pl
import pytest

from studyline.errors import InputError
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.data.kernel import Kernel
from studyline.studies.neurodoc.data.simulation import write_imagery
from studyline.studies.neurodoc.method.auditing import audit_entry, executed
from studyline.studies.neurodoc.method.drafting.file_names import layout_of
from studyline.studies.neurodoc.method.drafting.first_entry import announcement, draft, redrafted
from studyline.studies.neurodoc.method.editing import amended, downgraded, upgraded, without_task


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ([f"Subject0{s}_{c}.edf" for s in range(3) for c in (1, 2)], "Subject{subject}_{condition}.edf"),
        (["S003R01.edf", "S003R02.EDF"], "S{subject}R{run}.edf"),
        ([f"P{s}_{c}.bdf" for s in (1, 12) for c in ("rest", "eyes_open")], "P{subject}_{condition}.bdf"),
        ([f"{s}/{c}.set" for s in ("ab", "cd", "ef") for c in ("rest", "task")], "{subject}/{condition}.set"),
        ([f"{g}/sub-{g[0]}{s}.fif" for g in ("mdd", "hc") for s in "xy"], "{group}/sub-{subject}.fif"),
        ([f"{g}/sub-{g[0]}{s}.fif" for g in ("mdd", "hc") for s in "12"], "{group}/sub-{subject}.fif"),
        ([f"{g}_{s}.edf" for g in ("rest", "task") for s in "123"], "{condition}_{subject}.edf"),
        (
            [f"{s}-{c}-{r}.csv" for s in ("Jose\u0301", "Zoë", "Al") for c in ("calm", "busy") for r in "12"],
            "{subject}-{condition}-{run}.csv",
        ),
        (["sub1/2017-02-04-15_55_07.csv", "sub2/2018-04-15-17.31.22.csv"], "sub{subject}/*.csv"),
        (["sub-01/sub-01_ses-a.edf", "sub-02/sub-02_ses-b.vhdr"], "sub-{subject}/sub-*_ses-{session}.*"),
        *(
            (
                [form.format(s, c) for s in ("José García", "Jean-Luc Noël", "Al") for c in ("repos", "calcul mental")],
                found,
            )
            for form, found in (
                ("{0}/{0} - {1}.edf", "{subject}/* - {condition}.edf"),
                ("{0}_{1}.edf", "{subject}_{condition}.edf"),
            )
        ),
        (["monday.edf", "a {b} c.edf", "3.edf"], "*.edf"),
        (["rest.edf", "rest_2.edf"], "*.edf"),
    ],
)
def test_a_corpus_s_layout_is_read_from_its_names(names, pattern):
    assert layout_of(names) == {"files": [pattern]}
    assert all(Kernel(id="k", files=pattern).captures(name) is not None for name in names)


@pytest.mark.parametrize(
    "names",
    [
        [f"{group}0{number}.edf" for group in "hs" for number in "123"],
        [f"{group}/Paciente{number}.edf" for group in ("AD", "Healthy") for number in "123"],
        [
            f"{group}{number}.edf"
            for group, numbers in (("PD", ["10", "11"]), ("HC", range(10, 14)))
            for number in numbers
        ],
        [f"{g}/{g[0]}X0{n} {c}.edf" for g in ("Patients", "Controls") for n in "123" for c in ("EC", "EO")],
    ],
)
def test_numbers_that_start_again_in_each_group_are_different_people(names):
    kernel = Kernel(id="k", **layout_of(names))
    assert len({kernel.captures(name)["subject"] for name in names}) == 6


def test_a_table_tells_which_part_of_the_names_is_the_subject(corpus):
    for number, name in enumerate(["AB01", "CD01", "AB02", "EF17"], start=1):
        (corpus.data / f"s0{number}.edf").rename(corpus.data / f"{name} EC.edf")
        corpus.edit(f"\n{number},", f"\n{name},", "people.csv")
    entry = draft(corpus.data, {}, skip_bad=False)
    assert (entry.kernel.files, entry.kernel.participants.key) == (("{subject} EC.edf",), "who")
    assert entry.document.scan.info["subject_age"].completeness == "complete"


def test_a_table_of_the_patients_lends_the_controls_nothing(corpus):
    for number, name in enumerate(["Patients/s1", "Patients/s2", "Controls/s1", "Controls/s2"], start=1):
        (corpus.data / name).parent.mkdir(exist_ok=True)
        (corpus.data / f"s0{number}.edf").rename(corpus.data / f"{name}.edf")
    (corpus.data / "people.csv").write_text("who,age\ns1,70\ns2,80\n")
    entry = draft(corpus.data, {}, skip_bad=False)
    assert (entry.document.header.subjects, entry.kernel.participants) == (4, None)
    assert "No facts were taken from people.csv" in announcement(entry, corpus.entry)


def test_a_name_saved_on_macos_is_the_table_s(corpus):
    (corpus.data / "s01.edf").rename(corpus.data / "sJose\u0301.edf")
    corpus.edit("\n1,", "\nJos\u00e9,", "people.csv")
    assert corpus.broken_rules() == set()


def test_tasks_are_proposed_again_once_the_kernel_gives_labels(corpus):
    entry = without_task(without_task(Entry.read(corpus.entry), "light"), "age")
    again = redrafted(entry, corpus.data)
    assert [task.name for task in again.document.tasks] == ["events", "group"]
    assert "Subjects watch two lights." in again.text
    assert redrafted(again, corpus.data) == again


def test_a_proposal_leaves_out_responses_single_markers_and_other_paradigms(corpus):
    for subject in range(1, 5):
        corpus.record(
            subject, labels=lambda e: [*e, (1.0, 0.0, "S 99"), *((at + 1, 0.0, "Response/R1") for at, *_ in e)]
        )
        (corpus.data / f"s0{subject}.edf").rename(corpus.data / f"s{subject}_lights.edf")
        corpus.record(10 + subject, labels=lambda events: [])
        (corpus.data / f"s1{subject}.edf").rename(corpus.data / f"s{subject}_rest.edf")
    found = audit_entry(draft(corpus.data, {}, skip_bad=False), corpus.data)
    task = found.entry.document.tasks[0]
    assert (task.epochs.events, task.where) == (("fast", "slow"), {"condition": ("lights",)})
    assert "windows.idle" not in {each.rule for each in found.findings}


def test_a_draft_runs_but_claims_nothing_and_cannot_be_completed(corpus):
    entry = draft(corpus.data, {}, skip_bad=False)
    found, document = audit_entry(entry, corpus.data), entry.document
    assert not found.errors
    assert {each.rule for each in found.findings if each.severity == "unfinished"} == {
        "document.paradigm",
        "task.meanings",
    }
    assert [(task.kind, task.name, task.split.by, task.evidence) for task in document.tasks] == [
        ("Potential", "events", "subject", ()),
        ("Potential", "group", "subject", ()),
    ]
    assert {name: row.type for name, row in document.scan.events.items()} == {
        "fast": "event",
        "slow": "event",
        "start": "admin",
    }
    assert entry.kernel.participants.columns == {"subject_age": "age", "group": "group"}
    assert (entry.kernel.evidence, document.header.url, document.header.manual_review) == ((), "", None)


def test_a_bids_tree_is_drafted_from_its_sidecars(tmp_path):
    write_imagery(tmp_path, subjects=2)
    found = audit_entry(draft(tmp_path, {}, skip_bad=False), tmp_path)
    assert not found.errors
    assert found.entry.document.tasks[0].epochs.events == ("left", "right")
    assert found.entry.document.scan.info["subject_age"].completeness == "complete"


def test_a_column_of_states_becomes_events_and_is_split_by_time(tmp_path):
    eeg = np.random.default_rng(0).normal(0, 10, (2, 7680))
    pl.DataFrame({"O1": eeg[0], "O2": eeg[1], "eyes": np.arange(7680) // 384 % 2}).write_csv(file := tmp_path / "a.csv")
    with pytest.raises(InputError, match="--read sampling_rate"):
        draft(file, {}, skip_bad=False)
    found = audit_entry(draft(file, {"sampling_rate": 128}, skip_bad=False), file)
    (task,) = found.entry.document.tasks
    assert (found.errors, task.level, task.split.by, task.epochs.method) == ([], "super", "time_block", "long_event")


def test_leaving_bad_files_out_is_the_user_s_choice(corpus):
    (corpus.data / "s05.edf").write_bytes((corpus.data / "s01.edf").read_bytes()[:5000])
    shutil.copy(corpus.data / "s01.edf", corpus.data / "s06.edf")
    with pytest.raises(InputError, match=r"(?s)s05\.edf: .*--skip-bad"):
        draft(corpus.data, {}, skip_bad=False)
    entry = draft(corpus.data, {}, skip_bad=True)
    assert list(entry.kernel.exclude) == ["s05.edf", "s06.edf"]
    assert not audit_entry(entry, corpus.data).errors


def test_amending_rewrites_only_what_is_measured(corpus):
    corpus.edit("events:", "events_note: There are 24 of each.\nevents:")
    before = Entry.read(corpus.entry)
    assert amended(before, executed(before, corpus.data)) == before
    corpus.record(5)
    corpus.amend()
    after = Entry.read(corpus.entry)
    scan = after.document.scan
    assert (after.document.header.files, scan.events["slow"].count, scan.events_note) == (5, 30, "")
    assert (scan.events["slow"].meaning, scan.info["subject_age"].completeness) == ("the slow light", "partial")
    assert "# a comment of the author's" in after.text
    assert after.text.partition("## Tasks")[2] == before.text.partition("## Tasks")[2]


def test_a_mended_kernel_sends_its_document_to_review(corpus):
    corpus.edit("wait_manual_review", "wait_kernel_update")
    corpus.amend()
    assert corpus.broken_rules() == {"review.kernel_ready"}
    corpus.extend_kernel("events: [{name: whole}]")
    corpus.amend()
    assert corpus.broken_rules() == set()


def test_an_upgrade_supplies_the_new_fields_once(corpus):
    for text in ("split: {by: subject, folds: 4}\n", "metric: r2\n", "metric: balanced_accuracy\n"):
        corpus.edit(text, "")
    corpus.edit("rulebook: 2", "rulebook: 1")
    assert corpus.broken_rules() == {"header.rulebook"}
    once = upgraded(Entry.read(corpus.entry))
    assert once.document.header.rulebook == 2
    assert [(task.split.folds, task.metric) for task in once.document.tasks] == [(2, "balanced_accuracy"), (5, "r2")]
    assert upgraded(once) == once


def test_a_document_from_a_later_release_is_refused(corpus):
    corpus.edit("rulebook: 2", "rulebook: 3")
    for action in (corpus.audit, lambda: upgraded(Entry.read(corpus.entry))):
        with pytest.raises(InputError, match="Upgrade Studyline"):
            action()


def test_downgrading_and_deleting_keep_the_document_sound(corpus):
    entry = downgraded(Entry.read(corpus.entry), "light")
    assert [(task.kind, task.number, task.name) for task in entry.document.tasks] == [
        ("Potential", 1, "light"),
        ("Potential", 2, "age"),
    ]
    entry = without_task(entry, "light")
    assert [(task.number, task.name) for task in entry.document.tasks] == [(1, "age")]
    assert audit_entry(entry, corpus.data).findings == []


def test_a_document_saved_on_windows_has_the_same_hashes(corpus):
    before = corpus.audit().hashes
    for file in corpus.entry.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert corpus.audit().hashes == before


def test_recordings_behind_a_linked_folder_are_hashed(corpus, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (corpus.data / "more").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(corpus.data)
    before = corpus.audit().hashes["data"]
    shutil.copy(corpus.data / "s01.edf", elsewhere)
    assert corpus.audit().hashes["data"] != before
