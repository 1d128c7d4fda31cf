"""Measure EDITORS, into benchmarks/results/editors.json. It needs STUDYLINE_OPEN_DATA.

python benchmarks/editors.py [PART ...]
"""

import os
import shutil
import sys
from pathlib import Path

import polars as pl
from measuring import HERE, Figures, command, cost, need_open_data, pipeline, record

EXAMPLE = HERE.parent / "examples/federalist"


def full(workspace: Path) -> Figures:
    """With what `predict` says of 40 paragraphs of Wikipedia, which no novelist wrote."""
    figures = pipeline(workspace, name := str(HERE / "editors_full.yaml"))
    lines = Path(os.environ["STUDYLINE_OPEN_DATA"], "language/wikitext2/test.txt").read_text("utf-8").splitlines()
    pl.DataFrame({"text": [line for line in lines if len(line.split()) >= 250][:40]}).write_csv(workspace / "wiki.csv")
    spent = command(workspace, "predict", name, "wiki.csv", "--output", "found.csv")
    refused = (pl.read_csv(workspace / "found.csv")["author"] == "none of these").mean()
    return figures | {"wikipedia": spent | {"none_of_these": refused}}


def federalist(workspace: Path) -> Figures:
    book = Path(os.environ["STUDYLINE_OPEN_DATA"], "language/federalist/pg1404.txt")
    cost(workspace, sys.executable, str(EXAMPLE / "split_papers.py"), str(book), "data/raw/federalist.csv")
    shutil.copy(EXAMPLE / "federalist.yaml", workspace / "pipelines")
    figures = pipeline(workspace, "federalist")
    answers = pl.read_csv(workspace / "data/federalist/report/tables/questioned.csv", infer_schema=False)
    return figures | {"columns": answers.columns, "papers": [", ".join(row) for row in answers.rows()]}


if __name__ == "__main__":
    need_open_data()
    record(
        "editors", {"demo": lambda workspace: pipeline(workspace, "editors"), "full": full, "federalist": federalist}
    )
