"""Judging each criterion on an ECG, with the evidence."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from studyline.sources.ecg.leads import LEADS
from studyline.studies.ecg_reasoning.data.criteria import CRITERIA, Criterion
from studyline.studies.ecg_reasoning.data.options import Span
from studyline.studies.ecg_reasoning.method import rhythm, signs
from studyline.studies.ecg_reasoning.method.reading import Reading

WIDE_MS, INCOMPLETE_LBBB_MS, INCOMPLETE_RBBB_MS = 120, 110, 100


@dataclass(frozen=True)
class Finding:
    present: bool
    evidence: str
    """What was measured, in words."""
    wave: str = "QRS complex"
    spans: list[Span] = field(default_factory=list)
    """Where that wave shows it or, if it is absent, where one would look."""
    leads: tuple[str, ...] = ()
    """All that show it, be they the criterion's or not."""
    close: bool = False
    """Whether a measurement lies within its own error of the threshold."""


def judge(reading: Reading, criterion: Criterion) -> Finding:
    return _in_leads(reading, criterion) if criterion.leads else _JUDGES[criterion.key](reading)


def usual_spans(reading: Reading, wave: str = "QRS complex") -> list[Span]:
    ends = {"QRS complex": ("qrs_onset", "qrs_offset"), "P wave": ("p_onset", "p_offset")}
    ends |= {"T wave": ("t_onset", "t_offset"), "ST segment and T wave": ("qrs_offset", "t_offset")}
    return [span for beat in reading.usual if (span := reading.span(beat, *ends[wave]))]


def _in_leads(reading: Reading, criterion: Criterion) -> Finding:
    sign = signs.sign_of(criterion.key)
    showing = tuple(lead for lead in LEADS if sign.shows(reading.shapes[lead], lead))
    own = [lead for lead in criterion.leads if lead in showing]
    measured = "; ".join(f"{lead}: {sign.describe(reading.shapes[lead])}" for lead in criterion.leads)
    evidence = f"Seen in {', '.join(own) or 'none'} ({measured})"
    return Finding(len(own) >= criterion.least, evidence, sign.wave, usual_spans(reading, sign.wave), showing)


def _over(reading: Reading, name: str, value: float, limit: float, unit: str, wave: str = "QRS complex") -> Finding:
    digits, error = {"ms": (0, 4), "mV": (2, 0.03 * limit), "mV s": (3, 0.05 * limit)}[unit]
    evidence = f"{name} is {value:.{digits}f} {unit}"
    return Finding(value > limit, evidence, wave, usual_spans(reading, wave), close=abs(value - limit) < error)


def _qrs_ms(reading: Reading) -> float:
    return reading.typical("qrs_ms") or 0


def _long_pr(reading: Reading) -> Finding:
    if rhythm.fibrillates(reading) or (pr := reading.typical("pr_ms")) is None:
        return Finding(False, "There are too few P waves to measure PR", "P wave", close=True)
    return _over(reading, "The PR interval", pr, 200, "ms", "P wave")


def _axis(low: float, high: float, reading: Reading) -> Finding:
    close = min(abs(reading.axis - low), abs(reading.axis - high)) < 3
    return Finding(
        low < reading.axis <= high, f"The axis is {reading.axis:+.0f}°", spans=usual_spans(reading), close=close
    )


def _sokolow(reading: Reading) -> Finding:
    s, r = reading.shapes["V1"].s, max(reading.shapes[lead].r for lead in ("V5", "V6"))
    return _over(reading, f"The sum, {s:.2f} + {r:.2f},", s + r, 3.5, "mV")


def _cornell(reading: Reading) -> Finding:
    r, s, seconds = reading.shapes["aVL"].r, reading.shapes["V3"].s, _qrs_ms(reading) / 1000
    return _over(reading, f"The product, ({r:.2f} + {s:.2f}) × {seconds:.3f},", (r + s) * seconds, 0.244, "mV s")


def _bundle(least_ms: float, required: list[tuple[str, ...]], reading: Reading) -> Finding:
    """The complete block's pattern, in a complex that may be narrower. Of each group of criteria, one must be met."""
    has_pattern = all(any(judge(reading, CRITERIA[key]).present for key in keys) for keys in required)
    evidence = f"QRS is {_qrs_ms(reading):.0f} ms, {'with' if has_pattern else 'without'} that block's pattern"
    close = has_pattern and abs(_qrs_ms(reading) - least_ms) < 4
    return Finding(has_pattern and _qrs_ms(reading) >= least_ms, evidence, spans=usual_spans(reading), close=close)


def _conducted(reading: Reading) -> Finding:
    blocked = rhythm.blocked_p_waves(reading)
    evidence = f"{len(blocked)} of {len(reading.p_waves)} P waves are not followed by a complex"
    return Finding(not blocked, evidence, "non-conducted P wave" if blocked else "P wave", blocked or reading.p_waves)


def _gap(reading: Reading, beat: int) -> Span:
    return Span(reading.complexes[beat - 1].high, reading.complexes[beat].low)


def _pause(reading: Reading) -> Finding:
    longest = np.nanmax(rhythm.rr_shares(reading))
    gaps = [_gap(reading, beat) for beat in rhythm.pauses(reading)]
    evidence = f"The longest RR interval is {longest:.2f} of those before it, and over {rhythm.LONG} counts"
    return Finding(bool(gaps), evidence, "pause", gaps, close=abs(longest - rhythm.LONG) < 0.04)


def _blocked_p(reading: Reading) -> Finding:
    gaps = _pause(reading).spans
    blocked = [wave for wave in rhythm.blocked_p_waves(reading) if any(gap.overlap(wave) > 0 for gap in gaps)]
    evidence = f"The pauses hold {len(blocked)} such P waves"
    return Finding(bool(blocked), evidence, "non-conducted P wave" if blocked else "pause", blocked or gaps)


def _slow(reading: Reading) -> Finding:
    rate = reading.summary["rate_bpm"] or 0
    return Finding(rate < 70, f"The rate is {rate:.0f} bpm", spans=reading.complexes, close=abs(rate - 70) < 1)


def _regular(reading: Reading) -> Finding:
    spread = rhythm.unevenness(reading)
    evidence = f"The RR intervals range over {spread:.0%} of their median, and up to {rhythm.REGULAR:.0%} is regular"
    return Finding(
        spread <= rhythm.REGULAR, evidence, spans=reading.complexes, close=abs(spread - rhythm.REGULAR) < 0.02
    )


def _atria(is_present: Callable[[Reading], bool], what: str, reading: Reading) -> Finding:
    present = is_present(reading)
    evidence = f"{len(reading.p_waves)} P waves go with {len(reading.complexes)} complexes" + what.format(
        "no" if present else "a"
    )
    return Finding(present, evidence, "P wave", reading.p_waves)


def _premature(reading: Reading) -> Finding:
    beats, shares = rhythm.premature_beats(reading), rhythm.rr_shares(reading)
    evidence = (
        f"{len(beats)} beats are premature. The shortest RR interval is {np.nanmin(shares):.2f} of those before it"
    )
    close = abs(np.nanmin(shares) - rhythm.EARLY) < 0.03
    return Finding(bool(beats), evidence, "premature beat", [reading.complexes[beat] for beat in beats], close=close)


def premature_beat(reading: Reading, *, wide: bool) -> int | None:
    """The one to judge: of the kind that is sought, if there is one."""
    return min(rhythm.premature_beats(reading), key=lambda beat: rhythm.is_wider(reading, beat) != wide, default=None)


def premature_width(reading: Reading, beat: int | None) -> Finding:
    if beat is None:
        return Finding(False, "No beat is premature")
    width, shape = reading.column("qrs_ms")[beat], "the same" if beat in reading.usual else "another"
    evidence = f"Its QRS is {width:.0f} ms against the usual {_qrs_ms(reading):.0f}, with {shape} shape"
    close = beat not in reading.usual and abs(width - _qrs_ms(reading) - rhythm.WIDER_MS) < 6
    return Finding(rhythm.is_wider(reading, beat), evidence, "premature beat", [reading.complexes[beat]], close=close)


_JUDGES: dict[str, Callable[[Reading], Finding]] = {
    "conducted": _conducted,
    "long_pr": _long_pr,
    "pause": _pause,
    "blocked_p": _blocked_p,
    "slow": _slow,
    "regular": _regular,
    "fibrillation": partial(_atria, rhythm.fibrillates, ""),
    "dissociation": partial(_atria, rhythm.is_dissociated, ", at {} steady distance"),
    "wide_qrs": lambda reading: _over(reading, "The QRS duration", _qrs_ms(reading), WIDE_MS, "ms"),
    "lbbb": partial(_bundle, INCOMPLETE_LBBB_MS, [("dominant_s",), ("monophasic",), ("notch", "late_peak")]),
    "rbbb": partial(_bundle, INCOMPLETE_RBBB_MS, [("rsr", "broad_r")]),
    "left_axis": partial(_axis, -90, -30),
    "right_axis": partial(_axis, 90, 180),
    "axis_over_100": partial(_axis, 100, 180),
    "axis_over_60": partial(_axis, 60, 180),
    "r_avl": lambda reading: _over(reading, "R in aVL", reading.shapes["aVL"].r, 1.1, "mV"),
    "tall_r": lambda reading: _over(reading, "R in V1", reading.shapes["V1"].r, 1.5, "mV"),
    "sokolow": _sokolow,
    "cornell": _cornell,
    "premature": _premature,
    "premature_not_wide": lambda reading: premature_width(reading, premature_beat(reading, wide=False)),
    "premature_wide": lambda reading: premature_width(reading, premature_beat(reading, wide=True)),
}
