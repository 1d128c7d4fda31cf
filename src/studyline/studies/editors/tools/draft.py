"""A pipeline for a user's corpus."""

from pathlib import Path

from studyline.learning.language.settings import DRAFTED_MODEL
from studyline.sources.texts.drafting import drafted_source
from studyline.studies.editors.data.splitting import assign_parts
from studyline.studies.editors.settings import Split

_BOOK_WORDS, _FRONT_MATTER = 20_000, 1000


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    corpus, texts = drafted_source("corpus", data, written_as, options)
    parts = assign_parts(texts, Split(), restricted=False)
    lengths = texts["text"].str.count_matches(r"\S+").sort()
    are_books = lengths[len(lengths) // 10] >= _BOOK_WORDS
    works = ", ".join(
        f"{count:,} {part}" for part, count in parts.unique("work")["part"].value_counts().sort("part").rows()
    )
    return f"""\
study: editors
seed: 0
{DRAFTED_MODEL}
{corpus}
split:    # {parts["author"].drop_nulls().n_unique():,} authors. Works: {works}
  by: work{"    # or topic" if texts["topic"].count() else ""}
  outsiders: []    # authors to leave out, to test the answer "none of these"
passages:
  words: 250
  skip_words: {_FRONT_MATTER * are_books}    # at the start of each text, where a title page may name its author
  typography: {"plain" if are_books else "keep"}    # plain makes quotation marks and dashes alike, as editions differ
  training: 50    # of each author. More are better, and slower
  test: 25
  same_work: 10
controls: [undeflated]    # add random and frozen for every claim
# statements: {{generator: HuggingFaceTB/SmolLM2-360M-Instruct}}    # in place of lists of content words
# imitation: {{epochs: 2}}    # also train `studyline editors imitate`
"""
