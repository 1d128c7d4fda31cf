"""Checks of one task, against the language and the document's own scan result."""

import math
import re
from collections import Counter
from collections.abc import Iterator

from studyline.errors import listing, suggestion
from studyline.studies.neurodoc.data.document import Document
from studyline.studies.neurodoc.data.language import Task, value_key
from studyline.studies.neurodoc.method.checks.fields import outside, unlocatable
from studyline.studies.neurodoc.method.rulebook import Breach


def allowed(task: Task, document: Document, field: str, values: list[str]) -> Iterator[Breach]:
    yield from outside(task, field, values)


def parameters(task: Task, document: Document, methods: dict[str, list[str]]) -> Iterator[Breach]:
    if needed := methods.get(method := task.epochs.method):
        written = {name for name in task.epochs.model_fields_set - {"method"} if getattr(task.epochs, name) != ()}
        if lacking := [name for name in needed if name not in written]:
            yield Breach(f"Cutting by {method} needs {listing(lacking)}.")
        if extra := sorted(written - set(needed)):
            yield Breach(f"Cutting by {method} takes no {listing(extra)}.")


def window(
    task: Task, document: Document, shortest_s: float, longest_s: float, most_overlap: float
) -> Iterator[Breach]:
    if not shortest_s <= task.epochs.seconds <= longest_s:
        yield Breach(f"Its windows last {task.epochs.seconds:g} s. Expected {shortest_s:g} to {longest_s:g}.")
    if not 0 <= task.epochs.overlap <= most_overlap:
        yield Breach(f"Its overlap is {task.epochs.overlap:g}. Expected 0 to {most_overlap:g}.")


def route(task: Task, document: Document, routes: dict[str, dict[str, list[str]]]) -> Iterator[Breach]:
    yield from outside(task, "label.route", list(routes))
    if suits := routes.get(task.label.route):
        if task.type not in suits["types"]:
            yield Breach(f"The {task.label.route} route is for {' or '.join(suits['types'])}.")
        if task.epochs.method not in suits["methods"]:
            yield Breach(f"The {task.label.route} route needs windows cut by {' or '.join(suits['methods'])}.")


def label_field(task: Task, document: Document) -> Iterator[Breach]:
    if (known := {"misc": list(document.scan.misc), "info": _known_facts(document)}.get(task.label.route)) is not None:
        yield from outside(task, "label.field", known)
    elif task.label.field:
        yield Breach("It has a `label.field`.")


def where(task: Task, document: Document) -> Iterator[Breach]:
    known = _known_facts(document)
    yield from (Breach(f"There is no fact '{f}'. {suggestion(f, known)}") for f in task.where if f not in known)


def label_reading(task: Task, document: Document) -> Iterator[Breach]:
    yield from outside(task, "label.at", ["mean"] if task.epochs.method == "segmentation" else ["mean", "onset"])


def classes(task: Task, document: Document) -> Iterator[Breach]:
    found = sorted({each.y for each in task.classes})
    if task.type == "regression" and found:
        yield Breach("It has classes.")
    if task.type == "classification" and (len(found) < 2 or found != list(range(len(found)))):
        yield Breach(f"Its values of y are: {listing(found, 12) or 'none'}.")
    spelt = str if task.label.route == "event" else value_key
    counts = Counter(spelt(value) for each in task.classes for value in each.values)
    if twice := [value for value, count in counts.items() if count > 1]:
        yield Breach(f"It lists {listing(twice)} more than once.")


def class_events(task: Task, document: Document) -> Iterator[Breach]:
    classed = {value for each in task.classes for value in each.values}
    if task.label.route == "event" and (odd := sorted(classed ^ set(task.epochs.events))):
        yield Breach(f"{listing(odd)} is among its classes or its events, but not both.")


def events_exist(task: Task, document: Document) -> Iterator[Breach]:
    for name in task.epochs.events:
        if name not in document.scan.events:
            yield Breach(f"There is no event '{name}'.", [suggestion(name, document.scan.events)])


def events_not_admin(task: Task, document: Document) -> Iterator[Breach]:
    if admin := [
        name for name, row in document.scan.events.items() if name in task.epochs.events and row.type == "admin"
    ]:
        yield Breach(f"It targets {listing(admin)}.")


def meanings(task: Task, document: Document) -> Iterator[Breach]:
    events = [name for name, row in document.scan.events.items() if name in task.epochs.events and not row.meaning]
    unexplained = [f"the class with y: {each.y}" for each in task.classes if not each.meaning] + [
        f"event {e}" for e in events
    ]
    if unexplained:
        yield Breach(f"No meaning is given for {listing(unexplained)}.")


def level(task: Task, document: Document) -> Iterator[Breach]:
    if task.level != document.level_of(task):
        yield Breach(f"Its level should be {document.level_of(task)}.")


def evidence(task: Task, document: Document) -> Iterator[Breach]:
    if task.kind == "Classical" and not task.evidence:
        yield Breach("It cites no evidence.")


def locatable(task: Task, document: Document) -> Iterator[Breach]:
    yield from unlocatable(task.evidence)


def placeholders(task: Task, document: Document, pattern: str) -> Iterator[Breach]:
    written = task.model_dump_json(exclude={"name": True, "epochs": True, "classes": {"__all__": {"values"}}})
    if task.kind == "Classical" and (found := re.search(pattern, written)):
        yield Breach(f"It says '{found[0]}'.")


def metric(task: Task, document: Document, metrics: dict[str, list[str]]) -> Iterator[Breach]:
    if task.type in metrics:
        yield from outside(task, "metric", metrics[task.type])


def design(task: Task, document: Document, groups: list[str]) -> Iterator[Breach]:
    if "design" in task.model_fields_set:
        yield from outside(task, "design.per", groups)
        stated, count = task.design, len(task.class_names) or 1
        if sorted([len(stated.trials), len(stated.shares)]) != [0, count]:
            yield Breach(
                f"Its design has {len(stated.trials)} trials and {len(stated.shares)} shares. Expected {count}."
            )
        elif stated.shares and not math.isclose(sum(stated.shares), 1, abs_tol=0.02):
            yield Breach(f"Its shares add up to {sum(stated.shares):g}.")


def frequencies(task: Task, document: Document) -> Iterator[Breach]:
    limit = min(document.header.sampling_rate, default=math.inf) / 2
    if beyond := [f"{each.hz:g}" for each in task.classes if each.hz and each.hz >= limit]:
        yield Breach(f"It states {listing(beyond)} Hz.")


def design_stated(task: Task, document: Document) -> Iterator[Breach]:
    if task.label.route == "event" and "design" not in task.model_fields_set:
        yield Breach("It states no design.")


def _known_facts(document: Document) -> list[str]:
    return [name for name, row in document.scan.info.items() if row.completeness != "missing"]
