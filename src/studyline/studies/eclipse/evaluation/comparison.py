"""Which scores are set against which: a method against the plain one, and a domain against training's conditions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from studyline.evidence.intervals import Resampled
from studyline.studies.eclipse.data.frames import Frames
from studyline.studies.eclipse.evaluation.analysis import Domain, factor_costs, share
from studyline.studies.eclipse.settings import COMBINED, METHODS, NOMINAL, PLAIN


class Place(NamedTuple):
    dataset: str
    method: str
    domain: str

    def key(self, figure: str) -> str:
        """The name of its metric."""
        return ".".join([*self, figure])


@dataclass(frozen=True)
class Comparison:
    domains: Mapping[Place, Domain]
    frames: Frames
    chosen: str | None

    def is_synthetic(self, place: Place) -> bool:
        return bool(self.domains[place].rows["synthetic"][0])

    def is_real(self, place: Place) -> bool:
        return place.dataset not in self.frames.simulated and not self.is_synthetic(place)

    def control(self, place: Place) -> Domain | None:
        """The plain model on the same frames, if this is one of the methods that are to improve on it."""
        is_robust = place.method in METHODS and place.method != PLAIN
        return self.domains.get(place._replace(method=PLAIN)) if is_robust else None

    def gap_removed(self, place: Place) -> Resampled | None:
        control = self.control(place)
        return control.gap_removed_by(self.domains[place]) if control and control.by_lighting else None

    def costs(self, place: Place) -> dict[str, Resampled]:
        """For the domain in which everything changed, if each factor has also been changed alone."""
        nominal = self.domains.get(place._replace(domain=NOMINAL))
        factors = {
            other.domain: domain
            for other, domain in self.domains.items()
            if other[:2] == place[:2] and not domain.by_lighting and not self.is_synthetic(other)
        }
        lightings = {domain.rows["lighting"][0] for domain in factors.values()}
        if place.domain != COMBINED or not nominal or len(lightings) != 1:
            return {}
        start = nominal.by_lighting.get(lightings.pop())  # the one that the factors were changed under
        return factor_costs(start, factors, nominal, self.domains[place]) if start else {}

    def gap(self, place: Place) -> Resampled | None:
        """From the conditions of training to this domain."""
        if costs := self.costs(place):
            return Resampled.of(lambda *each: sum(each), *costs.values())
        synthetic = self._synthetic_score(place)
        return self.domains[place].gap_to(synthetic) if synthetic else None

    def shares(self, place: Place) -> dict[str, Resampled]:
        """Each factor's. Of a real domain whose lighting alone was varied, only lighting's is known."""
        domain, synthetic = self.domains[place], self._synthetic_score(place)
        if (costs := self.costs(place)) and (gap := self.gap(place)):
            return {factor: share(cost, gap) for factor, cost in costs.items()}
        if synthetic and domain.by_lighting and domain.replayed.height:
            return {"lighting": domain.lighting_share(synthetic)}
        return {}

    def _synthetic_score(self, place: Place) -> Resampled | None:
        """What a real domain is set against: the same method's, from the same data set if it has one."""
        synthetic = [other for other in self.domains if other.method == place.method and self.is_synthetic(other)]
        if not (self.is_real(place) and synthetic):
            return None
        return self.domains[min(synthetic, key=lambda other: other.dataset != place.dataset)].reference
