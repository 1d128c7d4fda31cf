"""The audit as a run's first step. Its findings are stored, and an error among them blocks the data set."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from studyline.errors import InputError, suggestion
from studyline.evidence.rules import Rule, Suite
from studyline.studies.neurodoc.data import python_kernel
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.method.auditing import Audit, audit_entry
from studyline.studies.neurodoc.method.previews import NO_PREVIEWS
from studyline.studies.neurodoc.method.rulebook import rulebook
from studyline.studies.neurodoc.method.summary import PREVIEWS, Summary


def store_audit(folder: Path, entry: Entry, data: Path, *, simulated: bool, tasks: Sequence[str] = ()) -> Summary:
    if entry.python is not None and not python_kernel.is_trusted(entry.python):
        raise InputError(python_kernel.UNTRUSTED)  # as a failed check, it would be remembered after the trust is given
    audit = audit_entry(entry, data)
    summary = Summary(hashes=audit.hashes, findings=audit.findings, simulated=simulated)
    if audit.survey and not audit.errors:
        require_runnable(audit)
        names = [task.name for task in entry.document.tasks]
        if unknown := [name for name in tasks if name not in names]:
            raise InputError(f"tasks: the entry has no task '{unknown[0]}'. {suggestion(unknown[0], names)}")
        summary.header, summary.kernel = entry.document.header, entry.kernel
        summary.tasks = [task for task in entry.document.tasks if task.name in (tasks or names)]
        summary.channels = audit.survey.channels
        previews = [outcome.preview.table() for outcome in audit.survey.outcomes]
        pl.concat([NO_PREVIEWS, *previews]).write_parquet(folder / PREVIEWS, use_pyarrow=True)
    summary.save(folder)
    return summary


def require_runnable(audit: Audit) -> None:
    if outdated := [each.message for each in audit.findings if each.rule == "header.rulebook"]:
        raise InputError(*outdated)


def entry_suite(folder: Path, dataset: str, restricted: bool) -> Suite:
    """An expectation for each rule that can stop a run. Restricted files' names stay out of the messages."""
    findings, rules = Summary.load(folder).findings, [rule.id for rule in rulebook().rules if rule.severity == "error"]
    broken = {
        rule: [each.message if restricted else each.described() for each in findings if each.rule == rule]
        for rule in rules
    }
    advice = ["`studyline neurodoc check` says where."] * restricted
    return Suite(
        f"The entry of {dataset}",
        pl.DataFrame({rule: [len(messages)] for rule, messages in broken.items()}),
        [Rule(rule, f"it to keep the rule {rule}", " ".join(broken[rule] + advice), high=0) for rule in rules],
    )
