"""What people decided about a pipeline's items, in a JSON Lines file that only grows."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from io import BufferedRandom
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ConfigDict, StrictBool, field_validator

from studyline.errors import InputError
from studyline.review.desk import Action, Hashes

FORMAT = 1
_MOST_BYTES = 100_000_000
COMPLETED = "completed"
WAITING = "wait_manual_review"
CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    time: AwareDatetime
    item: str
    part: str | None = None
    action: str
    state: str | None = None
    by: str
    person: StrictBool
    note: str = ""
    hashes: Hashes

    @field_validator("time")
    @classmethod
    def _in_utc(cls, time: datetime) -> datetime:
        return time.astimezone(UTC)


@dataclass(frozen=True)
class Standing:
    state: str = WAITING
    by: str | None = None
    """Who set the state. Like `time`, None unless a decision holds."""
    time: datetime | None = None
    changed: list[str] = field(default_factory=list)
    """The hashes whose change has reopened the item."""

    @property
    def completed(self) -> bool:
        return self.state == COMPLETED


def changed_hashes(then: Hashes, now: Hashes) -> list[str]:
    return [name for name in now | then if then.get(name) != now.get(name)]


@dataclass(frozen=True)
class History:
    file: Path

    def records(self, item: str | None = None) -> list[Record]:
        """Oldest first, whatever the order of the lines."""
        try:
            status = self.file.stat()
            if status.st_size > _MOST_BYTES:
                raise InputError(
                    f"{self.file}: larger than {_MOST_BYTES // 10**6} MB. Restore it from Git, or move old lines out."
                )
            by_item = _read(self.file, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"{self.file}: cannot be read ({error.strerror}).") from error
        return list(by_item.get(item, ()))

    def standing(self, item: str, hashes: Hashes) -> Standing:
        for record in reversed(self.records(item)):
            if record.person and record.state is not None:
                changed = changed_hashes(record.hashes, hashes)
                return Standing(changed=changed) if changed else Standing(record.state, record.by, record.time)
        return Standing()

    def note(self, item: str, action: str, note: str, hashes: Hashes) -> Record:
        """Record what a tool did, which sets no state."""
        now = datetime.now(UTC)
        return self._add(
            Record(time=now, item=item, action=action, by="studyline", person=False, note=note, hashes=hashes)
        )

    def decide(
        self, item: str, action: Action, *, by: str, note: str, hashes: Hashes, part: str | None = None
    ) -> Record:
        """Record a person's decision. For the review page alone."""
        # A colleague's clock may have run ahead, and this decision must still come after theirs.
        time = max([datetime.now(UTC), *(each.time + timedelta(microseconds=1) for each in self.records(item))])
        return self._add(
            Record(
                time=time,
                item=item,
                part=part,
                action=action.name,
                state=action.state,
                by=by,
                person=True,
                note=note,
                hashes=hashes,
            )
        )

    def check_writable(self) -> None:
        """Fail now, before a decision is carried out, if it could not be recorded."""
        self.records()
        nearest = next(path for path in (self.file, *self.file.absolute().parents) if path.exists())
        if not os.access(nearest, os.W_OK):
            raise InputError(f"{self.file}: cannot be written. Get permission to write to {nearest}.")

    def _add(self, record: Record) -> Record:
        line = record.model_dump_json().encode() + b"\n"
        with self._appending() as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            # An editor may have dropped the last line break.
            file.write(line if file.read(1) in (b"", b"\n") else b"\n" + line)
            file.flush()
            os.fsync(file.fileno())
        return record

    @contextmanager
    def _appending(self) -> Iterator[BufferedRandom]:
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with self.file.open("a+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)  # on the file itself, so that Git finds no lock file
                yield file
        except OSError as error:
            raise InputError(f"{self.file}: cannot be written ({error.strerror}).") from error


@lru_cache(maxsize=8)
def _read(path: Path, version: tuple[int, ...]) -> dict[str | None, list[Record]]:
    """Each item's records, and all of them under None. `version` only keys the cache."""
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        lines = [line.strip() for line in file]
    # A merge may repeat lines and put them in any order. At the same instant, an approval yields to other decisions.
    records = {line: _parse(line, f"{path}, line {number}") for number, line in enumerate(lines, 1) if line}
    by_item: dict[str | None, list[Record]] = {}
    for _, record in sorted(records.items(), key=lambda pair: (pair[1].time, pair[1].state != COMPLETED, pair[0])):
        for key in (None, record.item):
            by_item.setdefault(key, []).append(record)
    return by_item


def _parse(line: bytes, where: str) -> Record:
    if line.startswith(CONFLICT_MARKERS):
        raise InputError(f"{where}: a Git conflict marker. Delete the markers and keep the lines of both sides.")
    try:
        fields = json.loads(line)
        if fields["format"] > FORMAT:
            raise InputError(f"{where}: format {fields['format']} is newer than {FORMAT}. Upgrade Studyline.")
        return Record.model_validate(fields)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(f"{where}: not a whole review record. Restore the line from Git, or delete it.") from error
