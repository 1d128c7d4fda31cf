"""Completion, Depth and each step's accuracy."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl

from studyline.errors import InputError, listing
from studyline.studies.ecg_reasoning.data.samples import Kind, Sample, read_samples
from studyline.studies.ecg_reasoning.evaluation.floor import Floor
from studyline.studies.ecg_reasoning.evaluation.matching import chosen

STEPS: tuple[str, ...] = get_args(Kind)[1:]
FIGURES = {
    "completion": "Completion: the share of samples with every step right",
    "depth": "Depth, from 0 to 4: the stages passed before a grounded loop's first error",
    "initial_diagnosis": "Accuracy of the first diagnosis, before any reasoning",
    **{step: f"Accuracy of {step.replace('_', ' ')}" for step in STEPS},
    "last_decision": "Accuracy of the last decision alone",
    "unreadable": "The share of replies that choose no option",
}
"""Each is the sum of a tally's column of that name, over the sum of its column `<name>_of`."""


def tally(sample: Sample, right: Sequence[float], unreadable: int = 0) -> dict[str, float]:
    """`right` has an entry for each question. It may be a chance, for a responder that guesses each afresh."""
    sums = dict.fromkeys((f"{name}{suffix}" for name in FIGURES for suffix in ("", "_of")), 0.0)

    def add(name: str, value: float, out_of: float = 1) -> None:
        sums[name] += value
        sums[f"{name}_of"] += out_of

    add("initial_diagnosis", right[0])
    add("completion", float(np.prod(right[1:])))
    add("last_decision", right[-1])
    add("unreadable", unreadable, len(right))
    marks = iter(right[1:])
    for loop in sample.data.reasoning:
        own = [next(marks) for _ in loop.questions]
        for asked, mark in zip(loop.questions, own, strict=True):
            add(asked.question_type, mark)
        if count := len(loop.ecg_grounding):
            add("depth", float(np.cumprod(own) @ [1, 1, *[1 / count] * count, 1]))
    return sums


def mark(sample: Sample) -> dict[str, float]:
    """The tally of a sample with replies."""
    choices = [chosen(asked, asked.model_response or "") for asked in sample.questions]
    right = [float(choice == set(asked.answer)) for choice, asked in zip(choices, sample.questions, strict=True)]
    return tally(sample, right, choices.count(None))


def figures(tallies: pl.DataFrame) -> dict[str, float | None]:
    return tallies.select((pl.sum(name) / pl.sum(f"{name}_of")).fill_nan(None) for name in FIGURES).row(0, named=True)


def score(results: Path | str) -> dict[str, float | None]:
    """The figures of samples with a `model_response` to each question, and the `floor` of their Completion.

    Args:
        results: A .jsonl file, or one model's folder of .json files as the benchmark's own inference writes them.
    """
    samples = read_samples(Path(results))
    if silent := [
        each.metadata.id for each in samples if any(asked.model_response is None for asked in each.questions)
    ]:
        raise InputError(
            f"{Path(results).name}: a question has no model_response in sample {listing(silent)}. Finish the run."
        )
    if len({(each.ecg, each.metadata.target_dx, each.metadata.id) for each in samples}) < len(samples):
        raise InputError(
            f"{Path(results).name}: a sample is there twice. Give one model's results, under one condition."
        )
    floor = Floor(samples)
    blind = figures(pl.DataFrame([tally(each, floor.chances(each)) for each in samples]))["completion"]
    return {"samples": len(samples)} | figures(pl.DataFrame(map(mark, samples))) | {"floor": blind}
