"""The report. Of restricted instances it draws none, and names none."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import polars as pl

from studyline.evidence.figures import GREY, house_style, panels, plain_log_ticks
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import Section, write_report
from studyline.evidence.results import Results
from studyline.sources.routing.settings import Problem
from studyline.studies.edisco.data.cases import Case, Origin, Sets, problems_of
from studyline.studies.edisco.evaluation.protocol import FILE
from studyline.studies.edisco.evaluation.results import described, metric_name
from studyline.studies.edisco.method.fitting import trained_here
from studyline.studies.edisco.method.geometry import Plane
from studyline.studies.edisco.method.solver import Solver
from studyline.studies.edisco.report import gap_sections
from studyline.studies.edisco.report.drawing import draw_heatmap, draw_routes
from studyline.studies.edisco.settings import EdiscoSettings, Kind

_PAPER_SECONDS, _PAPER_GAP = 750 * 86_400, 0.01


def write(
    folder: Path,
    training: Sets,
    tests: Sets,
    model: Path,
    solutions: Path,
    evaluation: Path,
    settings: EdiscoSettings,
    provenance: Provenance,
) -> None:
    results, solver, problems = Results.load(evaluation), Solver(model), problems_of(tests)
    firsts = {
        problem: next(name for name in tests if tests[name][0].instance.problem == problem) for problem in problems
    }
    shown = [] if settings.restricted else [tests[name][0] for name in firsts.values()]
    with house_style():
        sections = [
            *_examples(shown, solver, settings),
            *gap_sections.sections(pl.read_parquet(solutions / FILE), results, settings),
            *_cost(solver, problems),
            _data(training, tests, settings),
        ]
        headline = {
            metric_name(name, method, "2opt"): f"% gap on {name} with 2-opt: {title}"
            for name in firsts.values()
            for method, title in (("model", "EDISCO"), ("distance", "distance only"))
        }
        summary = _summary(solver, problems, trained_here(model), settings)
        write_report(folder, settings.report.title, summary, sections, results, provenance, headline)


def _summary(solver: Solver, problems: list[Problem], trained: list[Kind], settings: EdiscoSettings) -> str:
    parts = []
    for problem in problems:
        denoiser = solver.denoiser(problem)
        weights = sum(each.numel() for each in denoiser.network.parameters())
        origin = "was trained here" if problem in trained else "is the shipped one"
        seen = f", and has seen {denoiser.course[-1].samples:,} samples in all" if denoiser.course else ""
        parts.append(f"The {problem.upper()} network {origin}. It has {weights:,} weights{seen}.")
    if simulated := [name for name, source in settings.test_sets.items() if source.generate]:
        parts.append(f"Simulated test sets: {', '.join(simulated)}.")
    return " ".join(parts)


def _examples(cases: list[Case], solver: Solver, settings: EdiscoSettings) -> Iterator[Section]:
    if not cases:
        return
    figure, plots = panels(4 * len(cases), 4, 2.3)
    once = settings.sampling.model_copy(update={"samples": 1})
    for row, case in enumerate(cases):
        instance, plane, (first, *others) = case.instance, Plane(case.instance), plots[4 * row : 4 * row + 4]
        one_call = once.model_copy(update={"steps": 0})
        (heatmap,) = solver.denoiser(instance.problem).heatmaps([plane], one_call, settings.seed)
        draw_heatmap(first, instance, heatmap.pairs, heatmap.heat[0])
        first.set_title("The first call's heatmap")
        (ours,), (plain,) = (solver.starts(plane, method, once, settings.seed) for method in ("model", "distance"))
        walks = {"EDISCO": ours, "Distance only": plain, "Reference": case.walk}
        for plot, (title, walk) in zip(others, walks.items(), strict=True):
            if walk is None:
                plot.remove()
            else:
                draw_routes(plot, instance, walk)
                plot.set_title(title + f", {case.gap(walk):+.1f}%" * (title != "Reference"))
    text = "The first test instance of each problem, with one sample and no search."
    yield Section("examples", "What it finds", text, figure)


def _cost(solver: Solver, problems: list[Problem]) -> Iterator[Section]:
    rows = [
        {"problem": problem} | each.model_dump()
        for problem in problems
        for each in solver.denoiser(problem).course
        if each.gap is not None
    ]
    if not rows:
        return
    figure, (plot,) = panels(1, 1, 3)
    for (problem,), course in (data := pl.DataFrame(rows)).group_by("problem", maintain_order=True):
        plot.plot(
            course["seconds"] / 3600,
            course["gap"].clip(_PAPER_GAP),
            ".-",
            label=f"{problem.upper()}, on its validation instances",
        )
    if "tsp" in problems:
        plot.plot(_PAPER_SECONDS / 3600, _PAPER_GAP, "*", color=GREY, markersize=10, label="The authors' TSP-50")
    plot.set(xscale="log", yscale="log", xlabel="training, CPU hours", ylabel="gap without search, %")
    for axis in "xy":
        plain_log_ticks(plot, axis, sparse="tsp" in problems)  # the authors' point lies decades away
    plot.legend()
    text = (
        "After each epoch, earlier stretches included. The learning rate falls at the end of a stretch, so a shorter "
        "training would do better than the middle of a curve."
    )
    if "tsp" in problems:
        text += " The authors' gap is from an earlier manuscript, and its cost is an estimate for one CPU core."
    yield Section("cost", "Gap against training cost", text, figure, data)


def _data(training: Sets, tests: Sets, settings: EdiscoSettings) -> Section:
    table = []
    for use, sets, sources in (("training", training, settings.training_sets), ("test", tests, settings.test_sets)):
        for name, cases in sets.items():
            sizes, origins = sorted(case.instance.size for case in cases), Counter(case.origin for case in cases)
            table.append(
                {
                    "Set": name,
                    "Use": use,
                    "Problem": cases[0].instance.problem.upper(),
                    "Source": described(sources[name]),
                    "Size": " to ".join(f"{size:,}" for size in dict.fromkeys((sizes[0], sizes[-1]))),
                    "References: given / PyVRP's / ours": " / ".join(f"{origins[each]:,}" for each in get_args(Origin)),
                }
            )
    text = (
        "Gaps are measured from reference solutions: those given with the files, or else PyVRP's, or ours where PyVRP "
        "could not shorten what our search found. One that is not optimal understates a gap, and can make it negative."
    )
    return Section("data", "The instances", text, table=table)
