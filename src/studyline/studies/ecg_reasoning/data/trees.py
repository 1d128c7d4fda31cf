"""Each diagnosis as a decision tree over findings."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from studyline.studies.ecg_reasoning.data.criteria import CRITERIA, Criterion
from studyline.studies.ecg_reasoning.data.samples import FURTHER, NO, YES, Sample
from studyline.studies.ecg_reasoning.settings import Diagnosis


class Ask(NamedTuple):
    key: str
    present: "Tree" = True
    absent: "Tree" = False

    @property
    def criterion(self) -> Criterion:
        return CRITERIA[self.key]

    def after(self, is_present: bool) -> "Tree":
        return self.present if is_present else self.absent


Tree: TypeAlias = Ask | bool


def _voltages(keys: Sequence[str] = ("r_avl", "sokolow", "cornell"), met: int = 0) -> Tree:
    """All three are asked. Two make the diagnosis, and with one the strain pattern decides."""
    if not keys:
        return Ask("strain") if met == 1 else met > 1
    return Ask(keys[0], _voltages(keys[1:], met + 1), _voltages(keys[1:], met))


TREES: dict[Diagnosis, Tree] = {
    "first_degree_av_block": Ask("conducted", Ask("long_pr")),
    "second_degree_av_block": Ask("pause", Ask("blocked_p")),
    "third_degree_av_block": Ask("slow", Ask("regular", Ask("fibrillation", absent=Ask("dissociation")))),
    "complete_left_bundle_branch_block": Ask(
        "wide_qrs", Ask("dominant_s", Ask("monophasic", Ask("notch", absent=Ask("late_peak"))))
    ),
    "complete_right_bundle_branch_block": Ask(
        "wide_qrs", Ask("rsr", Ask("slurred_s"), Ask("broad_r", Ask("slurred_s")))
    ),
    "left_anterior_fascicular_block": Ask("lbbb", False, Ask("left_axis", Ask("lateral_qr", Ask("inferior_rs")))),
    "left_posterior_fascicular_block": Ask("lbbb", False, Ask("right_axis", Ask("lateral_rs", Ask("inferior_qr")))),
    "left_ventricular_hypertrophy": _voltages(),
    "right_ventricular_hypertrophy": Ask(
        "rbbb", Ask("axis_over_60", absent=Ask("tall_r")), Ask("axis_over_100", Ask("dominant_r"))
    ),
    "premature_atrial_complex": Ask("premature", Ask("premature_not_wide", False, True)),  # its question is "wider?"
    "premature_ventricular_complex": Ask("premature", Ask("premature_wide")),
    "anterior_myocardial_infarction": Ask("anterior_st_elevation", absent=Ask("anterior_q_waves")),
    "inferior_myocardial_infarction": Ask("inferior_st_elevation", absent=Ask("inferior_q_waves")),
    "lateral_myocardial_infarction": Ask("lateral_st_elevation", absent=Ask("lateral_q_waves")),
    "anterior_ischemia": Ask("anterior_st_depression", absent=Ask("anterior_t_inversion")),
    "inferior_ischemia": Ask("inferior_st_depression", absent=Ask("inferior_t_inversion")),
    "lateral_ischemia": Ask("lateral_st_depression", absent=Ask("lateral_t_inversion")),
}


def title(diagnosis: str) -> str:
    return diagnosis.replace("_av_", " AV ").replace("_degree", "-degree").replace("_", " ")


def decision(tree: Tree) -> str:
    return FURTHER if isinstance(tree, Ask) else YES if tree else NO


def paths(tree: Tree) -> list[tuple[tuple[bool, ...], bool]]:
    """Every series of findings, with the diagnosis that it ends in."""
    if not isinstance(tree, Ask):
        return [((), tree)]
    return [((found, *rest), end) for found in (True, False) for rest, end in paths(tree.after(found))]


def criteria_of(tree: Tree) -> list[Criterion]:
    if not isinstance(tree, Ask):
        return []
    return list(dict.fromkeys([tree.criterion, *criteria_of(tree.present), *criteria_of(tree.absent)]))


def follows_its_tree(sample: Sample) -> bool:
    """Whether its criteria, decisions and label are those that its findings lead to."""
    tree = TREES[sample.metadata.target_dx]
    for loop in sample.data.reasoning:
        if not (isinstance(tree, Ask) and tree.criterion.is_named_by(loop.criterion_selection.answer[0])):
            return False
        tree = tree.after(loop.finding_identification.answer == (YES,))
        if loop.diagnostic_decision.answer != (decision(tree),):
            return False
    return tree is sample.metadata.dx_label and sample.data.initial_diagnostic_question.answer == (decision(tree),)
