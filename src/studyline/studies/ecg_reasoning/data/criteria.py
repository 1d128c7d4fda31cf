"""The benchmark's criteria: what each is called, and how its released wording is recognised."""

import re
from dataclasses import dataclass

ANTERIOR, INFERIOR, LATERAL = ("V1", "V2", "V3", "V4"), ("II", "III", "aVF"), ("I", "aVL", "V5", "V6")
WALLS = {"anterior": ANTERIOR, "inferior": INFERIOR, "lateral": LATERAL}


@dataclass(frozen=True)
class Criterion:
    key: str
    name: str
    """As an option."""
    rule: str
    """As a question."""
    named: str
    """A pattern that its option matches, here and in the released samples, and no distractor does."""
    asked: str
    """One that tells its question from the others of the same diagnosis."""
    leads: tuple[str, ...] = ()
    least: int = 1
    """Of these leads, that must show it."""

    def is_named_by(self, option: str) -> bool:
        return option == self.name or bool(re.search(self.named, option))

    def is_asked_by(self, question: str) -> bool:
        return bool(re.search(self.asked, question))


def _in_leads(
    key: str, name: str, sign: str, named: str, asked: str, leads: tuple[str, ...], least: int = 1
) -> Criterion:
    count = "one" if least == 1 else "two"
    where = f"lead {leads[0]}" if len(leads) == 1 else f"{count} or more of the leads {', '.join(leads)}"
    return Criterion(key, name, f"Is there {sign} in {where}?", named, asked, leads, least)


def _of_wall(wall: str) -> list[Criterion]:
    leads, ending = WALLS[wall], f" in {wall} leads$"
    ischaemic, depth = (
        tuple(lead for lead in leads if lead != "V1"),
        "0.075 mV" if wall == "anterior" else "a fifth of R",
    )
    q_wave = (
        f"a pathological Q wave (a QS complex, a tiny r before a deep S, or a Q over 30 ms and deeper than {depth})"
    )
    depression = f"ST depression (the J point down by over 0.07 mV{', or 0.1 mV in V2' * ('V2' in leads)})"
    rows = [
        (
            "st_elevation",
            "A raised J point",
            "ST elevation (the J point up by over 0.1 mV)",
            "of ST-segment elevation",
            "elevation",
            leads,
        ),
        ("q_waves", "Pathological Q waves", q_wave, "pathological Q waves", "pathological Q", leads),
        ("st_depression", "A lowered J point", depression, "of ST-segment depression", "depression", ischaemic),
        ("t_inversion", "T-wave inversion", "an inverted T wave", "inverted T waves", "inverted T", ischaemic),
    ]
    return [
        _in_leads(f"{wall}_{key}", f"{name} over the {wall} wall", sign, named + ending, asked, own, 2)
        for key, name, sign, named, asked, own in rows
    ]


_WIDER = "Is the QRS duration of the premature beat clearly longer than that of the normal beats?"
_ALL = [
    *(criterion for wall in WALLS for criterion in _of_wall(wall)),
    Criterion(
        "conducted",
        "One complex for each P wave",
        "Is every P wave followed by a QRS complex, apart from those after premature beats?",
        "1:1 atrioventricular",
        "every P wave",
    ),
    Criterion(
        "long_pr", "A long PR interval", "Is the PR interval over 200 ms?", "^Prolongation of the PR", "PR interval"
    ),
    Criterion(
        "pause",
        "A pause in the rhythm",
        "Is one RR interval clearly longer than those before it?",
        "intermittent dropped beats",
        "longer than",
    ),
    Criterion(
        "blocked_p",
        "A blocked P wave in the pause",
        "Does the pause hold a non-conducted P wave that no premature beat explains?",
        "non-conducted P wave within",
        "non-conducted",
    ),
    Criterion("slow", "A slow ventricular rate", "Is the heart rate under 70 bpm?", r"bradycardia \(", "heart rate"),
    Criterion("regular", "Even RR intervals", "Are the RR intervals regular?", "^Regularity", "regular"),
    Criterion(
        "fibrillation",
        "Fibrillating atria",
        "Does the ECG lack P waves, as in atrial fibrillation?",
        "atrial fibrillation",
        "fibrillation",
    ),
    Criterion(
        "dissociation",
        "Atria and ventricles that beat apart",
        "Is the atrial rhythm independent of the ventricular one?",
        "AV dissociation",
        "independent",
    ),
    Criterion(
        "wide_qrs", "A wide QRS complex", "Is the QRS duration over 120 ms?", "^Prolongation of the QRS", "QRS duration"
    ),
    _in_leads(
        "dominant_s",
        "A mainly negative complex in V1 and V2",
        "a dominant S wave",
        "dominant S wave in leads V1 and V2",
        "dominant S",
        ("V1", "V2"),
        2,
    ),
    _in_leads(
        "monophasic",
        "A purely positive complex in I, aVL and V6",
        "a positive monophasic complex without a Q wave",
        "positive monophasic",
        "positive monophasic",
        ("I", "aVL", "V6"),
        2,
    ),
    _in_leads(
        "notch",
        "Notching of the lateral R waves",
        "a notched R wave",
        "a notched R wave in lateral",
        "notched",
        LATERAL,
    ),
    _in_leads(
        "late_peak",
        "A late R peak in V5 or V6",
        "a monophasic R wave with a peak time of 55 ms or more",
        "peak time",
        "peak time",
        ("V5", "V6"),
    ),
    _in_leads("rsr", "A second R wave in V1 or V2", "an RSR' pattern", "RSR' pattern in leads", "RSR'", ("V1", "V2")),
    _in_leads(
        "broad_r",
        "A qR or a lone broad R in V1",
        "a qR pattern, or an R wave over 120 ms that peaks after 55 ms,",
        "or qR pattern",
        "qR pattern",
        ("V1",),
    ),
    _in_leads(
        "slurred_s",
        "Slurring of the lateral S waves",
        "a slurred S wave (longer than its R, or than 40 ms)",
        "slurred S",
        "slurred S",
        LATERAL,
        2,
    ),
    Criterion(
        "lbbb",
        "A block of the left bundle",
        "Is there a left bundle branch block, complete or incomplete?",
        "left bundle branch block",
        "left bundle",
    ),
    Criterion(
        "rbbb",
        "A block of the right bundle",
        "Is there a right bundle branch block, complete or incomplete?",
        "right bundle branch block",
        "right bundle",
    ),
    Criterion(
        "left_axis",
        "An axis turned to the left",
        "Is the QRS axis between -90 and -30 degrees?",
        "left axis deviation",
        "QRS axis",
    ),
    Criterion(
        "right_axis",
        "An axis turned to the right",
        "Is the QRS axis between +90 and +180 degrees?",
        "right axis deviation",
        "QRS axis",
    ),
    Criterion(
        "axis_over_100",
        "An axis beyond +100 degrees",
        "Is the QRS axis over +100 degrees?",
        "right axis deviation",
        r"\+100",
    ),
    Criterion(
        "axis_over_60", "An axis beyond +60 degrees", "Is the QRS axis over +60 degrees?", r"axis > \+60", r"\+60"
    ),
    _in_leads(
        "lateral_qr",
        "qR complexes in I or aVL",
        "a qR pattern",
        "qR pattern in leads I and",
        "qR pattern",
        ("I", "aVL"),
    ),
    _in_leads(
        "inferior_rs",
        "rS complexes in II, III or aVF",
        "an rS pattern",
        "rS pattern in leads II",
        "rS pattern",
        INFERIOR,
    ),
    _in_leads(
        "lateral_rs",
        "rS complexes in I or aVL",
        "an rS pattern",
        "rS pattern in leads I and",
        "rS pattern",
        ("I", "aVL"),
    ),
    _in_leads(
        "inferior_qr",
        "qR complexes in II, III or aVF",
        "a qR pattern",
        "qR pattern in leads II",
        "qR pattern",
        INFERIOR,
    ),
    Criterion(
        "r_avl",
        "A tall R wave in aVL",
        "Is the R amplitude in lead aVL over 1.1 mV?",
        "^R wave amplitude in lead aVL",
        r"1\.1 ?mV",
    ),
    Criterion(
        "sokolow",
        "The Sokolow-Lyon voltage",
        "Is S in V1, plus R in V5 or V6, over 3.5 mV?",
        "V1 and R amplitude in V5/V6",
        r"3\.5 ?mV",
    ),
    Criterion(
        "cornell",
        "The Cornell product",
        "Is R in aVL plus S in V3, times the QRS duration, over 0.244 mV s?",
        "^Cornell",
        r"0\.244",
    ),
    _in_leads(
        "strain",
        "Strain of the left ventricle",
        "a strain pattern (ST depression with an inverted T wave)",
        "LV strain",
        "strain",
        LATERAL,
    ),
    _in_leads(
        "dominant_r",
        "A mainly positive complex in V1",
        "a dominant R wave",
        "dominant R wave in V1",
        "dominant R",
        ("V1",),
    ),
    Criterion("tall_r", "A tall R wave in V1", "Is the R amplitude in lead V1 over 1.5 mV?", r"V1 > 1\.5", r"1\.5 ?mV"),
    Criterion(
        "premature",
        "An early beat",
        "Does a beat come earlier than the cycles before it predict?",
        "of premature beats$",
        "earlier than",
    ),
    Criterion(
        "premature_not_wide",
        "An early beat that is no wider than the rest",
        _WIDER,
        "^Absence of significant QRS",
        "QRS duration",
    ),
    Criterion(
        "premature_wide",
        "An early beat that is wider than the rest",
        _WIDER,
        "^Presence of significant QRS",
        "QRS duration",
    ),
]
CRITERIA = {criterion.key: criterion for criterion in _ALL}
