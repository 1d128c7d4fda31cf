"""An answer with what led to it."""

from collections.abc import Sequence
from dataclasses import dataclass

from studyline.studies.edma.data.items import Item, Modality, Question
from studyline.studies.edma.method.model import View, uncertainty
from studyline.studies.edma.method.reading import Attempt


@dataclass(frozen=True)
class Evidence:
    item: str
    """Its id: in a folder, the file and any row or passage."""
    text: str


@dataclass(frozen=True)
class Step:
    view: str
    action: str
    """partition, bridge, fusion, comparison or reading."""
    reason: str
    kept: int
    of: int
    entropy: float
    """The mean h of the view's partitions after it."""
    by: str | None
    """The modality that is credited with the reduction."""
    reduction: float
    """Of the logical entropy among the remaining candidates, 1 - 1/k."""
    evidence: tuple[Evidence, ...]
    """What was read, or the first few items that were kept."""


@dataclass(frozen=True)
class Option:
    view: str
    kept: int
    of: int
    entropy: float


@dataclass(frozen=True)
class Trajectory:
    """A question's `answers`, the `steps` that led to them, the `options` that were open, and modalities' `shares`."""

    id: str
    question: str
    answers: tuple[str, ...]
    steps: tuple[Step, ...]
    options: tuple[Option, ...]
    shares: dict[str, float]
    """Of the steps' summed reductions. Empty if nothing was narrowed."""
    first_block: tuple[str, ...]
    """The matches of the first view that was read."""
    is_whole: bool = True
    """Whether all of the last attempt's evidence fitted in its prompt."""
    too_long: int = 0
    """Prompts that the reader's context could not hold."""

    @property
    def answer(self) -> str:
        return "; ".join(self.answers)


_SHOWN_ITEMS, _SHOWN_WORDS = 3, 25


def trace(
    question: Question, items: Sequence[Item], views: Sequence[View], order: Sequence[View], attempts: Sequence[Attempt]
) -> Trajectory:
    steps: list[Step] = []
    for view, attempt in zip(order, attempts, strict=False):
        for each in view.steps:
            if each.action == "fusion":
                steps += _leading_to(view, each.by, views, items)
            reduction = uncertainty(each.before) - uncertainty(len(each.kept))
            kept = tuple(_glimpse(items[place]) for place in each.kept[:_SHOWN_ITEMS])
            counts = len(each.kept), view.size
            steps.append(Step(view.name, each.action, each.reason, *counts, each.entropy, each.by, reduction, kept))
        read = tuple(Evidence(items[place].id, text) for place, text in attempt.read)
        said = "; ".join(attempt.answers) or ("too long for the reader" if attempt.too_long else "no answer here")
        steps.append(Step(view.name, "reading", said, len(view.matches), view.size, view.entropy, None, 0.0, read))
    reductions = {step.by: sum(each.reduction for each in steps if each.by == step.by) for step in steps if step.by}
    total = sum(reductions.values())
    return Trajectory(
        question.id,
        question.text,
        attempts[-1].answers if attempts else (),
        tuple(steps),
        tuple(Option(view.name, len(view.matches), view.size, view.entropy) for view in views),
        {modality: part / total for modality, part in reductions.items()} if total else {},
        tuple(items[place].id for view in order[:1] for place in view.matches),
        all(each.is_whole for each in attempts[-1:]),
        sum(each.too_long for each in attempts),
    )


def _leading_to(view: View, by: Modality, views: Sequence[View], items: Sequence[Item]) -> list[Step]:
    """How the other modality came by the bridges. It is credited once, at the fusion."""
    source = next(each for each in views if each.modality == by and not each.bridges)
    reason, found = "; ".join(each.reason for each in source.steps), view.bridges[:_SHOWN_ITEMS]
    kept = tuple(_glimpse(items[place]) for place in found)
    return [Step(source.name, "bridge", reason, len(view.bridges), source.size, source.entropy, None, 0.0, kept)]


def _glimpse(item: Item) -> Evidence:
    words = item.judged.split()
    return Evidence(item.id, " ".join(words[:_SHOWN_WORDS]) + " …" * (len(words) > _SHOWN_WORDS))
