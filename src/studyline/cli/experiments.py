"""`studyline sweep` and `studyline compare`."""

import json
import statistics
import sys
from contextlib import redirect_stdout
from itertools import groupby
from typing import TYPE_CHECKING, Any

from studyline.cli.output import json_output
from studyline.errors import InputError, UnavailableError
from studyline.evidence.results import Estimate
from studyline.orchestration.grid import load_trials, parse_grid
from studyline.orchestration.pipeline import load_pipeline
from studyline.orchestration.workspace import Workspace
from studyline.progress import say

if TYPE_CHECKING:
    from studyline.orchestration.sweep import Trial
    from studyline.orchestration.tracking.comparison import Compared, Comparison

_MOST_SETTINGS, _WIDEST = 6, 40


def sweep_and_show(name: str, assignments: list[str], seeds: int | None, until: str | None, as_json: bool) -> None:
    comparison = None
    with json_output(name, as_json, trials=[], runs=[]) as shown, redirect_stdout(sys.stderr):
        pipelines = load_trials(Workspace.find(), name, parse_grid(assignments), seeds)
        from studyline.orchestration.sweep import sweep  # bad settings need not wait for Dagster
        from studyline.orchestration.tracking.comparison import compare

        trials = sweep(pipelines, say, until)
        shown["trials"] = [_described(trial) for trial in trials]
        try:
            comparison = compare(pipelines[0], recipes={trial.recipe for trial in trials if trial.recipe})
            shown |= comparison.model_dump()
        except (InputError, UnavailableError) as error:
            say(f"warning: there is nothing to compare. {error}")
        if any(trial.summary.error for trial in trials):
            if comparison:
                _show(comparison)
            raise _failure(trials)
    if comparison and not as_json:
        _show(comparison)


def compare_and_show(name: str, metrics: list[str], as_json: bool) -> None:
    with json_output(name, as_json, runs=[]) as shown:
        pipeline = load_pipeline(Workspace.find(), name)
        from studyline.orchestration.tracking.comparison import compare

        shown |= (comparison := compare(pipeline, metrics)).model_dump()
    if not as_json:
        _show(comparison)


def _described(trial: "Trial") -> dict[str, Any]:
    summary = trial.summary
    metrics = summary.results.values if summary.results else {}
    return {"set": list(trial.overrides), "assets": summary.assets, "metrics": metrics, "report": summary.report}


def _failure(trials: list["Trial"]) -> BaseException:
    errors = {" ".join(trial.overrides): trial.summary.error for trial in trials if trial.summary.error}
    if unexpected := [error for error in errors.values() if not isinstance(error, InputError | UnavailableError)]:
        return unexpected[0]
    faults = [f"the trial {label}: {line}" for label, error in errors.items() for line in str(error).splitlines()]
    bad_input = all(isinstance(error, InputError) for error in errors.values())
    return InputError(*faults) if bad_input else UnavailableError("\n".join(faults))


def _show(comparison: "Comparison") -> None:
    groups = [list(runs) for _, runs in groupby(comparison.runs, lambda run: run.validation and run.validation.rows)]
    for number, runs in enumerate(groups):
        if not (validation := runs[0].validation):
            print("Without a validation score, so not ranked")
        else:
            print(f"Ranked by {validation.meaning[0].lower()}{validation.meaning[1:]}")
            if number:
                print("These were validated on other rows, so their scores do not compare with those above")
        _table([_row(run) for run in runs])
        _show_over_seeds(runs)
    if (hidden := len(comparison.runs[0].settings) - _MOST_SETTINGS) > 0:
        print(f"{hidden} more settings differ. --json has them all.")
    print("Intervals are 95%. Only the validation score ranks: choosing by the others would flatter them.")
    print(f"In MLflow: {comparison.url}")


def _row(run: "Compared") -> dict[str, str]:
    row = {"rank": str(run.rank or ""), "run": run.run, **_settings(run)}
    row |= {"validation": _interval(run.validation)} if run.validation else {}
    row |= {name: _interval(estimate) for name, estimate in run.metrics.items()}
    return row | {"model": " ".join([str(run.version or ""), *run.aliases])}


def _settings(run: "Compared") -> dict[str, str]:
    first = list(run.settings.items())[:_MOST_SETTINGS]
    return {key: "unset" if value is None else value[:_WIDEST] for key, value in first}


def _show_over_seeds(runs: list["Compared"]) -> None:
    alike: dict[str, tuple[Compared, list[float]]] = {}
    for run in runs:
        if run.validation:
            alike.setdefault(json.dumps(run.settings | {"seed": None}), (run, []))[1].append(run.validation.value)
    if 0 < len(alike) < len(runs):
        print("Over seeds")
        _table(
            [
                {key: value for key, value in _settings(run).items() if key != "seed"}
                | {"seeds": str(len(scores)), "mean validation": f"{statistics.mean(scores):.3f}"}
                | {"range": f"{min(scores):.3f} to {max(scores):.3f}"}
                for run, scores in sorted(alike.values(), key=lambda entry: -statistics.mean(entry[1]))
            ]
        )


def _interval(estimate: Estimate) -> str:
    return "" if estimate.value is None else estimate.shown()


def _table(rows: list[dict[str, str]]) -> None:
    names = list(dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row))
    lines = [names, *([row.get(name, "") for name in names] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    print()
