"""Checks of the task document as a whole."""

import re
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

from studyline.errors import InputError, listing
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.method.checks.fields import outside
from studyline.studies.neurodoc.method.rulebook import OLDEST_RUNNABLE, Breach


def readable(entry: Entry) -> Iterator[Breach]:
    try:
        _ = entry.document
    except InputError as error:
        yield from (Breach("task.md has a fault.", [fault]) for fault in error.faults)


def runnable(entry: Entry) -> Iterator[Breach]:
    if (version := entry.document.header.rulebook) < OLDEST_RUNNABLE:
        yield Breach(f"Rulebook {version} checks no split or design, so its entries are neither run nor completed.")


def required(entry: Entry, part: str, fields: list[str]) -> Iterator[Breach]:
    owner = getattr(entry.document, part)
    if lacking := [field for field in fields if field not in owner.model_fields_set or getattr(owner, field) == ""]:
        yield Breach(f"The {part} has no {' or '.join(lacking)}.")


def allowed(entry: Entry, field: str, values: list[str]) -> Iterator[Breach]:
    yield from outside(entry.document, field, values)


def blank(entry: Entry, field: str) -> Iterator[Breach]:
    if attrgetter(field)(entry.document):
        yield Breach(f"`{field}` is filled in.")


def sections(entry: Entry, titles: list[str]) -> Iterator[Breach]:
    found = [section.title for section in entry.document.outline.sections]
    if list(map(str.casefold, found)) != list(map(str.casefold, titles)):
        yield Breach(f"Its sections are: {listing(found, 8)}. Expected: {listing(titles)}.")


def matches(entry: Entry, section: str, pattern: str, lacking: str) -> Iterator[Breach]:
    whole = entry.document.outline.section(section)
    if not any(re.search(pattern, part.prose) for part in (whole, *whole.parts)):
        yield Breach(f"The section '{section}' has no {lacking}.")


def lists_info(entry: Entry, fields: list[str]) -> Iterator[Breach]:
    if lacking := [field for field in fields if field not in entry.document.scan.info]:
        yield Breach(f"The info table lacks {listing(lacking)}.")


def event_types(entry: Entry, values: list[str]) -> Iterator[Breach]:
    if wrong := [name for name, row in entry.document.scan.events.items() if row.type not in values]:
        yield Breach(f"An event's type is not {' or '.join(values)}.", wrong)


def has_tasks(entry: Entry) -> Iterator[Breach]:
    if not entry.document.tasks:
        yield Breach("There is no `### Classical 1: name` or `### Potential 1: name` under Tasks.")


def numbering(entry: Entry) -> Iterator[Breach]:
    found = [f"{task.kind} {task.number}" for task in entry.document.tasks]
    counts = Counter(task.kind for task in entry.document.tasks)
    if found != [f"{kind} {number + 1}" for kind in sorted(counts) for number in range(counts[kind])]:
        yield Breach(f"The tasks are: {listing(found, 12)}.")


def task_names(entry: Entry) -> Iterator[Breach]:
    for name, count in Counter(task.name for task in entry.document.tasks).items():
        if count > 1 or not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", name):
            yield Breach(f"'{name}' names {count} tasks." if count > 1 else f"'{name}' cannot name a task.")


def super_meta(entry: Entry) -> Iterator[Breach]:
    needed = any(task.level == "super" for task in entry.document.tasks)
    if entry.document.responsibilities.super_meta_required != needed:
        yield Breach(f"`super_meta_required` should be {str(needed).lower()}.")


def kernel_ready(entry: Entry) -> Iterator[Breach]:
    if entry.document.responsibilities.status == "wait_kernel_update":
        yield Breach("The document says that its kernel needs an update.")
