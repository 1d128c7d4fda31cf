"""A small simulated corpus, and an entry for it that keeps every rule."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

from studyline.sources.eeg.simulation import write_edf
from studyline.studies.neurodoc import audit
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.method.auditing import executed
from studyline.studies.neurodoc.method.editing import amended

RATE, HERTZ = 128, {"slow": 10, "fast": 15}
KERNEL = """\
id: lights
files: ['s{subject}.edf']
participants: {file: people.csv, key: who, columns: {subject_age: age, group: group}}
"""
DOCUMENT = """\
---
rulebook: 2
dataset: Simulated lights
year: 2026
url: https://example.invalid/lights
category: Sensory/Response
---

## Paradigm

Subjects watch two lights.

## File scan result

```yaml
events:
  slow: {type: event, meaning: the slow light}  # a comment of the author's
  fast: {type: event, meaning: the fast light}
  start: {type: admin, meaning: ''}
```

## Tasks

### Classical 1: light

```yaml
type: classification
epochs: {method: event, events: [slow, fast], tmin: 0, tmax: 2}
label: {route: event}
level: raw
classes:
  - {y: 0, values: [slow], meaning: slow light, hz: 10}
  - {y: 1, values: [fast], meaning: fast light, hz: 15}
design: {per: recording, trials: [6, 6]}
split: {by: subject, folds: 2}
metric: balanced_accuracy
evidence: [{source: the simulator, author: the tests, date: 2026-01-02}]
```

### Potential 1: age

```yaml
type: regression
epochs: {method: segmentation, length: 4, overlap: 0}
label: {route: info, field: subject_age}
level: raw
split: {by: subject, folds: 4}
metric: r2
```

## Data quality notes

- All of it is simulated.

## Kernel responsibilities

```yaml
super_meta_required: false
status: wait_manual_review
```
"""


@dataclass
class Corpus:
    data: Path
    entry: Path

    def record(
        self,
        subject,
        *,
        order=None,
        labels=lambda events: events,
        names=("O1", "Oz", "O2"),
        rate=RATE,
        gain=1,
        mixing=None,
    ):
        """`labels` may falsify the events after the signal has been made from them."""
        random, time = np.random.default_rng(subject), np.arange(40 * rate) / rate
        lights = random.permutation(["slow", "fast"] * 6) if order is None else order
        events = [(2.0 + 3 * trial, 2.0, str(light)) for trial, light in enumerate(lights)]
        eeg = lfilter([4], [1, -0.9], random.standard_normal((len(names), len(time))))
        eeg = eeg if mixing is None else mixing @ eeg
        for onset, duration, light in events:
            eeg += 6 * np.sin(2 * np.pi * HERTZ[light] * time) * ((time >= onset) & (time < onset + duration))
        write_edf(self.data / f"s{subject:02}.edf", gain * eeg, names, rate, [(0.5, 0.0, "start"), *labels(events)])

    def edit(self, old, new, file="task.md"):
        path = self.data / file if file.endswith(".csv") else self.entry / file
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    def extend_kernel(self, text, file="kernel.yaml"):
        with (self.entry / file).open("a") as kernel:
            kernel.write(text + "\n")

    def rehash(self):
        """Record the kernel's hash, and amend nothing else."""
        entry = Entry.read(self.entry)
        self.edit(entry.document.scan.kernel_sha256, entry.kernel_hash)

    def amend(self):
        entry = Entry.read(self.entry)
        amended(entry, executed(entry, self.data)).write(self.entry)

    def audit(self):
        return audit(self.entry, self.data)

    def broken_rules(self):
        return {finding.rule for finding in self.audit().findings}

    def copy(self, folder):
        data, entry = (shutil.copytree(each, folder / each.name) for each in (self.data, self.entry))
        return replace(self, data=data, entry=entry)


@pytest.fixture(scope="session")
def sound_corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("lights")
    corpus = Corpus(root / "recordings", root / "entry")
    corpus.data.mkdir()
    for subject in range(1, 5):
        corpus.record(subject)
    (corpus.data / "people.csv").write_text("who,age,group\n1,21,a\n2,34,a\n3,47,b\n4,60,b\n")
    Entry(DOCUMENT, KERNEL).write(corpus.entry)
    corpus.amend()
    return corpus


@pytest.fixture
def corpus(sound_corpus, tmp_path):
    return sound_corpus.copy(tmp_path)


@pytest.fixture(autouse=True)
def _own_trust(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
