"""New samples from ECGs. Their answers are the measuring pipeline's, and no person has checked them."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest

import numpy as np
from numpy.random import Generator

from studyline.evidence.splits import assign_folds
from studyline.studies.ecg_reasoning.data.criteria import CRITERIA, Criterion
from studyline.studies.ecg_reasoning.data.samples import (
    FURTHER,
    LETTERS,
    NO,
    YES,
    Data,
    Loop,
    Metadata,
    Question,
    Sample,
)
from studyline.studies.ecg_reasoning.data.signals import Key
from studyline.studies.ecg_reasoning.data.trees import TREES, criteria_of, paths, title
from studyline.studies.ecg_reasoning.method.explaining import Chain
from studyline.studies.ecg_reasoning.method.grounding import Grounder, UngroundableError, question
from studyline.studies.ecg_reasoning.method.reading import Reading
from studyline.studies.ecg_reasoning.settings import Diagnosis

LABELLED_BY = "studyline's measuring pipeline"
_FAMILIES = [("av_block", "premature"), ("bundle", "fascicular", "hypertrophy"), ("infarction", "ischemia")]


def build_sample(reading: Reading, chain: Chain, key: Key, seed: int) -> Sample | None:
    """None if the criteria may mislead, a measurement is too close to its limit, or no fair question can be put."""
    if chain.caution or any(link.finding.close for link in chain.links):
        return None
    rng = np.random.default_rng(assign_folds([(*key, chain.diagnosis)], 2**62, seed))
    grounder, name = Grounder(reading, chain.diagnosis, rng), title(chain.diagnosis)
    loops: list[Loop] = []
    for link in chain.links:
        try:
            grounding = list(grounder.ground(link))
        except UngroundableError:
            return None
        selection = _selection(chain.diagnosis, link.criterion, bool(loops), rng)
        finding = question(
            "finding_identification", link.criterion.rule, [YES, NO], YES if link.finding.present else NO
        )
        decision = question(
            "diagnostic_decision", f"Do the findings so far show {name}?", [YES, NO, FURTHER], link.decision
        )
        loops.append(Loop.of([selection, finding, *grounding, decision]))
    alike = [findings for findings, end in paths(TREES[chain.diagnosis]) if end == chain.present]
    metadata = Metadata(
        id=0,
        data_source=key[0],
        ecg_id=key[1],
        target_dx=chain.diagnosis,
        dx_label=chain.present,
        path_idx=alike.index(tuple(link.finding.present for link in chain.links)),
        labelled_by=LABELLED_BY,
    )
    first = question("initial_diagnostic_question", f"Does this ECG show {name}?", [YES, NO], chain.links[-1].decision)
    return Sample(metadata=metadata, data=Data(initial_diagnostic_question=first, reasoning=tuple(loops)))


def _selection(diagnosis: Diagnosis, right: Criterion, is_later: bool, rng: Generator) -> Question:
    """Distractors come from other families of diagnoses, or other walls, so that none could be defended."""
    family = next(words for words in _FAMILIES if any(word in diagnosis for word in words))
    wall = diagnosis.partition("_")[0]
    related = [
        each
        for each in TREES
        if any(word in each for word in family) and (family != _FAMILIES[-1] or each.startswith(wall))
    ]
    defensible = {criterion for each in related for criterion in criteria_of(TREES[each])}
    pool = [
        each.name
        for each in CRITERIA.values()
        if each not in defensible and not (each.key == "strain" and wall == "lateral")
    ]
    offered = rng.permutation([right.name, *rng.choice(pool, len(LETTERS) - 1, replace=False)]).tolist()
    text = f"Which criterion should be checked {'next' if is_later else 'first'} for {title(diagnosis)}?"
    return question("criterion_selection", text, offered, right.name)


def balanced(samples: Iterable[Sample], per_label: int, seed: int) -> list[Sample]:
    """At most so many for each source, diagnosis and label, taken from its paths in turn. They keep their order."""
    listed = list(samples)
    lots = assign_folds(((*each.ecg, each.metadata.target_dx) for each in listed), 2**62, seed)
    groups: dict[object, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index in np.argsort(lots, kind="stable").tolist():
        about = listed[index].metadata
        groups[about.data_source, about.target_dx, about.dx_label][about.path_idx].append(index)
    dealt = (
        [each for turn in zip_longest(*by_path.values()) for each in turn if each is not None]
        for by_path in groups.values()
    )
    return [listed[index] for index in sorted(each for group in dealt for each in group[:per_label])]
