"""`studyline run`: progress goes to standard error, and the result to standard output."""

import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from studyline.errors import InputError
from studyline.evidence.results import Results
from studyline.orchestration.pipeline import load_pipeline
from studyline.orchestration.workspace import Workspace


def run_and_show(name: str, overrides: list[str], until: str | None, forced: list[str], as_json: bool) -> None:
    shown: dict[str, Any] = {
        "pipeline": Path(name).stem,
        "assets": {},
        "metrics": {},
        "report": None,
        "claims": [],
    }
    try:
        with redirect_stdout(sys.stderr):
            pipeline = load_pipeline(Workspace.find(), name, overrides)
            from studyline.orchestration.run import run_pipeline  # bad settings need not wait for Dagster

            summary = run_pipeline(pipeline, lambda message: print(message, file=sys.stderr), until, forced)
        shown |= {"assets": summary.assets, "report": summary.report, "reasons": summary.reasons}
        if summary.results:
            shown |= {"metrics": summary.results.values, "claims": summary.results.model_dump()["claims"]}
        if summary.error:
            raise summary.error
    except BaseException as error:
        shown["errors"] = error.faults if isinstance(error, InputError) else [f"{type(error).__name__}: {error}"]
        if isinstance(error, InterruptedError) or not isinstance(error, Exception):
            sys.exit("The run was interrupted. Finished assets are kept: run it again to go on.")
        raise
    finally:
        if as_json:
            print(json.dumps(shown))

    if not as_json:
        if summary.results:
            _show_claims(summary.results)
        if summary.report:
            print(f"Report: {os.path.relpath(pipeline.workspace.root / summary.report)}")


def _show_claims(results: Results) -> None:
    for claim in results.claims:
        found = "" if claim.value is None else f" {claim.value:.3f}"
        interval = "" if claim.low is None else f" ({claim.low:.3f} to {claim.high:.3f}), against {claim.control}"
        print(f"{claim.verdict:>17}  {claim.claim}{found}{interval} [{claim.data}]")
