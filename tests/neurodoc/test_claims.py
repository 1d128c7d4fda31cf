"""Intervals and claims, from predictions whose quality is known."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from studyline.studies.neurodoc.data.language import Task
from studyline.studies.neurodoc.data.splitting import is_confounded
from studyline.studies.neurodoc.evaluation.claims import claims
from studyline.studies.neurodoc.evaluation.scoring import Scored, resampled_figures

TASK = Task(kind="Potential", number=1, name="t", type="classification", metric="accuracy", split={"by": "subject"})


def scored(accuracies, subjects=10, seed=0, resamples=200):
    """Each backbone is right with its chance, which is the same for all or else each subject's own."""
    random, y = np.random.default_rng(seed), np.tile([0.0, 1.0], 20 * subjects)
    units = np.repeat(np.arange(subjects), 40)
    table = pl.DataFrame({"subject": units.astype(str), "unit": units.astype(str)})
    windows, luck = SimpleNamespace(table=table, y=y, layout=SimpleNamespace(classes=2)), random.random(len(y))
    guesses = {name: np.where(luck < np.broadcast_to(p, subjects)[units], y, 1 - y) for name, p in accuracies.items()}
    predictions = {name: {"stated": np.eye(2)[guess.astype(int)]} for name, guess in guesses.items()}
    return Scored(
        "a", TASK, False, "completed", False, len(y), *resampled_figures(TASK, windows, predictions, resamples, seed)
    )


def verdicts(tasks):
    return {claim.claim.partition(",")[0]: claim for claim in claims(tasks, ["base", "other"], "base")}


@pytest.mark.parametrize(("subjects", "confounded"), [(list("abcd"), False), ([""] * 4, True)])
def test_recordings_of_one_class_are_confounded_unless_their_people_are_named(subjects, confounded):
    windows = pl.DataFrame({"recording": list("1234"), "subject": subjects, "y": [0, 0, 1, 1], "fold": [0, 1, 0, 1]})
    assert is_confounded(windows) == confounded


def test_a_small_steady_gain_is_found_because_differences_are_paired():
    skill = np.linspace(0.5, 0.9, 10)
    task = scored({"base": skill, "other": skill + 0.05})
    own, gain = task.estimate(task.common("other")), verdicts([task])["other beats the baseline"]
    assert (gain.verdict, gain.value) == ("supported", pytest.approx(0.05, abs=0.02))
    assert own.high - own.low > 0.15


def test_a_baseline_that_wins_is_shown_winning():
    found = verdicts([scored({"base": 0.9, "other": 0.5})])
    assert found["other beats the baseline"].verdict == "not supported"
    assert found["The tasks can be learned by base"].verdict == "supported"
    assert found["The tasks can be learned by other"].verdict == "inconclusive"


@pytest.mark.parametrize("mark", [{"confounded": True}, {"state": "hallucination"}, {"units": ""}])
def test_a_task_that_proves_nothing_enters_no_claim(mark):
    sound, perfect = scored({"base": 0.5, "other": 0.5}), scored({"base": 1, "other": 1})
    assert verdicts([sound, replace(perfect, **mark)]) == verdicts([sound]) != verdicts([sound, perfect])


def test_intervals_cover_the_truth_with_only_five_subjects():
    tasks = [scored({"base": 0.7}, subjects=5, seed=seed, resamples=100) for seed in range(120)]
    estimates = [task.estimate(task.common("base")) for task in tasks]
    assert np.mean([each.low <= 0.7 <= each.high for each in estimates]) > 0.9
