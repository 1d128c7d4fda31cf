"""A pipeline for a user's recordings, with the entry that it runs."""

import json
from pathlib import Path

from studyline.errors import InputError
from studyline.progress import say
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.method.drafting.first_entry import announcement, draft

_PIPELINE = """\
# First finish {entry}/task.md and kernel.yaml: `studyline neurodoc check PIPELINE` says what they lack.
# An unfinished entry runs, but is marked as unreviewed. A person completes it on `studyline review PIPELINE`.
study: neurodoc
seed: 0
restricted: false          # true keeps files' names out of messages, and outputs out of DVC remotes
datasets:                  # each has assets of its own, so adding one recomputes no other
  {name}:
    path: {path}
    entry: {entry}
preprocessing:
  sampling_rate: {rate:g}
  band_hz: [{low:g}, {high:g}]
  notch_hz: 0              # 50 or 60, if the band reaches that far
  reference: recorded      # or average
  reject_uv: 500           # a window is rejected if a channel spans more; 0 keeps all
backbones:                 # the first is the baseline
  band_power:
  tangent_space:
  eegnet:
  transformer:
  # mine: {{code: models/mine.py, weights: models/mine.safetensors, frozen: true}}
training: {{epochs: 20}}
"""


def draft_entry(root: Path, data: Path, options: dict[str, object]) -> tuple[Entry, Path]:
    """Written into a new folder of the workspace's `entries/`. `options` are those of `--read`."""
    read = {key: value for key, value in options.items() if key != "skip_bad"}
    if not isinstance(skip_bad := options.get("skip_bad", False), bool):
        raise InputError("--read skip_bad: Expected true or false.")
    entry = draft(data, read, skip_bad=skip_bad, how_to_skip="--read skip_bad=true")
    folder = _free_folder(root / "entries", entry)
    entry.write(folder)
    say(announcement(entry, folder.relative_to(root)))
    return entry, folder


def draft_pipeline(root: Path, data: Path, written_as: str, options: dict[str, object]) -> str:
    entry, folder = draft_entry(root, data, options)
    return _PIPELINE.format(
        name=json.dumps(name) if (name := entry.kernel.id) in ("null", "true", "false") else name,
        path=json.dumps(written_as, ensure_ascii=False),
        entry=folder.relative_to(root).as_posix(),
        **drafted_band(entry, 40),
    )


def drafted_band(entry: Entry, highest_hz: float) -> dict[str, float]:
    """A sampling `rate` that every recording reaches, and the `low` and `high` edges of a band that it can hold."""
    rate = min([128, *entry.document.header.sampling_rate])
    return {"rate": rate, "low": min(1, rate / 10), "high": min(highest_hz, round(0.45 * rate, 1))}


def _free_folder(entries: Path, entry: Entry) -> Path:
    folder, number = entries / entry.kernel.id, 1
    while folder.exists():
        folder = entries / f"{entry.kernel.id}_{(number := number + 1)}"
    return folder
