"""A diagnosis as a chain of criteria."""

from dataclasses import dataclass
from pathlib import Path

from studyline.errors import InputError, suggestion
from studyline.sources.ecg.records import open_record, opening
from studyline.sources.ecg.signal import Ecg
from studyline.studies.ecg_delineation import Delineator
from studyline.studies.ecg_reasoning.data.criteria import Criterion
from studyline.studies.ecg_reasoning.data.samples import NO, YES
from studyline.studies.ecg_reasoning.data.trees import TREES, Ask, decision, title
from studyline.studies.ecg_reasoning.method.findings import Finding, judge
from studyline.studies.ecg_reasoning.method.reading import Reading
from studyline.studies.ecg_reasoning.settings import DIAGNOSES, Diagnosis

_MASKED, _VERY_WIDE_MS = ("infarction", "ischemia", "hypertrophy"), 140
_CAUTION = "These criteria do not hold for so wide a complex, which by itself changes voltages, Q waves, ST and T."


@dataclass(frozen=True)
class Link:
    criterion: Criterion
    finding: Finding
    decision: str

    def __str__(self) -> str:
        doubt = " That is close to the limit." if self.finding.close else ""
        return f"{self.criterion.rule} {YES if self.finding.present else NO}. {self.finding.evidence}.{doubt}"


@dataclass(frozen=True)
class Chain:
    diagnosis: Diagnosis
    links: list[Link]
    caution: str = ""
    """Why the criteria may mislead on this ECG."""

    @property
    def present(self) -> bool:
        return self.links[-1].decision == YES

    @property
    def verdict(self) -> str:
        name = title(self.diagnosis)
        return f"{name[0].upper()}{name[1:]}: criteria {'met' if self.present else 'not met'}"

    def __str__(self) -> str:
        return "\n".join(
            [
                self.verdict,
                *(f"  {number}. {link}" for number, link in enumerate(self.links, 1)),
                *[f"  {self.caution}"] * bool(self.caution),
            ]
        )


def chain_of(reading: Reading, diagnosis: Diagnosis) -> Chain:
    tree, links = TREES[diagnosis], []
    while isinstance(tree, Ask):
        finding = judge(reading, criterion := tree.criterion)
        tree = tree.after(finding.present)
        links.append(Link(criterion, finding, decision(tree)))
    is_masked = diagnosis.endswith(_MASKED) and _spreads_slowly(reading)
    return Chain(diagnosis, links, _CAUTION if is_masked else "")


def _spreads_slowly(reading: Reading) -> bool:
    """As in left bundle branch block or ventricular pacing."""
    is_very_wide = (reading.typical("qrs_ms") or 0) >= _VERY_WIDE_MS and reading.shapes["V1"].s > reading.shapes["V1"].r
    return is_very_wide or chain_of(reading, "complete_left_bundle_branch_block").present


def diagnosis_named(name: str) -> Diagnosis:
    for diagnosis in DIAGNOSES:
        if diagnosis == name.lower().replace(" ", "_").replace("-", "_"):
            return diagnosis
    raise InputError(f"There is no diagnosis '{name}'. {suggestion(name, DIAGNOSES)}")


def read_whole(ecg: Ecg, delineator: Delineator | None) -> Reading:
    if (reading := Reading(ecg, delineator)).faults:
        raise InputError(*(f"{ecg.name}: {fault}." for fault in reading.faults))
    return reading


def explain(source: Ecg | Path | str, delineator: Delineator | None = None) -> dict[str, Chain]:
    """All 17 diagnoses, on the first ten seconds of an `Ecg` or a WFDB record. Each has `present`, and prints."""
    reading = read_whole(opening(source if isinstance(source, Ecg) else open_record(Path(source))), delineator)
    return {diagnosis: chain_of(reading, diagnosis) for diagnosis in DIAGNOSES}
