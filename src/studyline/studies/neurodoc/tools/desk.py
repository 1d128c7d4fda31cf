"""NeuroAudit: a pipeline's entries, as the review page shows them and acts on them."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl
from matplotlib.figure import Figure

from studyline.errors import InputError
from studyline.evidence.figures import house_style
from studyline.review.desk import Action, Details, Finding, Hashes, Item, Panel
from studyline.review.history import COMPLETED
from studyline.studies.neurodoc.data.document import NOTES, PARADIGM, TASKS, Document
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.data.python_kernel import is_trusted
from studyline.studies.neurodoc.data.simulation import recordings_of
from studyline.studies.neurodoc.evaluation.claims import HALLUCINATION
from studyline.studies.neurodoc.method.auditing import Audit, audit_entry, hashes_of
from studyline.studies.neurodoc.method.editing import downgraded, without_task
from studyline.studies.neurodoc.method.survey import Outcome
from studyline.studies.neurodoc.report import figures
from studyline.studies.neurodoc.settings import NeurodocSettings

_ACTIONS = (
    Action("complete", "Complete", "The document, the kernel and the labels are right.", COMPLETED),
    Action("verify", "Needs verification", "A claim must be checked at its source.", "wait_verification", True),
    Action("reparse", "Needs re-parsing", "The files were read wrongly.", "wait_reparse", True),
    Action("fix_kernel", "Needs a kernel fix", "The kernel gives wrong events or facts.", "wait_kernel_update", True),
    Action("hallucination", "Hallucination", "The whole document is untrustworthy.", HALLUCINATION, True),
)
_TASK_ACTIONS = (
    Action("keep", "Keep", "The task is right as it is."),
    Action("fix", "Needs a fix", "Its author must edit the task.", "wait_fix", True),
    Action("downgrade", "Downgrade", "Its evidence is weak, so it becomes Potential.", needs_note=True),
    Action("delete", "Delete", "The data has no such label, so it is removed from the document.", needs_note=True),
)
_EDITS = {"downgrade": downgraded, "delete": without_task}


@dataclass
class EntryDesk:
    settings: NeurodocSettings
    actions: Sequence[Action] = _ACTIONS
    part_actions: Sequence[Action] = _TASK_ACTIONS
    _shown: dict[str, tuple[tuple[Hashes, bool], Details]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"NeuroAudit: {self.settings.report.title}"

    def items(self) -> list[Item]:
        return [self._item(name) for name in self.settings.datasets]

    def details(self, item: str) -> Details:
        """An audit reads the whole corpus, so it is kept for as long as nothing changes."""
        dataset = self.settings.datasets[item]
        entry, data = Entry.read(dataset.entry), recordings_of(dataset)
        version = hashes_of(entry, data), is_trusted(entry.python or b"")
        if item not in self._shown or self._shown[item][0] != version:
            audit = audit_entry(entry, data)
            findings = [
                Finding("warning" if each.severity == "warning" else "error", each.rule, each.described(most=20))
                for each in audit.findings
            ]
            with house_style():
                self._shown[item] = version, Details(audit.hashes, findings, list(_panels(audit)))
        return self._shown[item][1]

    def apply(self, item: str, action: str, part: str | None) -> None:
        if part and action in _EDITS:
            folder = self.settings.datasets[item].editable_entry()
            _EDITS[action](Entry.read(folder), part).write(folder)

    def _item(self, name: str) -> Item:
        """One that cannot be read is still listed. Its page gives the cause."""
        dataset, title, hashes = self.settings.datasets[name], "Cannot be read", Hashes()
        with suppress(InputError):
            entry = Entry.read(dataset.entry)
            hashes = hashes_of(entry, recordings_of(dataset))
            title = entry.document.header.dataset
        return Item(name, title, hashes)


def _panels(audit: Audit) -> Iterator[Panel]:
    if all(finding.rule != "document.readable" for finding in audit.findings):
        document, found = audit.entry.document, audit.survey
        yield from _corpus_panels(document)
        if found and found.trace:
            text = f"{found.trace.recording}, from 1 to 45 Hz, with its events."
            yield Panel("Signal", text, png=_png(figures.trace(found.trace)))
        outcomes = {outcome.task.name: outcome for outcome in found.outcomes} if found else {}
        for task, part in zip(document.tasks, document.outline.section(TASKS).parts, strict=True):
            outcome = outcomes.get(task.name)
            previews = outcome.preview.table() if outcome else pl.DataFrame()
            png = _png(figures.class_signals(previews)) if previews.height else b""
            table = _counts(outcome) if outcome else []
            yield Panel(part.title, part.prose, table, part.block, png, part=task.name)
        yield Panel(NOTES, document.outline.section(NOTES).prose)
    yield from (Panel(name, code=text) for name, text in reversed(audit.entry.files.items()))


def _corpus_panels(document: Document) -> Iterator[Panel]:
    header = document.header.model_dump(exclude={"manual_review", "dataset"}, exclude_defaults=True)
    header["sampling_rate"] = ", ".join(f"{rate:g} Hz" for rate in document.header.sampling_rate)
    fields = [{"Field": key.replace("_", " "), "Value": str(value)} for key, value in header.items()]
    yield Panel(PARADIGM, document.outline.section(PARADIGM).prose, fields)
    for title, key in (("Events", "events"), ("Misc channels", "misc"), ("Facts", "info")):
        rows = [
            {"Name": name} | {column.title(): str(value) for column, value in row}
            for name, row in getattr(document.scan, key).items()
        ]
        if rows:
            yield Panel(title, document.scan.events_note * (key == "events"), rows)


def _counts(outcome: Outcome) -> list[dict[str, str]]:
    """What executing the task gave, beside its design."""
    labels, design = outcome.windows["y"], outcome.task.design
    trials = [y for _, own in outcome.trials for y in own]
    stated = [f"{each:g} per {design.per}" for each in design.trials] or [f"{each:.0%}" for each in design.shares]
    spread = "{:g} to {:g}".format(*labels.sort()[[0, -1]]) if len(labels) else ""
    rows = [
        {"Label": f"{y}: {name}", "Trials": f"{trials.count(y):,}", "Windows": f"{(labels == y).sum():,}"}
        for y, name in enumerate(outcome.task.class_names)
    ] or [{"Label": spread, "Trials": f"{len(trials):,}", "Windows": f"{len(labels):,}"}]
    for row, each in zip(rows, stated, strict=False):
        row["Design"] = each
    return rows + [{"Label": f"dropped: {why}", "Windows": f"{count:,}"} for why, count in outcome.dropped.items()]


def _png(figure: Figure) -> bytes:
    figure.savefig(image := io.BytesIO(), format="png", dpi=130)
    return image.getvalue()
