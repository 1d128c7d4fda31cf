"""A release: completed entries, their reviews and a manifest, in a folder that appears whole or not at all."""

import json
import tempfile
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from studyline import __version__
from studyline.errors import InputError, listing
from studyline.hashing import hash_file, hash_files
from studyline.review.history import History, Standing
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.data.simulation import recordings_of
from studyline.studies.neurodoc.method.auditing import Audit, audit_entry
from studyline.studies.neurodoc.settings import Dataset

FORMAT = 1


def release(datasets: Mapping[str, Dataset], history: History, folder: Path, *, restricted: bool) -> None:
    """Each entry is audited again. A restricted corpus's files are not listed, and nor are the reviewers' notes."""
    if folder.exists():
        raise InputError(f"{folder}: it exists, and a release is never overwritten. Name a new folder.")
    audits = {name: audit_entry(Entry.read(each.entry), recordings_of(each)) for name, each in datasets.items()}
    standings = {name: history.standing(name, audit.hashes) for name, audit in audits.items()}
    if faults := [f"{name}: {fault}" for name, audit in audits.items() if (fault := _obstacle(audit, standings[name]))]:
        raise InputError(*faults, "Only completed entries are released. To leave some out, name the others.")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".release-") as scratch:
            unfinished, entries = Path(scratch) / "release", {}
            for name, audit in audits.items():
                audit.entry.write(unfinished / name)
                entries[name] = _described(audit, standings[name]) | {"files": hash_files(unfinished / name)}
                entries[name] |= {"simulated": bool(datasets[name].simulated)}
                entries[name] |= {} if restricted else {"data_files": _data_files(recordings_of(datasets[name]))}
            records = (each for each in history.records() if each.item in audits)
            lines = [each.model_dump_json(exclude={"note"} if restricted else None) + "\n" for each in records]
            (unfinished / "reviews.jsonl").write_text("".join(lines), encoding="utf-8")
            made = {"format": FORMAT, "studyline": __version__, "time": datetime.now(UTC).isoformat(timespec="seconds")}
            manifest = json.dumps(made | {"entries": entries}, indent=1, ensure_ascii=False)
            (unfinished / "manifest.json").write_text(manifest + "\n", encoding="utf-8")
            unfinished.rename(folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}.") from None


def _obstacle(audit: Audit, standing: Standing) -> str | None:
    if standing.changed:
        return f"its {listing(standing.changed)} changed since the last decision. Review it again."
    if not standing.completed:
        return f"its state is {standing.state}. A person completes it on `studyline review PIPELINE`."
    if not audit.can_be_completed:
        return next(finding.described() for finding in audit.findings)
    return None


def _described(audit: Audit, standing: Standing) -> dict[str, Any]:
    assert audit.survey
    assert standing.time
    header, tasks = audit.entry.document.header, {}
    for outcome in audit.survey.outcomes:
        task, labels = outcome.task, outcome.windows["y"]
        classes = [{"y": y, "meaning": name, "windows": (labels == y).sum()} for y, name in enumerate(task.class_names)]
        stated = task.model_dump(include={"kind", "type", "split", "metric"})
        tasks[task.name] = stated | {"windows": len(labels), "classes": classes}
    return header.model_dump(exclude={"manual_review"}) | {
        "hashes": audit.hashes,
        "completed_by": standing.by,
        "completed_at": standing.time.isoformat(timespec="seconds"),
        "tasks": tasks,
        "warnings": [finding.message for finding in audit.findings],
    }


def _data_files(data: Path) -> dict[str, str]:
    return hash_files(data) if data.is_dir() else {data.name: hash_file(data)}
