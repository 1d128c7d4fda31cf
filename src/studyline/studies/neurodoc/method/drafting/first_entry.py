"""A first entry, from a scan alone. It states what was measured, and leaves meanings and evidence to its author."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from studyline.errors import InputError, listing
from studyline.settings import parse
from studyline.sources.eeg.files import find_files
from studyline.sources.eeg.formats import bids
from studyline.sources.eeg.settings import Reading
from studyline.studies.neurodoc.data.document import NOTES, SCAN, TASKS
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.data.kernel import Kernel
from studyline.studies.neurodoc.data.markdown import Outline, Part, edited
from studyline.studies.neurodoc.method.auditing import executed
from studyline.studies.neurodoc.method.checks import scan as checks
from studyline.studies.neurodoc.method.drafting.file_names import layout_of
from studyline.studies.neurodoc.method.drafting.proposing import (
    Fields,
    Observations,
    administrative_events,
    identifier,
    proposed_tasks,
)
from studyline.studies.neurodoc.method.drafting.rosters import KeyColumn, key_columns
from studyline.studies.neurodoc.method.editing import amended
from studyline.studies.neurodoc.method.rulebook import LATEST
from studyline.studies.neurodoc.method.survey import Survey, survey

_STANDARD_FACTS = {"age": "subject_age", "age_years": "subject_age", "sex": "subject_sex", "gender": "subject_sex"}
_MOST_UNUSED = 3
_NO_TASK = (
    "none, as no labels were found. If they are in the files' names, capture them under `files` in kernel.yaml. "
    "Then `studyline neurodoc amend PIPELINE` proposes tasks"
)
_KERNEL_PREAMBLE = """\
# The kernel turns files into labelled recordings. After editing it, run `studyline neurodoc amend PIPELINE`.
# `files` was read from the files' names. See that {subject} and the other facts are what they seem.
# If numbers start again in each group of people, capture both: compose: {subject: '{group}-{number}'}
"""
_DOCUMENT = """\
---
{header}---

## Paradigm

<!-- Say what the subjects did. Add the year, url and category to the header. -->

## File scan result

<!-- `studyline neurodoc amend` writes the numbers. Each event's type (event or admin) and meaning are yours. -->

## Tasks

<!-- These follow from the labels alone: check each window, and give each class its meaning. State the design, as in
`design: {{per: recording, trials: [20, 20]}}`, to have the counts checked. A task is Classical once it cites a source
that used this corpus for this target: `evidence: [{{source: ..., author: ..., date: ...}}]`. -->

{tasks}## Data quality notes

{notes}

## Kernel responsibilities

```yaml
super_meta_required: false
status: {status}
```
"""


def draft(data: Path, read: dict[str, object], *, skip_bad: bool, how_to_skip: str = "--skip-bad") -> Entry:
    """With `skip_bad`, the kernel excludes unreadable files and the copies of repeated signals."""
    if not (files := find_files(data, reading := parse(Reading, read, "--read"))):
        raise InputError(f"{data}: holds no recording. `studyline neurodoc scan` names the formats that are read.")
    name = data.name if data.is_dir() else data.name.partition(".")[0]
    in_bids = all(bids.root_of(file) for file in files.values())
    columns, unused = ([], {}) if in_bids else key_columns(data, files, reading)
    kernel: Fields = {"id": identifier(name, "eeg")} | (
        {"files": ["**"]} if in_bids else layout_of(list(files), columns)
    )
    kernel |= {"read": read} if read else {}
    kernel |= _participants(parse(Kernel, kernel, "--read"), files, columns)
    found, seen = _surveyed(kernel, data)
    if (unreadable := found.corpus.unreadable) and not (skip_bad and found.recordings):
        advice = [f"Mend each file, or leave it out with {how_to_skip}."] * bool(found.recordings)
        raise InputError(*(f"{file}: {cause}" for file, cause in unreadable.items()), *advice)
    if untimed := [each.name for each in found.recordings if not each.sampling_rate]:
        raise InputError(f"{listing(untimed, 2)}: the sampling rate is not in the file. Give --read sampling_rate=HZ.")
    copies = {copy: f"It repeats {first}." for first, *others in found.repeated for copy in others}
    added = {"exclude": (unreadable | copies) if skip_bad else {}, "events": seen.state_events()}
    if added := {key: value for key, value in added.items() if value}:
        found, seen = _surveyed(kernel | added, data)
    text = _document(name, found, seen, {} if found.entry.kernel.participants else unused)
    return _with_administrative(amended(replace(found.entry, text=text), found), found)


def redrafted(entry: Entry, data: Path) -> Entry:
    """Amended and, if it has no task, with those that its kernel now allows."""
    seen = Observations()
    found = executed(entry, data, watch=seen.add)
    outline = Outline.of((entry := amended(entry, found)).text, "task.md")
    if not (tasks := outline.section(TASKS)).parts:
        tasks.parts = _task_parts(found, seen)
    return amended(replace(entry, text=outline.text), found)


def announcement(entry: Entry, folder: Path) -> str:
    """What was guessed, and the quality notes."""
    document, kernel = entry.document, entry.kernel
    proposed = ", ".join(task.name for task in document.tasks) or _NO_TASK
    return (
        f"Wrote the entry {folder}.\nFiles: {document.header.files:,}, as {', '.join(kernel.files)}. "
        f"Subjects: {document.header.subjects or 'unknown'}.\nTasks: {proposed}.\n"
        + document.outline.section(NOTES).prose
    )


def _task_parts(found: Survey, seen: Observations) -> list[Part]:
    return [
        Part(3, f"Potential {number}: {task}", f"\n```yaml\n{_yaml(fields)}```\n\n")
        for number, (task, fields) in enumerate(proposed_tasks(found, seen).items(), start=1)
    ]


def _surveyed(kernel: Fields, data: Path) -> tuple[Survey, Observations]:
    seen = Observations()
    return survey(Entry("", _KERNEL_PREAMBLE + _yaml(kernel)), data, watch=seen.add), seen


def _participants(kernel: Kernel, recordings: Iterable[str], columns: list[KeyColumn]) -> Fields:
    subjects = {(kernel.captures(name) or {}).get("subject", "") for name in recordings}
    if not (key := next((each for each in columns if each.names_most(subjects)), None)):
        return {}
    facts = {_STANDARD_FACTS.get(fact := identifier(each), fact): each for each in key.others}
    facts = {"listed_" * (f"{{{fact}}}" in str(kernel)) + fact: each for fact, each in facts.items()}
    return {"participants": {"file": key.file, "key": key.name, "columns": facts}}


def _document(name: str, found: Survey, seen: Observations, unused: dict[str, str]) -> str:
    header = {"rulebook": LATEST, "dataset": name, "category": "Others", "drafted_by": "studyline neurodoc draft"}
    header |= dict.fromkeys(found.header, 0)
    tasks = "".join(part.text for part in _task_parts(found, seen))
    tables = [f"No facts were taken from {name}. {reason}" for name, reason in islice(unused.items(), _MOST_UNUSED)]
    notes = [f"- {' '.join(note.split())}" for note in [*tables, *_notes(found)]] or ["- The scan raised no warning."]
    status = "wait_kernel_update" if any(each.problems for each in found.recordings) else "wait_manual_review"
    return _DOCUMENT.format(header=_yaml(header), tasks=tasks, notes="\n".join(notes), status=status)


def _notes(found: Survey) -> Iterator[str]:
    for check in (checks.repeats, checks.quality, checks.layouts):
        yield from (breach.message for breach in check(found))
    if found.entry.kernel.exclude:
        yield f"The kernel leaves out {listing([re.sub('[<`]', '', each) for each in found.entry.kernel.exclude])}."


def _with_administrative(entry: Entry, found: Survey) -> Entry:
    def mark(fields: Any) -> None:
        for label in administrative_events(found):
            fields["events"][label]["type"] = "admin"

    outline = Outline.of(entry.text, "the draft")
    outline.section(SCAN).edit(mark)
    return replace(entry, text=outline.text)


def _yaml(fields: Fields) -> str:
    return edited("", lambda empty: empty.update(fields))
