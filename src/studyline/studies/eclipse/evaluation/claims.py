"""The paper's claim, and those about the methods. Their directions and margins are fixed here."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from studyline.evidence.intervals import Resampled
from studyline.evidence.results import Claim
from studyline.studies.eclipse.evaluation.analysis import INTERACTION
from studyline.studies.eclipse.evaluation.comparison import Comparison, Place
from studyline.studies.eclipse.settings import METHODS, NEAREST, PLAIN

_DOMINANT = "Lighting is the dominant driver of the sim-to-real gap"
_HALF = 0.5


def claims(comparison: Comparison) -> list[Claim]:
    places = list(comparison.domains)
    studied = [place for place in places if place.method == PLAIN or place.method not in (*METHODS, NEAREST)]
    found = [claim for place in studied or places for claim in _about_lighting(comparison, place)]
    if not any(claim.claim.startswith(_DOMINANT) for claim in found):
        real = (domain for place, domain in comparison.domains.items() if comparison.is_real(place))
        replayed = any(domain.by_lighting and domain.replayed.height for domain in real)
        lacks = "scores on synthetic images" if replayed else "real images of the same poses under several lightings"
        found.insert(0, Claim.untestable(f"{_DOMINANT} on real imagery", lacks=lacks))
    return found + [claim for place in places for claim in _about_method(comparison, place)]


def _about_lighting(comparison: Comparison, place: Place) -> Iterator[Claim]:
    domain, tested = comparison.domains[place], partial(_tested, comparison, place)
    if not (domain.by_lighting and domain.replayed.height):
        return
    if lighting := comparison.shares(place).get("lighting"):
        text = _DOMINANT if comparison.is_real(place) else "Lighting alone causes most of the simulated gap"
        yield tested(f"{text}, for {place.method}", lighting, "All else that differs from training, as a share", _HALF)
    if costs := comparison.costs(place):
        rivals = [cost for factor, cost in costs.items() if factor not in ("lighting", INTERACTION)]
        lead = costs["lighting"] - Resampled.of(lambda *each: np.max(each, axis=0), *rivals)
        yield tested(f"Lighting costs {place.method} more than any other factor", lead, "The costliest other factor")
    else:
        yield tested(
            f"Other lightings worsen the score of {place.method}", domain.lighting_gap, "The reference lighting"
        )


def _about_method(comparison: Comparison, place: Place) -> Iterator[Claim]:
    domain, tested = comparison.domains[place], partial(_tested, comparison, place)
    if not (domain.by_lighting or comparison.is_real(place)):
        return
    if control := comparison.control(place):
        where = " under the worst lighting" * bool(domain.by_lighting)
        yield tested(
            f"{place.method} lowers the score{where}", control.worst - domain.worst, "Plain training, for as many steps"
        )
    if place.method != comparison.chosen:
        return
    if removed := comparison.gap_removed(place):
        text = f"{place.method}, chosen on validation frames, removes half of the lighting gap"
        yield tested(text, removed, "The plain model's gap, as a share", _HALF)
    if nearest := comparison.domains.get(place._replace(method=NEAREST)):
        yield tested(
            f"{place.method} beats the nearest neighbour",
            nearest.score - domain.score,
            "The most similar training image, given the true crop",
        )


def _tested(
    comparison: Comparison, place: Place, text: str, figure: Resampled, control: str, above: float = 0
) -> Claim:
    data = f"{comparison.frames.title(place.dataset)}, {place.domain}"
    return Claim.tested(text, figure.estimate(), control=control, data=data, above=above)
