"""The edits that tools make to a task document. What its author wrote stays, and an edit made twice changes nothing."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import unified_diff
from functools import partial
from typing import Any

import mne

from studyline.errors import InputError, suggestion
from studyline.studies.neurodoc.data.document import DOCUMENT, KERNEL, SCAN, TASKS, Document
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.data.language import Task
from studyline.studies.neurodoc.data.markdown import Outline, Part
from studyline.studies.neurodoc.method.rulebook import LATEST, Upgrade, rulebook
from studyline.studies.neurodoc.method.survey import Survey

_UNWRITTEN = {"events": {"type": "event", "meaning": ""}, "misc": {}, "info": {}}


def amended(entry: Entry, found: Survey) -> Entry:
    """With the numbers and tables that the kernel now gives."""
    if causes := [f"{name}: {cause}" for name, cause in found.corpus.unreadable.items()]:
        raise InputError(*causes, "Mend each file, or skip it by listing it under the kernel's `exclude`.")
    if not found.recordings:
        raise InputError(
            f"kernel.yaml: it selects none of the {len(found.corpus.found):,} files found. See its `files`."
        )
    document = Document.parse(entry.text)
    numbers = {key: _plain(value) for key, value in found.header.items() if getattr(document.header, key) != value}
    document.outline.edit_header(lambda header: header.update(numbers))
    _section(document.outline, SCAN).edit(partial(_rescan, document, found))
    if document.scan.kernel_sha256 not in ("", entry.kernel_hash):
        _section(document.outline, KERNEL).edit(lambda fields: fields.update(status="wait_manual_review"))
    return _with_levels(entry, document.outline)


def upgraded(entry: Entry) -> Entry:
    """To the latest rulebook."""
    document = Document.parse(entry.text)
    for version in range(rulebook(document.header.rulebook).version + 1, LATEST + 1):
        for part in document.outline.section(TASKS).parts:
            for step in rulebook(version).upgrade:
                part.edit(partial(_supply, step))
    document.outline.edit_header(lambda header: header.update(rulebook=LATEST))
    return replace(entry, text=document.outline.text) if document.header.rulebook < LATEST else entry


def downgraded(entry: Entry, name: str) -> Entry:
    tasks = entry.document.tasks
    if _named(tasks, name).kind == "Potential":
        raise InputError(f"The task {name} is already Potential.")
    return _with_kinds(entry, {task.name: task.kind for task in tasks} | {name: "Potential"})


def without_task(entry: Entry, name: str) -> Entry:
    tasks = entry.document.tasks
    return _with_kinds(entry, {task.name: task.kind for task in tasks if task is not _named(tasks, name)})


def changed_lines(before: Entry, after: Entry) -> str:
    lines = list(unified_diff(before.text.splitlines(), after.text.splitlines(), n=0, lineterm=""))[2:]
    return "\n".join(line for line in lines if not line.startswith("@@"))


def _rescan(document: Document, found: Survey, fields: Any) -> None:
    events = {name: {"count": row.count, "level": row.level} for name, row in document.scan.events.items()}
    if events != found.tables["events"]:
        fields.pop("events_note", None)  # it spoke of another table
    scanned = f"{len(found.corpus.files)} of {len(found.corpus.found)} files"
    measured = {"kernel_sha256": found.entry.kernel_hash, "scanned": scanned}
    before = repr(fields)
    fields.update(measured)
    for name, rows in found.tables.items():
        if rows or name in fields:
            fields[name] = _merged(fields.get(name) or {}, rows, _UNWRITTEN[name])
    if repr(fields) != before or not fields.get("library"):  # a newer library alone must not reopen a review
        fields["library"] = f"mne {mne.__version__}"


def _merged(written: Any, measured: Mapping[str, dict[str, object]], unwritten: Mapping[str, object]) -> Any:
    """In place, which keeps comments. YAML may have read a name such as 1 as a number."""
    keys = {str(key): key for key in written}
    for name in keys.keys() - measured.keys():
        del written[keys[name]]
    for name, row in measured.items():
        if written.get(key := keys.get(name, name)):
            written[key].update(row)
        else:
            written[key] = {**row, **unwritten}
    return written


def _supply(step: Upgrade, fields: Any) -> None:
    if not fields.get(step.field) and all(fields.get(key) == value for key, value in step.when.items()):
        fields[step.field] = step.value


def _with_kinds(entry: Entry, kinds: dict[str, str]) -> Entry:
    """With these tasks alone, in order and numbered anew."""
    document = Document.parse(entry.text)
    section = document.outline.section(TASKS)
    parts, section.parts = list(zip(document.tasks, section.parts, strict=True)), []
    for kind in ("Classical", "Potential"):
        for number, (task, part) in enumerate((pair for pair in parts if kinds.get(pair[0].name) == kind), start=1):
            section.parts.append(replace(part, title=f"{kind} {number}: {task.name}"))
    return _with_levels(entry, document.outline)


def _with_levels(entry: Entry, outline: Outline) -> Entry:
    document = Document.parse(outline.text)
    levels = [document.level_of(task) for task in document.tasks]
    for part, level in zip(document.outline.section(TASKS).parts, levels, strict=True):
        part.edit(partial(_set, "level", level))
    _section(document.outline, KERNEL).edit(partial(_set, "super_meta_required", "super" in levels))
    return replace(entry, text=document.outline.text)


def _set(key: str, value: object, fields: Any) -> None:
    fields[key] = value


def _section(outline: Outline, title: str) -> Part:
    if (section := outline.section(title)) not in outline.sections:
        raise InputError(f"{DOCUMENT}: it has no section `## {title}`. Add that heading.")
    return section


def _named(tasks: list[Task], name: str) -> Task:
    if not (task := next((task for task in tasks if task.name == name), None)):
        raise InputError(f"The entry has no task '{name}'. {suggestion(name, [task.name for task in tasks])}")
    return task


def _plain(value: object) -> object:
    """Sampling rates as a person would write them."""
    if not isinstance(value, tuple):
        return value
    rates = [int(rate) if rate.is_integer() else rate for rate in value]
    return rates[0] if len(rates) == 1 else rates
