"""The claims over all tasks. Each task weighs the same."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from studyline.errors import counted
from studyline.evidence.intervals import Resampled
from studyline.evidence.results import Claim
from studyline.studies.neurodoc.evaluation.metrics import COMMON, METRICS
from studyline.studies.neurodoc.evaluation.predictions import SHUFFLED, STATED
from studyline.studies.neurodoc.evaluation.scoring import CHANCE, Scored

HALLUCINATION = "hallucination"
_LEAK_MARGIN = 0.02


class _Comparison(NamedTuple):
    text: str
    control: str
    sides: tuple[tuple[str, str], tuple[str, str]]
    """Each a backbone and a split."""
    margin: float = 0


def claims(scored: list[Scored], backbones: list[str], baseline: str) -> list[Claim]:
    """Over the classification tasks or, if there are none, the others. Confounded and disowned ones are left out."""
    sound = [each for each in scored if not each.confounded and each.state != HALLUCINATION]
    tasks = [each for each in sound if each.task.type == "classification"] or sound
    tested = (_tested(comparison, tasks) for comparison in _comparisons(backbones, baseline))
    published = "The 53 published entries run on four foundation models"
    return [*filter(None, tested), Claim.untestable(published, lacks="those corpora and checkpoints")]


def _comparisons(backbones: list[str], baseline: str) -> Iterator[_Comparison]:
    for name in backbones:
        sides = (name, STATED), (CHANCE, STATED)
        yield _Comparison(f"The tasks can be learned by {name}", "a model that sees no signal", sides)
    for name in (name for name in backbones if name != baseline):
        yield _Comparison(f"{name} beats the baseline", baseline, ((name, STATED), (baseline, STATED)))
    sides = (baseline, SHUFFLED), (baseline, STATED)
    yield _Comparison(f"Ignoring the tasks' splits inflates {baseline}", "the stated splits", sides, _LEAK_MARGIN)


def _tested(comparison: _Comparison, tasks: list[Scored]) -> Claim | None:
    """Tasks without an interval count only if none has one."""
    pairs = ((each, each.common(*comparison.sides[0]), each.common(*comparison.sides[1])) for each in tasks)
    gains = [(each, one - other) for each, one, other in pairs if one and other]
    if not (gains := [(each, gain) for each, gain in gains if each.estimate(gain).low is not None] or gains):
        return None
    counted, figures = [each for each, _ in gains], [gain for _, gain in gains]
    mean = Resampled(float(np.mean([g.value for g in figures])), np.mean([g.resamples for g in figures], axis=0))
    kind = counted[0].task.type
    return Claim.tested(
        f"{comparison.text}, as a gain in mean {METRICS[kind][COMMON[kind]].caption}",
        counted[0].estimate(mean),
        control=comparison.control,
        data=_described(counted),
        above=comparison.margin,
    )


def _described(tasks: list[Scored]) -> str:
    kinds = " and ".join(sorted({"simulated" if each.simulated else "real" for each in tasks}))
    unreviewed = sum(not each.completed for each in tasks)
    return f"{kinds}; {counted(len(tasks), 'task')}" + f", {unreviewed} unreviewed" * bool(unreviewed)
