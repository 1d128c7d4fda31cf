"""A pipeline for a user's text."""

from pathlib import Path

from studyline.learning.language.settings import DRAFTED_MODEL
from studyline.sources.texts.drafting import drafted_source


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    return f"""\
study: eat
seed: 0
{DRAFTED_MODEL}
{drafted_source("texts", data, written_as, options)[0]}
quantisation: {{group: 64}}
eviction: {{ratio: 0.5}}
windows: {{prefix: 192, continuation: 64}}
training: {{tokens: 20000}}    # for EAT and for each of two controls. Remove it for the diagnosis alone
# tasks:    # multiple choice: question, A, B, ..., answer
#   exam: {{path: data/raw/exam.csv}}
"""
