"""A pipeline for a user's text."""

from pathlib import Path

from studyline.learning.language.settings import DRAFTED_MODEL
from studyline.sources.texts.drafting import drafted_source


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    return f"""\
study: jacobians
seed: 0
{DRAFTED_MODEL}
{drafted_source("texts", data, written_as, options)[0]}
contexts: {{count: 16, tokens: 32}}
# analysis: {{surgeries: [0.25, 0.5, 0.75]}}    # also keep these shares of each block's non-normality
"""
