"""The method: an entry is held against its rulebook, first as text and then by executing it on the recordings.

    1. Syntax.       The document and the kernel have the keys and types of the task language.
    2. Text.         The document, the kernel and each task keep their rules. No recording is read yet.
    3. Execution.    A kernel that may run is executed on every file, and each sound task is cut, in one pass.
    4. Scan.         What that gave agrees with the document, and with itself.
    5. Windows.      Each task's classes agree with its design, its split does not leak, and its labels fit the signal.

A rule names its check and its severity. An error stops a run, and anything but a warning stops a person from
completing the entry. Their approval is then bound to the hashes of the document, kernel, rulebook and data.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from studyline.errors import InputError
from studyline.hashing import hash_text
from studyline.review.desk import Hashes
from studyline.sources.eeg.recording import Recording
from studyline.studies.neurodoc.data.corpus import data_hash
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.method.checks import document, kernel, scan, task, windows
from studyline.studies.neurodoc.method.rulebook import (
    LATEST,
    Breach,
    Finding,
    Rule,
    Rulebook,
    Severity,
    Target,
    rulebook,
)
from studyline.studies.neurodoc.method.survey import Survey, survey

_CHECKS = {"document": document, "task": task, "kernel": kernel, "scan": scan, "windows": windows}
_SYNTAX = ("document.readable", "kernel.readable")
_BEFORE_EXECUTION = ("kernel.effects", "kernel.trusted")
_SEVERITIES: list[Severity] = ["error", "unfinished", "warning"]


@dataclass
class Audit:
    entry: Entry
    hashes: Hashes
    """What an approval is bound to."""
    findings: list[Finding] = field(default_factory=list)
    """The gravest first."""
    survey: Survey | None = None
    """None if the kernel could not be executed."""

    @property
    def errors(self) -> list[Finding]:
        return [each for each in self.findings if each.severity == "error"]

    @property
    def can_be_completed(self) -> bool:
        return all(each.severity == "warning" for each in self.findings)


def audit(entry: str | Path, data: str | Path) -> Audit:
    """Check the entry in one folder against the recordings in another."""
    return audit_entry(Entry.read(Path(entry)), Path(data).absolute())


def audit_entry(entry: Entry, data: Path) -> Audit:
    result = Audit(entry, hashes_of(entry, data))
    _apply_rules(result, _rulebook_of(entry), data)
    result.findings.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    return result


def _apply_rules(result: Audit, book: Rulebook, data: Path) -> None:
    """Each stage is spared what an earlier one has found broken, so that one fault makes few findings."""
    entry, by_id = result.entry, {rule.id: rule for rule in book.rules}

    def passes(rules: list[Rule], *subject: object, about: str = "") -> bool:
        found = [finding for rule in rules for finding in _findings(rule, *subject, task=about)]
        result.findings += found
        return all(each.severity != "error" for each in found)

    def of(*targets: Target) -> list[Rule]:
        return [rule for rule in book.rules if rule.target in targets and rule.id not in _SYNTAX]

    # 1. Syntax
    if not passes([by_id[name] for name in _SYNTAX], entry):
        return

    # 2. Text
    passes(of("document", "kernel"), entry)
    tasks = [each for each in entry.document.tasks if passes(of("task"), each, entry.document, about=each.name)]

    # 3. Execution
    if any(each.rule in _BEFORE_EXECUTION for each in result.findings):
        return
    try:
        result.survey = found = survey(entry, data, tasks)
    except InputError as error:
        result.findings.append(_finding(by_id["scan.executes"], Breach("It could not start.", error.faults)))
        return
    if not passes([by_id["scan.executes"]], found):
        return

    # 4. Scan
    passes([rule for rule in of("scan") if rule.id != "scan.executes"], found)

    # 5. Windows, unless the task gives none of some class
    dispatch, *others = of("windows")
    for outcome in found.outcomes:
        if found.trace and passes([dispatch], outcome, about=outcome.task.name):
            passes(others, outcome, about=outcome.task.name)


def executed(entry: Entry, data: Path, watch: Callable[[Recording], None] | None = None) -> Survey:
    """The kernel alone, without the tasks, once it has passed the rules that guard its execution."""
    guards = [rule for rule in _rulebook_of(entry).rules if rule.id in _SYNTAX + _BEFORE_EXECUTION]
    for rule in sorted(guards, key=lambda rule: rule.id not in _SYNTAX):
        if findings := _findings(rule, entry):
            raise InputError(*(each.described() for each in findings))
    return survey(entry, data, watch=watch)


def hashes_of(entry: Entry, data: Path) -> Hashes:
    rules = _rulebook_of(entry).hash
    return {"document": hash_text(entry.text), "kernel": entry.kernel_hash, "rulebook": rules, "data": data_hash(data)}


def _findings(rule: Rule, *subject: object, task: str = "") -> list[Finding]:
    breaches = getattr(_CHECKS[rule.target], rule.check)(*subject, **rule.given)
    return [_finding(rule, breach, task) for breach in breaches]


def _finding(rule: Rule, breach: Breach, task: str = "") -> Finding:
    message = f"Task {task}: " * bool(task) + f"{breach.message} {rule.says}"
    return Finding(rule=rule.id, severity=rule.severity, message=message, where=list(breach.where))


def _rulebook_of(entry: Entry) -> Rulebook:
    try:
        version = entry.document.header.rulebook
    except InputError:  # a finding will say so
        version = LATEST
    return rulebook(version)
