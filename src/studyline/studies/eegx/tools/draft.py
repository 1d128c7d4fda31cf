"""A pipeline for a user's recordings: a labelled data set if NeuroDoc finds classes in them, and else a corpus."""

import json
import math
from pathlib import Path

from studyline.studies.eegx.data.tasks import is_evoked
from studyline.studies.neurodoc import draft_entry, drafted_band

_WINDOW_S, _SHORTEST_PATCH_S = 4, 0.1
_LABELLED = """\
datasets:                  # labelled; pretraining also uses them, without each fold's test subjects
  {name}:
    path: {path}
    entry: {entry}
    tasks: {tasks}
predicts: {predicts}
# corpora:                 # unlabelled, from any headset, for pretraining alone
#   archive: {{path: data/raw/archive}}
backbones: [band_power, tangent_space, eegnet]             # shown beside EEG-X
"""
_UNLABELLED = """\
corpora:                   # unlabelled, from any headset
  {name}: {{path: {path}, read: {read}, skip_bad: {skip_bad}}}
# datasets:                # labelled, for `predict`; first give the entry a task with classes
#   labelled: {{path: {path}, entry: {entry}}}
"""
_PIPELINE = """\
# Check {entry}/kernel.yaml, above all who the subjects are: `studyline neurodoc check PIPELINE` helps.
study: eegx
seed: 0
restricted: false          # true keeps files' names and traces out of the report, and outputs out of DVC remotes
preset: small              # for two cores; `paper` needs a GPU, with compute: {{device: cuda}}
{sources}preprocessing:
  sampling_rate: {rate:g}
  band_hz: [{low:g}, {high:g}]
  reject_uv: 500           # a window is rejected if a channel spans more; 0 keeps all
encoder:
  patch_s: {patch:g}
  phase: {phase:<5}             # true adds each patch's waveform to its spectrum, which evoked responses need
pretraining: {{window_s: {window:g}}}
ablations: []              # any of raw_targets, waveform_loss and channel_index; each pretrains once for every fold
"""


def draft_pipeline(root: Path, data: Path, written_as: str, options: dict[str, object]) -> str:
    entry, folder = draft_entry(root, data, options)
    tasks = [task.name for task in entry.document.tasks if task.classes]
    chosen = [task for task in entry.document.tasks if task.name in tasks[:1]]
    shared = {"entry": folder.relative_to(root).as_posix()}
    sources = (_LABELLED if tasks else _UNLABELLED).format(
        name=json.dumps(entry.kernel.id),
        path=json.dumps(written_as, ensure_ascii=False),
        tasks=json.dumps(tasks[:1]) + f"  # it also has {', '.join(tasks[1:])}" * (len(tasks) > 1),
        predicts=".".join([entry.kernel.id, *tasks[:1]]),
        read=json.dumps({key: value for key, value in options.items() if key != "skip_bad"}, ensure_ascii=False),
        skip_bad=json.dumps(options.get("skip_bad", False)),
        **shared,
    )
    seconds = min([_WINDOW_S, *(task.epochs.seconds for task in chosen)])  # trials may be recorded one by one
    window = max(2 * _SHORTEST_PATCH_S, math.floor(round(10 * seconds, 6)) / 10)
    return _PIPELINE.format(
        sources=sources,
        phase=json.dumps(any(is_evoked(task.epochs.method, task.epochs.seconds) for task in chosen)),
        window=window,
        patch=min(1, window / 2),
        **drafted_band(entry, 45),
        **shared,
    )
