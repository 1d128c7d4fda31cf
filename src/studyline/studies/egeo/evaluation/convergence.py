"""Whether searches from different starts end in prompts that are alike."""

from collections.abc import Sequence

import numpy as np

from studyline.evidence.intervals import student_mean
from studyline.evidence.results import Estimate
from studyline.sources.texts.words import content_stems
from studyline.studies.egeo.method.optimiser import Search

FEWEST_STARTS = 4


def convergence(searches: Sequence[Search]) -> Estimate:
    """The mean Jaccard index of the chosen prompts' words, minus that of their starts, with a jackknife over searches.

    Words that every start has are the frame of all prompts, and are left out.
    """
    first = [set(content_stems(each.rounds[0].trial.prompt)) for each in searches]
    last = [set(content_stems(each.chosen.trial.prompt)) for each in searches]
    frame, count = set.intersection(*first), len(searches)
    change = _likeness([each - frame for each in last]) - _likeness([each - frame for each in first])
    np.fill_diagonal(change, 0)
    whole = change.sum() / (count * (count - 1))
    without_each = (change.sum() - 2 * change.sum(0)) / ((count - 1) * (count - 2))
    return student_mean(count * whole - (count - 1) * without_each)


def _likeness(words: Sequence[set[str]]) -> np.ndarray:
    return np.array([[len(one & other) / (len(one | other) or 1) for other in words] for one in words])
