"""The task document, `task.md`: a header and five sections."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar, cast

from studyline.errors import InputError
from studyline.settings import Settings, parse
from studyline.studies.neurodoc.data.language import (
    EventRow,
    Header,
    InfoRow,
    Responsibilities,
    ScanResult,
    Task,
    TaskFields,
)
from studyline.studies.neurodoc.data.markdown import Outline, Part
from studyline.yaml_files import parse_yaml

DOCUMENT = "task.md"
PARADIGM, SCAN, TASKS, NOTES, KERNEL = (
    "Paradigm",
    "File scan result",
    "Tasks",
    "Data quality notes",
    "Kernel responsibilities",
)
TASK_HEADING = re.compile(r"(classical|potential) +(\d+) *: *(\S.*)", re.IGNORECASE)
_Fields = TypeVar("_Fields", bound=Settings)


@dataclass(frozen=True)
class Document:
    outline: Outline
    header: Header
    scan: ScanResult
    tasks: list[Task]
    responsibilities: Responsibilities

    @classmethod
    def parse(cls, text: str) -> Self:
        """It raises `InputError`, with all the faults of syntax and type."""
        outline, faults = Outline.of(text, DOCUMENT), list[str]()

        def read(kind: type[_Fields], fields: Callable[[str], Any], title: str) -> _Fields:
            try:
                return parse(kind, fields(DOCUMENT), f"{DOCUMENT}, {title}")
            except InputError as error:
                faults.extend(error.faults)
                return cast(_Fields, kind.model_construct())

        def task(part: Part) -> Task:
            if not (heading := TASK_HEADING.fullmatch(part.title)):
                faults.append(f"{DOCUMENT}, line {part.line}: expected `### Classical 1: name`, or `Potential`.")
                return Task(kind="", number=0, name="")
            fields = read(TaskFields, part.fields, part.title)
            written = {key: getattr(fields, key) for key in fields.model_fields_set}
            return Task(kind=heading[1].title(), number=int(heading[2]), name=heading[3], **written)

        document = cls(
            outline,
            read(Header, lambda source: parse_yaml("\n" + outline.front_matter, source), "header"),
            read(ScanResult, outline.section(SCAN).fields, SCAN),
            [task(part) for part in outline.section(TASKS).parts],
            read(Responsibilities, outline.section(KERNEL).fields, KERNEL),
        )
        for section in outline.sections:
            unread = section.yaml_lines[section.title.casefold() != TASKS.casefold() :]
            faults += [
                f"{DOCUMENT}, line {line}: these fields belong to no task. Start each with `### Potential 1: name`."
                for line in [*unread, *(line for part in section.parts for line in part.yaml_lines[1:])]
            ]
        if faults:
            raise InputError(*faults)
        return document

    def level_of(self, task: Task) -> str:
        """`super` if the task rests on anything that the kernel derives."""
        scan, field = self.scan, task.label.field
        rows: list[EventRow | InfoRow | None] = [scan.events.get(name) for name in task.epochs.events]
        rows += [scan.info.get(fact) for fact in task.where]
        label = {"misc": scan.misc.get(field), "info": scan.info.get(field)}.get(task.label.route)
        return "super" if any(row and row.level == "super" for row in (*rows, label)) else "raw"
