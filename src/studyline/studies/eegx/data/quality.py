"""The data checks of a run."""

from collections.abc import Mapping, Sequence
from itertools import starmap

import polars as pl

from studyline.evidence.rules import Rule, Suite
from studyline.studies.eegx.data.holdouts import Holdouts
from studyline.studies.eegx.data.sampling import LEAST_WINDOWS, Pool
from studyline.studies.eegx.data.store import Description, Stored
from studyline.studies.eegx.data.tasks import title
from studyline.studies.neurodoc import BenchmarkTask


def suites(
    holdouts: Holdouts, recordings: Mapping[str, Stored], tasks: Sequence[BenchmarkTask], window_s: float
) -> list[Suite]:
    corpora: dict[str, list[Description]] = {}
    for each in (recordings[key] for key in holdouts.pool):
        corpora.setdefault(each.corpus, []).append(each.description)
    samples = round(window_s * next(iter(recordings.values())).sampling_rate)
    return [*starmap(_corpus_suite, corpora.items()), *_holdout_suites(holdouts, recordings, tasks, samples)]


def _corpus_suite(name: str, recordings: list[Description]) -> Suite:
    figures = {
        "sound": sum(last - first for each in recordings for first, last in each.stretches)
        / sum(each.samples for each in recordings),
        "uncleaned": sum(each.route == "none" for each in recordings),
        "channels_left_out": sum(each.left_out for each in recordings),
    }
    rules = [
        Rule(
            "sound",
            "half of the signal to be usable",
            "See `preprocessing.reject_uv` and `flat_uv`.",
            low=0.5,
            blocking=False,
        ),
        Rule(
            "uncleaned",
            "every recording to be cleaned",
            f"{figures['uncleaned']:,} have one channel or under 10 s of signal, and are their own targets.",
            high=0,
            blocking=False,
        ),
        Rule(
            "channels_left_out",
            "every EEG channel to be used",
            "Some are flat, marked bad or without a position. `studyline neurodoc scan` says which.",
            high=0,
            blocking=False,
        ),
    ]
    return Suite(f"The recordings of {name}", pl.DataFrame([figures]), rules)


def _holdout_suites(
    holdouts: Holdouts, recordings: Mapping[str, Stored], tasks: Sequence[BenchmarkTask], samples: int
) -> list[Suite]:
    """Who is tested is worked out again from the windows, by subject."""
    allowed = [[recordings[key] for key in holdouts.allowed(index)] for index in range(len(holdouts.withheld))]
    everyone = [recordings[key] for key in holdouts.pool]
    figures = {
        "windows": Pool(everyone, samples, 1).windows,
        "windows_of_a_fold": min(Pool(each, samples, 1).windows for each in allowed),
    }
    short = (
        "A window must fit between gaps: shorten `pretraining.window_s`, and `encoder.patch_s` to at most half of it. "
        "Or see `preprocessing.reject_uv`."
    )
    alone = (
        "A fold's test subjects are withheld, so its encoder starts from random weights, and no claim about "
        "pretraining is tested. Add a corpus of other people."
    )
    rules = [Rule("windows", f"{LEAST_WINDOWS} windows to pretrain on", short, low=LEAST_WINDOWS)]
    if figures["windows"] >= LEAST_WINDOWS:
        expected = f"{LEAST_WINDOWS} windows of other people in every fold"
        rules.append(Rule("windows_of_a_fold", expected, alone, low=LEAST_WINDOWS, blocking=False))
    suites = [Suite("Pretraining", pl.DataFrame([figures]), rules)]
    for task in tasks:
        people = pl.when(pl.col("subject") != "").then("subject").otherwise("recording")
        seen = [{each.description.person for each in own if each.corpus == task.dataset} for own in allowed]
        tested = task.windows.table.select(people, "fold").unique().iter_rows()
        figures = {
            "leaked": sum(person in seen[holdouts.encoder_of(fold)] for person, fold in tested),
            "placed": sum(map(bool, task.windows.layout.positions)),
        }
        rules = [
            Rule("leaked", "no test subject among its fold's pretraining", "This is a fault in Studyline.", high=0),
            Rule("placed", "a channel with a position", "Give `montage` or `positions` in the kernel's `read`.", low=1),
        ]
        suites.append(Suite(f"The task {title(task)}", pl.DataFrame([figures]), rules))
    return suites
