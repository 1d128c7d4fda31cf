"""A pipeline for a benchmark's files, or for a user's folder."""

import json
from pathlib import Path

from studyline.settings import parse
from studyline.studies.edma.data.sources import kind_of, read_source
from studyline.studies.edma.settings import SMALL_MODELS, Files, Selection
from studyline.yaml_files import key_lines

_FIRST_QUESTIONS = 20


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    given = {"kind": kind_of(data)} | options
    corpus = read_source(parse(Files, given | {"path": data}, "--read"), Selection(most=_FIRST_QUESTIONS), False)
    has_pictures = any(item.picture for items in corpus.contexts.values() for item in items)
    judge, viewer, reader = (json.dumps(SMALL_MODELS[role]) for role in ("judge", "viewer", "reader"))
    return f"""\
study: edma
seed: 0
source:
{key_lines({"path": written_as} | given, 2)}
selection: {{skip: 0, most: {_FIRST_QUESTIONS}}}    # tune on the first few; then skip them, and remove `most`
# These models are small enough for a CPU. Each may be {{name: ..., endpoint: ...}} instead.
# planning: {{model: ...}}    # one that writes JSON, in place of rules about clauses
judging:
  model: {judge}
  fusion: links    # or model, if the judge is a chat model
{"" if has_pictures else "# "}viewer: {viewer}
reading:
  model: {reader}
  words: 500
controls: {{arms: [lowest, random, retrieval]}}    # remove this line for every claim
"""
