"""A task's windows without a pipeline, for a model of one's own."""

from pathlib import Path

from studyline.errors import InputError, suggestion
from studyline.sources.eeg.settings import Preprocessing
from studyline.studies.neurodoc.data.corpus import Corpus
from studyline.studies.neurodoc.data.ingestion import store_windows
from studyline.studies.neurodoc.data.windows import Windows
from studyline.studies.neurodoc.method.admission import require_runnable
from studyline.studies.neurodoc.method.auditing import audit


def load_task(
    entry: str | Path, data: str | Path, task: str, folder: str | Path, preprocessing: Preprocessing | None = None
) -> Windows:
    """Audit an entry, write one task's windows into `folder`, and return them with their labels and folds."""
    preprocessing, folder = preprocessing or Preprocessing(), Path(folder)
    if fault := preprocessing.fault():
        raise InputError(fault)
    checked = audit(entry, data)
    if checked.errors or not checked.survey:
        raise InputError(*(finding.described() for finding in checked.errors))
    require_runnable(checked)
    tasks = {each.name: each for each in checked.entry.document.tasks}
    if task not in tasks:
        raise InputError(f"The entry has no task '{task}'. {suggestion(task, tasks)}")
    folder.mkdir(parents=True, exist_ok=True)
    corpus = Corpus(Path(data).absolute(), checked.entry)
    store_windows(folder, corpus, [tasks[task]], checked.survey.channels, preprocessing)
    return Windows.load(folder, task)
