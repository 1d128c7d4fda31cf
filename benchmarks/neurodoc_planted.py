"""Twenty kinds of label and metadata error, each planted in a copy of a real corpus or of its entry.

One is caught if a rule fires that the sound entry keeps. After a change to the data, the document is first amended, as
if it had been drafted from that data, so that a mere difference from the recorded counts catches nothing.
"""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import edfio
import numpy as np
from measuring import Figures

from studyline.errors import InputError
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.method.auditing import audit, executed
from studyline.studies.neurodoc.method.editing import amended
from studyline.studies.neurodoc.settings import shipped_entry

SSVEP, ARITHMETIC, ROSTER, SESSION = "ssvep_exo128", "eegmat128", "subject-info.csv", "subject01_session1.edf"
Events = list[tuple[float, str]]


@dataclass(frozen=True)
class Copy:
    data: Path
    entry: Path

    def replace(self, file: str, old: str, new: str) -> None:
        path = (self.data if file == ROSTER else self.entry) / file
        assert old in path.read_text(), old
        path.write_text(path.read_text().replace(old, new))

    def swap_text(self, file: str, first: str, second: str) -> None:
        for old, new in ((first, "\0"), (second, first), ("\0", second)):
            self.replace(file, old, new)

    def swap_files(self, first: str, second: str) -> None:
        for old, new in ((first, "held"), (second, first), ("held", second)):
            (self.data / old).rename(self.data / new)

    def relabel(self, pattern: str, change: Callable[[Events], Events]) -> None:
        for file in sorted(self.data.glob(pattern)):
            edf = edfio.read_edf(file, lazy_load_data=False)
            events = change([(each.onset, each.text) for each in edf.annotations])
            edf.set_annotations(edfio.EdfAnnotation(onset, None, text) for onset, text in events)
            edf.write(file)

    def rewrite_header(self, old: bytes, new: bytes, start: int, end: int) -> None:
        content = (self.data / SESSION).read_bytes()
        assert old in content[start:end]
        (self.data / SESSION).write_bytes(content[:start] + content[start:end].replace(old, new) + content[end:])


def _mostly_wrong(events: Events) -> Events:
    random = np.random.default_rng(0)
    return [
        (at, str(random.choice([*"1234".replace(code, "")])) if random.random() < 0.65 else code) for at, code in events
    ]


def _swapped(events: Events) -> Events:
    return [(onset, {"3": "4", "4": "3"}.get(code, code)) for onset, code in events]


def _cut_short(copy: Copy) -> None:
    edf = edfio.read_edf(copy.data / SESSION, lazy_load_data=False)
    edf.slice_between_seconds(0, 120)
    edf.write(copy.data / SESSION)


IN_ENTRY: dict[str, tuple[str, Callable[[Copy], object]]] = {
    "17 and 21 Hz swapped in the document": (SSVEP, lambda c: c.swap_text("task.md", "['3']", "['4']")),
    "a target event that does not exist": (SSVEP, lambda c: c.replace("task.md", "'4']", "'5']")),
    "two classes given one y": (SSVEP, lambda c: c.replace("task.md", "{y: 3,", "{y: 2,")),
    "a wrong rate in the header": (SSVEP, lambda c: c.replace("task.md", "sampling_rate: 128", "sampling_rate: 256")),
    "a window in milliseconds": (SSVEP, lambda c: c.replace("task.md", "tmin: 1, tmax: 5", "tmin: 1000, tmax: 5000")),
    "a person's trait split by time": (ARITHMETIC, lambda c: c.replace("task.md", "by: subject", "by: time_block")),
    "a kernel edited after its document": (
        ARITHMETIC,
        lambda c: c.swap_text("kernel.yaml", "condition: 1", "condition: 2"),
    ),
}
IN_DATA: dict[str, tuple[str, Callable[[Copy], object]]] = {
    "65% of a session's triggers wrong": (SSVEP, lambda c: c.relabel(SESSION, _mostly_wrong)),
    "lost triggers": (SSVEP, lambda c: c.relabel(SESSION, lambda events: events[:10] + events[12:])),
    "a doubled trigger": (SSVEP, lambda c: c.relabel(SESSION, lambda e: [*e, (e[20][0] + 0.005, e[20][1])])),
    "two codes swapped in one subject": (SSVEP, lambda c: c.relabel("subject01_*", _swapped)),
    "a recording copied to another subject": (
        SSVEP,
        lambda c: shutil.copy(c.data / SESSION, c.data / "subject02_session1.edf"),
    ),
    "a unit wrong by 1,000": (SSVEP, lambda c: c.rewrite_header(b"uV      ", b"mV      ", 256, 2560)),
    "a wrong rate in one file": (SSVEP, lambda c: c.rewrite_header(b"1       ", b"2       ", 244, 252)),
    "a recording cut short": (SSVEP, _cut_short),
    "a subject missing from the table": (ARITHMETIC, lambda c: c.replace(ROSTER, "Subject05,", "Subject55,")),
    "conflicting rows for a subject": (
        ARITHMETIC,
        lambda c: c.replace(ROSTER, "Subject05,", "Subject05,40,M,2011,1,0\nSubject05,"),
    ),
    "an age of over 900": (ARITHMETIC, lambda c: c.replace(ROSTER, "Subject05,", "Subject05,9")),
    "a subject's rest and task files swapped": (
        ARITHMETIC,
        lambda c: c.swap_files("Subject05_1.edf", "Subject05_2.edf"),
    ),
    "two subjects' rows exchanged": (ARITHMETIC, lambda c: c.swap_text(ROSTER, "Subject00,", "Subject01,")),
}


def planted(eeg: Path, scratch: Path) -> Figures:
    sound = {
        name: {each.rule for each in audit(shipped_entry(name), eeg / name).findings} for name in (SSVEP, ARITHMETIC)
    }
    fired = {}
    for kind, (name, plant) in (IN_ENTRY | IN_DATA).items():
        copy = Copy(scratch / "recordings", scratch / "entry")
        shutil.copytree(eeg / name, copy.data, copy_function=shutil.copyfile)
        copy.data.chmod(0o700)
        Entry.read(shipped_entry(name)).write(copy.entry)
        plant(copy)
        if kind in IN_DATA:
            with suppress(InputError):  # the audit names the same cause
                amended(entry := Entry.read(copy.entry), executed(entry, copy.data)).write(copy.entry)
        new = (each for each in audit(copy.entry, copy.data).findings if each.rule not in sound[name])
        fired[kind] = ", ".join(dict.fromkeys(f"{each.rule} ({each.severity})" for each in new))
        shutil.rmtree(copy.data)
    return {"kinds": len(fired), "caught": sum(map(bool, fired.values())), "fired": fired}
