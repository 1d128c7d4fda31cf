"""One question about a folder."""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from studyline.learning.language.budget import announce
from studyline.learning.language.client import Client
from studyline.progress import Say, silent
from studyline.settings import parse
from studyline.sources.settings import TableFormat
from studyline.studies.edma.data.folders import one_question
from studyline.studies.edma.data.storing import store_corpus
from studyline.studies.edma.evaluation.budget import allowances
from studyline.studies.edma.method.criteria import plan
from studyline.studies.edma.method.procedure import follow, partition
from studyline.studies.edma.method.reading import open_reader
from studyline.studies.edma.method.trajectory import Trajectory
from studyline.studies.edma.settings import SMALL_MODELS, Controls, EdmaSettings


def ask(question: str, folder: str | Path, *, read: dict[str, Any] | None = None, **settings: Any) -> Trajectory:
    """Answer from a folder of texts, tables and pictures. By default, small models on this machine do.

    Args:
        read: What the files do not say, such as `{"encoding": "cp1252"}`.
        settings: Sections of a pipeline, such as `reading={"model": ...}`, in place of the defaults.
    """
    return ask_with(small_settings(folder, settings), question, Path(folder), parse(TableFormat, read or {}, "read"))


def small_settings(folder: str | Path, changes: dict[str, Any]) -> EdmaSettings:
    keys: dict[str, Any] = {"study": "edma", "source": {"path": folder}, "viewer": SMALL_MODELS["viewer"]}
    keys |= {"judging": {"model": SMALL_MODELS["judge"]}, "reading": {"model": SMALL_MODELS["reader"]}}
    for section, given in changes.items():
        is_merged = section in ("judging", "reading") and isinstance(given, dict)
        keys[section] = keys[section] | given if is_merged else given
    return parse(EdmaSettings, keys, "ask")


def ask_with(settings: EdmaSettings, question: str, folder: Path, form: TableFormat, say: Say = silent) -> Trajectory:
    corpus = one_question(question, folder, form, settings.restricted)
    for note in corpus.notes:
        warnings.warn(note, stacklevel=3)
    with TemporaryDirectory() as name:
        corpus = store_corpus(scratch := Path(name), corpus, settings.restricted)
        planning, judging, viewer, reading = settings.planning, settings.judging, settings.viewer, settings.reading
        announce(scratch, allowances(corpus, planning, judging, viewer, reading, Controls(arms=())), say)
        guard: dict[str, Any] = {"restricted": settings.restricted, "approved": settings.approved_endpoints}
        connect = partial(Client, cache=scratch / "calls", compute=settings.compute, progress=say, **guard)
        judged = partition(corpus, plan([corpus.questions[0].text], planning, connect), judging, viewer, connect)
        with open_reader(reading, viewer, connect) as reader:
            return follow(corpus, judged, reader)[0]
