"""Executing an entry's kernel on a folder of recordings, one file at a time."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from studyline.errors import InputError
from studyline.hashing import files_under, hash_file, hash_text
from studyline.progress import counter
from studyline.sources.eeg.files import companions, find_files
from studyline.sources.eeg.reader import read_recordings
from studyline.sources.eeg.recording import Recording
from studyline.sources.table_files import read_table
from studyline.studies.neurodoc.data import python_kernel
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.data.kernel import subject_key
from studyline.studies.neurodoc.data.language import value_key


@dataclass(frozen=True)
class Derived:
    """What the kernel did to one recording."""

    events: set[str]
    misc: set[str]
    facts: set[str]
    altered: set[str]
    """The file's own events and misc channels that did not pass through as they were."""
    disputed: set[str]
    """The facts on which the file's name and the participants table disagree."""


@dataclass
class Roster:
    """The participants table, by `subject_key`."""

    facts: dict[str, dict[str, str]] = field(default_factory=dict)
    contradictory: list[str] = field(default_factory=list)


class Corpus:
    def __init__(self, path: Path, entry: Entry) -> None:
        self.path, self.kernel = path, entry.kernel
        self.python = None if entry.python is None else python_kernel.load(entry.python)
        found = find_files(path, self.kernel.read)
        self.unused_exclusions = set(self.kernel.exclude)
        """Complete once `recordings` has ended."""
        wanted = [name for name in found if not self._excludes(name)]
        self.files = {name: found[name] for name in wanted if self.kernel.captures(name) is not None}
        self.unmatched = [name for name in wanted if name not in self.files]
        self.found = list(found)
        self.unreadable: dict[str, str] = {}
        """Each file's cause, once `recordings` has come to it."""

    def recordings(self) -> Iterator[tuple[Recording, Derived]]:
        roster = self.roster
        for name, file in counter(self.kernel.id, "file", self.files.items()):
            try:
                self._refuse_outside_companions(name, file)
                for raw in read_recordings(file, name, self.kernel.read):
                    if not self._excludes(raw.name):
                        yield self._applied(raw, roster)
            except InputError as error:
                self.unreadable[name] = " ".join(error.faults).removeprefix(f"{name}: ")

    def audited_recordings(self) -> Iterator[Recording]:
        """Those of a corpus that has passed its audit, so that an unreadable file is a fault."""
        yield from (recording for recording, _ in self.recordings())
        if self.unreadable:
            advice = "`studyline neurodoc check` says which."
            raise InputError(f"A file that passed the audit can no longer be read. {advice}")

    @cached_property
    def roster(self) -> Roster:
        roster = Roster()
        if table := self.kernel.participants:
            found = read_table(self.path / table.file, self.kernel.read, [table.key, *table.columns.values()])
            rows = found.select(texts=[table.key], labels=dict.fromkeys(table.columns.values()))
            for row in rows.drop_nulls(table.key).iter_rows(named=True):
                facts = {fact: row[column] for fact, column in table.columns.items() if row[column] is not None}
                if roster.facts.setdefault(subject_key(row[table.key]), facts) != facts:
                    roster.contradictory.append(row[table.key])
        return roster

    def _excludes(self, name: str) -> bool:
        self.unused_exclusions -= set(patterns := self.kernel.excluding(name))
        return bool(patterns)

    def _applied(self, raw: Recording, roster: Roster) -> tuple[Recording, Derived]:
        misc, labels = set(raw.misc), {event.label for event in raw.events}
        recording = self.kernel.apply(raw, roster.facts)
        facts, named = dict(recording.facts), self.kernel.captures(raw.name.partition("#")[0]) or {}
        if self.python:
            recording = python_kernel.applied(self.python, recording)
        # What follows relies on the signal as it was read, and a rule reports the change.
        signal = {key: getattr(raw, key) for key in ("name", "sampling_rate", "channels", "eeg", "gaps")}
        touched = {key for key, read in signal.items() if getattr(recording, key) is not read}
        recording = replace(recording, **signal)
        own = {event for event in recording.events if event.label in labels}
        replaced = {name for name in misc if recording.misc.get(name) is not raw.misc.get(name)}
        return recording, Derived(
            events={event.label for event in recording.events} - labels,
            misc=set(recording.misc) - misc,
            facts={fact for fact, value in recording.facts.items() if facts.get(fact) != value},
            altered={event.label for event in own ^ set(raw.events)} | replaced | touched,
            disputed={fact for fact, value in named.items() if value_key(value) != value_key(facts[fact])},
        )

    def _refuse_outside_companions(self, name: str, file: Path) -> None:
        if outside := [each.name for each in companions(file) if not self._is_hashed(each)]:
            raise InputError(f"it is read with {outside[0]}, which no hash would cover. Name a folder that holds both.")

    def _is_hashed(self, file: Path) -> bool:
        return file.is_relative_to(self.path) and "/." not in f"/{file.relative_to(self.path).as_posix()}"


def data_hash(path: Path) -> str:
    """Of all that a corpus holds. A process hashes a file again only once it has changed."""
    try:
        files = files_under(path) if path.is_dir() else {path.name: path}
        return hash_text(json.dumps({name: _hash(file, _version(file)) for name, file in files.items()}))
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}.") from None


def _version(file: Path) -> tuple[int, ...]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@cache
def _hash(file: Path, version: tuple[int, ...]) -> str:
    return hash_file(file)
