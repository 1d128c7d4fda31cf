"""What a single lead may show. Thresholds that the benchmark leaves open are named here."""

from collections.abc import Callable
from typing import NamedTuple

from studyline.studies.ecg_reasoning.data.criteria import WALLS
from studyline.studies.ecg_reasoning.method.morphology import Shape

INVERTED_MV = 0.1
TINY_R_MV, DEEP_S_MV = 0.06, 0.4
SMALL_SHARE = 0.15
"""Of the R wave: a smaller S leaves a complex monophasic."""
STRAIN_MV = 0.05


class Sign(NamedTuple):
    shows: Callable[[Shape, str], bool]
    describe: Callable[[Shape], str]
    wave: str = "QRS complex"


def _deflections(shape: Shape) -> str:
    sized = (
        letter if abs(each.height) >= max(shape.r, shape.s) / 2 else letter.lower()
        for letter, each in zip(shape.pattern, shape.deflections, strict=True)
    )
    return "QS" if shape.pattern == "Q" else "".join(sized) or "flat"


def _heights(shape: Shape) -> str:
    return f"R {shape.r:.2f}, S {shape.s:.2f} mV"


def _junction(shape: Shape) -> str:
    return f"{shape.j_point:+z.2f} mV"


def _has_pathological_q(shape: Shape, lead: str) -> bool:
    if shape.pattern.startswith("RS"):
        r, s = shape.deflections[:2]
        return r.height < TINY_R_MV and -s.height > DEEP_S_MV
    if shape.pattern.startswith("QR"):
        q, r = shape.deflections[:2]
        return q.ms > 30 and -q.height > (0.075 if lead in WALLS["anterior"] else r.height / 5)
    return shape.pattern == "Q"


def _is_monophasic(shape: Shape, lead: str = "") -> bool:
    return shape.pattern.startswith("R") and all(-each.height < SMALL_SHARE * shape.r for each in shape.deflections)


def _is_qr(shape: Shape, lead: str) -> bool:
    return shape.pattern.startswith("QR") and shape.r > shape.s


def _is_broad_r(shape: Shape, lead: str) -> bool:
    lone = _is_monophasic(shape) and shape.deflections[0].ms > 120 and shape.r_peak_ms > 55
    return lone or _is_qr(shape, lead)


def _slur_ms(shape: Shape) -> tuple[float, float]:
    """The durations of the first R wave, and of the S wave after it."""
    if (place := shape.pattern.find("RS")) < 0:
        return 0, 0
    return shape.deflections[place].ms, shape.deflections[place + 1].ms


def _is_inverted(shape: Shape, lead: str = "") -> bool:
    return shape.t_height < -INVERTED_MV


_SIGNS = {
    "st_elevation": Sign(lambda shape, _: shape.j_point > 0.1, _junction),
    "st_depression": Sign(lambda shape, lead: -shape.j_point > (0.1 if lead == "V2" else 0.07), _junction),
    "t_inversion": Sign(_is_inverted, lambda shape: f"{shape.t_height:+z.2f} mV", "T wave"),
    "q_waves": Sign(_has_pathological_q, _deflections),
    "strain": Sign(
        lambda shape, _: _is_inverted(shape) and -shape.j_point > STRAIN_MV,
        lambda shape: f"J {shape.j_point:+z.2f}, T {shape.t_height:+z.2f} mV",
        "ST segment and T wave",
    ),
    "dominant_s": Sign(lambda shape, _: shape.s > shape.r, _heights),
    "dominant_r": Sign(lambda shape, _: shape.r > shape.s, _heights),
    "monophasic": Sign(_is_monophasic, _deflections),
    "notch": Sign(lambda shape, _: shape.is_notched, lambda shape: "two peaks" if shape.is_notched else "smooth"),
    "late_peak": Sign(
        lambda shape, _: _is_monophasic(shape) and shape.r_peak_ms >= 55,
        lambda shape: f"{_deflections(shape)}, peak at {shape.r_peak_ms:.0f} ms",
    ),
    "rsr": Sign(lambda shape, _: shape.pattern.startswith("RSR"), _deflections),
    "broad_r": Sign(_is_broad_r, _deflections),
    "slurred_s": Sign(
        lambda shape, _: _slur_ms(shape)[1] > min(40, _slur_ms(shape)[0]),
        lambda shape: "R {:.0f}, S {:.0f} ms".format(*_slur_ms(shape)),
    ),
    "qr": Sign(_is_qr, _deflections),
    "rs": Sign(lambda shape, _: shape.pattern.startswith("RS") and shape.s > shape.r, _deflections),
}


def sign_of(key: str) -> Sign:
    """A criterion's key may start with its wall."""
    return _SIGNS[key] if key in _SIGNS else _SIGNS[key.partition("_")[2]]
