"""The most calls that a run makes, from the questions and the settings alone."""

from collections.abc import Iterator
from itertools import permutations

from studyline.learning.language.budget import Allowance
from studyline.learning.language.settings import LanguageModel
from studyline.studies.edma.data.items import Corpus
from studyline.studies.edma.evaluation.controls import arms_for
from studyline.studies.edma.method.criteria import by_rules
from studyline.studies.edma.method.procedure import modalities
from studyline.studies.edma.settings import Controls, Judging, Planning, Reading


def allowances(
    corpus: Corpus,
    planning: Planning,
    judging: Judging,
    viewer: LanguageModel | None,
    reading: Reading,
    controls: Controls,
) -> Iterator[Allowance]:
    sizes = {
        name: {modality: min(len(own), judging.shortlist) for modality, own in modalities(items).items()}
        for name, items in corpus.contexts.items()
    }
    for question in corpus.questions:
        own, ruled = sizes[question.context], by_rules(question.text, planning.criteria).criteria
        if planning.model:
            yield Allowance(planning.model.label, "criteria", 1)
        if judging.model:
            ballots = planning.criteria + 1 if planning.model else len(ruled)  # and the whole question, for its scores
            yield Allowance(judging.model.label, "judging", ballots * sum(own.values()))
        if judging.model and judging.fusion == "model":
            yield Allowance(judging.model.label, "fusion", sum(1 + own[second] for _, second in permutations(own, 2)))
        if viewer:
            visible = planning.criteria if planning.model else sum(each.is_visible or len(own) == 1 for each in ruled)
            yield Allowance(viewer.label, "judging pictures", visible * own.get("image", 0))
    arms, count = arms_for(corpus, controls), len(corpus.questions)
    if viewer and viewer != reading.model:
        pictures = {item.picture for items in corpus.contexts.values() for item in items if item.picture}
        yield Allowance(viewer.label, "describing", len(pictures) * (1 + bool(arms)))  # the controls count them again
    yield Allowance(reading.model.label, "reading", count * reading.attempts)
    yield Allowance(
        reading.model.label, "controls", count * sum(1 if arm == "direct" else reading.attempts for arm in arms)
    )
