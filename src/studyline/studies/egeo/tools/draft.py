"""A pipeline for a seller's tables, or for a benchmark's files."""

from collections import Counter
from pathlib import Path

from studyline.settings import parse
from studyline.studies.egeo.data.listings import targets_of
from studyline.studies.egeo.data.sources import ingest, kind_of
from studyline.studies.egeo.settings import Files, Split
from studyline.yaml_files import key_lines

_FIRST_QUERIES = 20


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    given = {"kind": kind_of(data)} | options
    queries, _ = ingest(parse(Files, given | {"path": data}, "--read"), Split(), restricted=False)
    parts = ", ".join(f"{count:,} {part}" for part, count in Counter(each.part for each in queries).items())
    kinds = " ".join(
        ", ".join(
            kind for kind, _ in Counter(each.kind for each in targets_of(queries, "test") if each.kind).most_common(4)
        ).split()
    )
    return f"""\
study: egeo
seed: 0
source:
{key_lines({"path": written_as} | given, 2)}
split:    # queries: {parts}
  most: {_FIRST_QUERIES}    # in each part. More are better, and slower
  targets: 1    # listings that are rewritten for each query
  unseen_kinds: []    # to test the transfer to other products{f", such as {kinds}" * bool(kinds)}
# These models are small enough for a CPU. Each may be {{name: ..., endpoint: ...}} instead.
engines:
  cross: {{name: cross-encoder/ms-marco-MiniLM-L6-v2, revision: 233902d25c440f23af6f7d6e94d2946bac0bee0a}}
  dense: {{name: sentence-transformers/all-MiniLM-L6-v2, revision: 1110a243fdf4706b3f48f1d95db1a4f5529b4d41}}
rewriters:
  smol:
    name: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    batch_size: 32
rewriting: {{reply_tokens: 64, keep_original: true, drop_invented: true}}    # for a large rewriter, remove this line
lineup: {{rewriter: smol, engines: [cross]}}    # what the prompt is chosen on
optimiser: {{rounds: 6}}    # add a large model as proposer, to have it write the revisions
# robustness: {{rounds: 24}}    # also put manipulative listings to these engines
"""
