"""Each rule has a minimal broken entry: one that breaks it, and no other unless that follows from it."""

import shutil
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from studyline.errors import InputError
from studyline.studies.neurodoc.data import python_kernel
from studyline.studies.neurodoc.method.checks.windows import frequencies
from studyline.studies.neurodoc.method.rulebook import rulebook
from studyline.studies.neurodoc.method.survey import power_column

PASSES_ON = """
from dataclasses import replace
class Kernel:
    KERNEL_ID = "lights"
    def apply(self, recording):
        return recording
KERNEL = Kernel()
"""
GROUP_TASK = """type: classification
epochs: {method: segmentation, length: 4, overlap: 0}
label: {route: info, field: group}
classes: [{y: 0, values: [a], meaning: A}, {y: 1, values: [b], meaning: B}]
level: raw
split: {by: time_block, folds: 2}
metric: auroc
"""


def edit(*pairs):
    return lambda corpus: [corpus.edit(old, new) for old, new in zip(pairs[::2], pairs[1::2], strict=True)]


def kernel(text, amend=False):
    return lambda corpus: (corpus.extend_kernel(text), corpus.amend() if amend else corpus.rehash())


def python(source, trusted=True):
    def add(corpus):
        (corpus.entry / "kernel.py").write_text(source)
        corpus.rehash()
        if trusted:
            python_kernel.trust(source.encode())

    return add


def data(change):
    """The document is amended afterwards, as if it had been drafted from the faulty data."""
    return lambda corpus: (change(corpus), corpus.amend())


def people(old, new):
    return data(lambda corpus: corpus.edit(old, new, "people.csv"))


def without_tasks(corpus):
    text = (corpus.entry / "task.md").read_text()
    corpus.edit(text[text.index("### Classical") : text.index("## Data quality")], "")


def second_task(fields):
    def put(corpus):
        text = (corpus.entry / "task.md").read_text()
        corpus.edit(text[text.index("type: regression") : text.index("```\n\n## Data quality")], fields)

    return put


def one_class_each(corpus):
    for subject in range(1, 5):
        corpus.record(subject, order=["slow", "slow", "fast", "fast"][subject - 1 : subject] * 12)
    corpus.edit("design: {per: recording, trials: [6, 6]}", "design: {per: dataset, trials: [24, 24]}")


def miswired(corpus):
    """Signals that blend from one electrode to the next along the midline, with one file's names shuffled."""
    names = ["Fpz", "AFz", "Fz", "FCz", "Cz", "CPz", "Pz", "POz", "Oz"]
    mixing = np.exp(-np.abs(np.subtract.outer(range(9), range(9))) / 3)
    for subject in range(1, 5):
        corpus.record(subject, names=names[::3] + names[1::3] + names[2::3] if subject == 2 else names, mixing=mixing)


def unnamed(corpus):
    (corpus.entry / "kernel.yaml").write_text("id: lights\n")
    text = (corpus.entry / "task.md").read_text()
    corpus.edit(text[text.index("### Potential") : text.index("## Data quality")], "")
    corpus.edit("by: subject", "by: run")


def swapped_in_one(order=None):
    def change(corpus):
        edit(", hz: 10", "", ", hz: 15", "")(corpus)
        for subject in range(1, 4):
            corpus.record(subject, order=order)
        other = {"slow": "fast", "fast": "slow"}
        corpus.record(4, order=order, labels=lambda events: [(*each[:2], other[each[2]]) for each in events])

    return data(change)


def groups_at_two_rates(corpus):
    second_task(GROUP_TASK.replace("time_block", "subject"))(corpus)
    for subject in (3, 4):
        corpus.record(subject, rate=256)


def second_opinion(corpus):
    for subject in range(5, 9):
        corpus.record(subject)
    rows = [f"{who},{20 + who},{'ab'[who > 4]},{'xy'[who > 3]}" for who in range(1, 9)]
    (corpus.data / "people.csv").write_text("\n".join(["who,age,group,dx", *rows]))
    corpus.edit("group: group", "group: group, diagnosis: dx", "kernel.yaml")


BROKEN = {
    "scan.groups": data(second_opinion),
    "scan.spellings": people("4,60,b", "4,60,Both"),
    "task.where": edit("type: regression", "type: regression\nwhere: {task: rest}"),
    "scan.wiring": data(miswired),
    "scan.subjects": data(unnamed),
    "windows.idle": lambda corpus: (
        data(lambda corpus: corpus.record(3, labels=lambda events: []))(corpus),
        corpus.edit("per: recording, trials: [6, 6]", "per: dataset, shares: [0.5, 0.5]"),
    ),
    "windows.overreach": edit("tmax: 2}", "tmax: 4.5}"),
    "windows.recoded": swapped_in_one(["slow", "fast"] * 6),
    "windows.contrast": swapped_in_one(),
    "windows.equipment": data(groups_at_two_rates),
    "document.readable": edit("year: 2026", "yaer: 2026"),
    "header.rulebook": edit("rulebook: 2", "rulebook: 1"),
    "header.required": edit("dataset: Simulated lights\n", ""),
    "header.source": edit("year: 2026\n", ""),
    "header.category": edit("Sensory/Response", "Sensory"),
    "document.sections": edit("## Data quality notes", "## Remarks\n\n## Data quality notes"),
    "document.paradigm": edit("Subjects watch two lights.", "<!-- to come -->"),
    "document.notes": edit("- All of it", "All of it"),
    "document.info": edit("  device: {completeness: missing, level: raw}\n", ""),
    "document.event_types": edit("type: admin", "type: other"),
    "document.tasks": without_tasks,
    "document.numbering": edit("Potential 1", "Potential 2"),
    "document.task_names": edit("1: age", "1: light"),
    "document.super_meta": edit("super_meta_required: false", "super_meta_required: true"),
    "review.status": edit("wait_manual_review", "completed"),
    "review.blank": edit("year: 2026", "year: 2026\nmanual_review: approved"),
    "review.kernel_ready": edit("wait_manual_review", "wait_kernel_update"),
    "task.type": edit("type: regression", "type: ranking"),
    "task.method": edit("method: segmentation", "method: sliding"),
    "task.parameters": edit("length: 4,", "length: 4, tmin: 0,"),
    "task.window": edit("tmax: 2}", "tmax: 2000}"),
    "task.route": edit("{route: event}", "{route: events}"),
    "task.label_field": edit("field: subject_age", "field: subject_sex"),
    "task.label_reading": edit("field: subject_age", "field: subject_age, at: onset"),
    "task.classes": edit("y: 1,", "y: 2,"),
    "task.class_events": edit("events: [slow, fast]", "events: [slow]"),
    "task.events_exist": edit("[slow, fast]", "[slow, quick]", "values: [fast]", "values: [quick]"),
    "task.events_not_admin": edit("fast: {type: event", "fast: {type: admin"),
    "task.meanings": edit("meaning: slow light, ", ""),
    "task.level": edit("level: raw\nclasses", "level: super\nclasses", "required: false", "required: true"),
    "task.evidence": edit("evidence: [", "# ["),
    "task.evidence_locatable": edit("author: the tests, ", ""),
    "task.placeholders": edit("author: the tests", "author: TBD"),
    "task.split": edit("by: subject", "by: window"),
    "task.metric": edit("metric: r2", "metric: auroc"),
    "task.design": edit("trials: [6, 6]", "trials: [6]"),
    "task.design_stated": edit("design: {", "# {"),
    "kernel.readable": lambda corpus: corpus.extend_kernel("evnets: []"),
    "kernel.hash": lambda corpus: corpus.extend_kernel("# edited"),
    "kernel.evidence": kernel("read: {rename: {O1: PO7}}"),
    "kernel.exclusions": lambda corpus: ((corpus.data / "old.edf").touch(), kernel("exclude: {old.edf: ''}")(corpus)),
    "kernel.alone": lambda corpus: (python(PASSES_ON)(corpus), (corpus.entry / "ages.json").touch()),
    "scan.exclusions": kernel("exclude: {s2.edf: They withdrew.}"),
    "task.frequencies": edit("hz: 15", "hz: 150"),
    "windows.values": second_task(GROUP_TASK.replace("[b]", "[b, c]").replace("time_block", "subject")),
    "kernel.effects": python("import subprocess\n" + PASSES_ON),
    "kernel.trusted": python(PASSES_ON, trusted=False),
    "scan.executes": lambda corpus: (corpus.data / "people.csv").unlink(),
    "scan.kernel_id": python(PASSES_ON.replace("lights", "other")),
    "scan.coverage": lambda corpus: shutil.copy(corpus.data / "s01.edf", corpus.data / "pilot.edf"),
    "scan.files_readable": lambda corpus: ((corpus.data / "s05.edf").touch(), corpus.edit("files: 4", "files: 5")),
    "scan.usable": data(lambda corpus: corpus.record(1, gain=0)),
    "scan.quality": data(lambda corpus: corpus.record(1, gain=[[1], [1], [0]])),
    "scan.passes_through": python(
        PASSES_ON.replace(
            "return recording",
            "return replace(recording, events=[e._replace(onset_s=e.onset_s + 0.1) for e in recording.events])",
        )
    ),
    "scan.derivations": kernel("events: [{name: answer, at: button}]"),
    "scan.header": edit("sampling_rate: 128", "sampling_rate: 256"),
    "scan.events": edit("count: 24", "count: 25"),
    "scan.misc": edit("info:", "misc: {Force: {level: raw}}\ninfo:"),
    "scan.info": edit("device: {completeness: missing", "device: {completeness: complete"),
    "scan.common_channels": data(lambda corpus: corpus.record(1, names=("F3", "Fz", "F4"))),
    "scan.repeats": data(lambda corpus: shutil.copy(corpus.data / "s01.edf", corpus.data / "s02.edf")),
    "scan.layouts": data(lambda corpus: corpus.record(1, rate=256)),
    "scan.roster": people("4,60,b\n", ""),
    "scan.roster_agrees": people("4,60,b\n", "4,60,b\nsub-04,61,b\n"),
    "scan.ages": people("4,60", "4,999"),
    "windows.dispatch": edit("length: 4,", "length: 400,"),
    "windows.design": data(lambda corpus: corpus.record(1, labels=lambda events: events[1:])),
    "windows.collisions": data(lambda c: c.record(1, labels=lambda e: [(e[1][0] + 0.004, *e[0][1:]), *e[1:]])),
    "windows.losses": edit("tmin: 0, tmax: 2}", "tmin: -6, tmax: 2}"),
    "windows.labelled": lambda corpus: (people("4,60", "4,old")(corpus), corpus.edit("folds: 4", "folds: 3")),
    "windows.split": edit("by: subject, folds: 2", "by: session, folds: 2"),
    "windows.leakage": second_task(GROUP_TASK),
    "windows.frequencies": edit("slow light, hz: 10", "slow light, hz: 15", "fast light, hz: 15", "fast light, hz: 10"),
    "windows.confound": data(one_class_each),
    "windows.order": data(lambda c: [c.record(subject, order=["slow", "fast"] * 6) for subject in range(1, 5)]),
}
FOLLOWS = {
    "windows.recoded": {"windows.contrast"},
    "windows.equipment": {"scan.layouts"},
    "document.info": {"scan.info"},
    "task.type": {"task.route"},
    "task.method": {"task.route", "task.window"},
    "scan.usable": {"windows.split"},
    "scan.common_channels": {"scan.layouts"},
    "scan.roster": {"windows.labelled", "windows.split"},
}


def test_the_sound_entry_breaks_no_rule(sound_corpus):
    found = sound_corpus.audit()
    assert found.findings == []
    assert [outcome.windows.height for outcome in found.survey.outcomes] == [48, 40]


@pytest.mark.parametrize("rule", [rule.id for rule in rulebook().rules])
def test_a_minimal_broken_entry_breaks_its_rule(corpus, rule):
    BROKEN[rule](corpus)
    assert corpus.broken_rules() == {rule} | FOLLOWS.get(rule, set())


def test_a_finding_keeps_the_names_of_files_out_of_its_message(corpus):
    BROKEN["scan.repeats"](corpus)
    (finding,) = corpus.audit().findings
    assert "s01" not in finding.message
    assert finding.where == ["s01.edf = s02.edf"]


@pytest.mark.parametrize("rule", ["kernel.trusted", "kernel.effects"])
def test_a_kernel_that_is_refused_never_runs(corpus, rule, capsys):
    source = "import shutil\n" * (rule == "kernel.effects") + "print('it ran')\n" + PASSES_ON
    python(source, trusted=rule == "kernel.effects")(corpus)
    assert corpus.broken_rules() == {rule}
    with pytest.raises(InputError, match=r"kernel\.py"):
        corpus.amend()
    assert "it ran" not in capsys.readouterr().out


@pytest.mark.parametrize("heading", ["#### Potential 1: age", "###Potential 1: age", "# Potential 1: age", ""])
def test_a_mistyped_heading_drops_no_task_in_silence(corpus, heading):
    corpus.edit("### Potential 1: age", heading)
    (finding,) = corpus.audit().findings
    assert "belong to no task" in finding.described()


def test_a_table_that_no_hash_would_cover_is_refused(corpus):
    corpus.edit("people.csv", ".private/people.csv", "kernel.yaml")
    assert corpus.broken_rules() == {"kernel.readable"}


def test_a_subject_who_lost_every_trigger_is_named(corpus):
    corpus.edit("per: recording", "per: subject")
    data(lambda corpus: corpus.record(3, labels=lambda events: []))(corpus)
    assert [(each.rule, each.where) for each in corpus.audit().findings] == [
        ("windows.design", ["3 has 0 / 0"]),
        ("windows.idle", ["s03.edf"]),
    ]


def test_a_task_uses_only_the_recordings_that_it_selects(corpus):
    data(lambda corpus: corpus.record(3, labels=lambda events: []))(corpus)
    corpus.edit("type: classification", "type: classification\nwhere: {group: A}")
    found = corpus.audit()
    assert (found.findings, set(found.survey.outcomes[0].windows["subject"])) == ([], {"1", "2"})
    corpus.edit("group: A", "group: c")
    assert corpus.broken_rules() == {"windows.dispatch"}


def test_a_file_whose_name_the_table_contradicts_is_named(corpus):
    for subject, group in enumerate("aaab", start=1):
        (corpus.data / f"s0{subject}.edf").rename(corpus.data / f"{group}{subject}.edf")
    corpus.edit("s{subject}", "{group}{subject}", "kernel.yaml")
    corpus.amend()
    assert [(each.rule, each.where) for each in corpus.audit().findings] == [("scan.roster_agrees", ["a3.edf: group"])]


def test_a_comma_in_a_meaning_gets_a_hint(corpus):
    corpus.edit("meaning: slow light", "meaning: slow, red light")
    assert "quote a text that holds a comma" in corpus.audit().findings[0].described()


def test_a_trait_that_changes_in_one_person_still_leaks(corpus):
    for subject in range(5, 9):
        corpus.record(subject)
    for number, age in enumerate([21, 34, 47, 60, 21, 34, 47, 61]):
        (corpus.data / f"s{number + 1:02}.edf").rename(corpus.data / f"s{number % 4 + 1}_{number // 4}_{age}.edf")
    (corpus.entry / "kernel.yaml").write_text("id: lights\nfiles: ['s{subject}_{session}_{subject_age}.edf']\n")
    corpus.edit("by: subject, folds: 4", "by: session, folds: 4")
    corpus.amend()
    assert corpus.broken_rules() == {"windows.leakage"}


def test_forty_frequencies_that_nobody_responds_to_raise_no_alarm():
    stated, random = {y: 8 + y / 5 for y in range(40)}, np.random.default_rng(0)
    labels = pl.DataFrame({"y": np.tile(np.arange(40.0), 18), "subject": np.repeat(list("abc"), 240)})
    powers = {power_column(hz): random.normal(size=720) for hz in stated.values()}
    task = SimpleNamespace(classes=[SimpleNamespace(y=y, hz=hz) for y, hz in stated.items()])
    outcome = SimpleNamespace(task=task, windows=labels.with_columns(recording="subject", **powers))
    assert list(frequencies(outcome, false_alarms=0.01)) == []


@pytest.mark.parametrize(
    ("returned", "rule"),
    [
        ("replace(recording, facts=recording.facts | {'device': None})", None),
        ("replace(recording, events=[tuple(each) for each in recording.events])", None),
        ("replace(recording, eeg=recording.eeg[:1])", "scan.passes_through"),
        ("replace(recording, misc={'force': [1, 2]})", "scan.files_readable"),
        ("replace(recording, events=['cue'])", "scan.files_readable"),
        ("recording.eeg.fill(0)", "scan.files_readable"),
        ("None", "scan.files_readable"),
    ],
)
def test_whatever_a_python_kernel_returns_is_taken_or_named(corpus, returned, rule):
    python(PASSES_ON.replace("return recording", f"return {returned}"))(corpus)
    assert next((each.rule for each in corpus.audit().findings), None) == rule


def test_trust_ends_with_any_edit(corpus):
    python(PASSES_ON)(corpus)
    assert corpus.broken_rules() == set()
    corpus.extend_kernel("# edited", "kernel.py")
    corpus.rehash()
    assert corpus.broken_rules() == {"kernel.trusted"}


def test_released_rulebooks_never_change():
    """Approvals are bound to these hashes. A new rule belongs in a new version."""
    assert [rulebook(version).hash[:12] for version in (1, 2)] == ["7062c948189d", "53483ddd0541"]
