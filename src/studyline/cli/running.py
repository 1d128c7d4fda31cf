"""`studyline run`."""

import os
import sys
from contextlib import redirect_stdout

from studyline.cli.output import json_output
from studyline.evidence.results import Results
from studyline.orchestration.head_start import head_start
from studyline.orchestration.pipeline import load_pipeline
from studyline.orchestration.workspace import Workspace
from studyline.progress import say


def run_and_show(name: str, overrides: list[str], until: str | None, forced: list[str], as_json: bool) -> None:
    with (
        json_output(name, as_json, assets={}, metrics={}, report=None, claims=[]) as shown,
        redirect_stdout(sys.stderr),
    ):
        pipeline = load_pipeline(Workspace.find(), name, overrides)
        with head_start(pipeline) as place:
            from studyline.orchestration.run import run_pipeline  # bad settings need not wait for Dagster

            summary = run_pipeline(pipeline, say, until, forced, place)
        shown |= {"assets": summary.assets, "report": summary.report, "reasons": summary.reasons}
        if summary.upstream:
            shown["upstream"] = summary.upstream
        if summary.results:
            shown |= {"metrics": summary.results.values, "claims": summary.results.model_dump()["claims"]}
        if summary.error:
            raise summary.error

    if not as_json:
        if summary.results:
            _show_claims(summary.results)
        if summary.report:
            print(f"Report: {os.path.relpath(pipeline.workspace.root / summary.report)}")


def _show_claims(results: Results) -> None:
    for claim in results.claims:
        found = "" if claim.value is None else f" {claim.shown()}" + " (no interval)" * (claim.low is None)
        control = f", against {claim.control}" * bool(claim.control)
        print(f"{claim.verdict:>17}  {claim.claim}{found}{control} [{claim.data}]")
