"""Which scores are set against which: a method against the plain one, and a domain against training's conditions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from studyline.evidence.intervals import Resampled
from studyline.studies.eclipse.analysis import Domain, factor_costs, share
from studyline.studies.eclipse.frames import Frames
from studyline.studies.eclipse.model.settings import METHODS, PLAIN
from studyline.studies.eclipse.rendering.settings import COMBINED, NOMINAL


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
        if place.domain != COMBINED or not (nominal and nominal.by_lighting and factors):
            return {}
        return factor_costs(nominal, factors, self.domains[place])

    def shares(self, place: Place) -> dict[str, Resampled]:
        """Each factor's. Of a real domain whose lighting alone was varied, only lighting's is known."""
        domain = self.domains[place]
        if costs := self.costs(place):
            gap = Resampled.of(lambda *each: sum(each), *costs.values())
            return {factor: share(cost, gap) for factor, cost in costs.items()}
        synthetic = [other for other in self.domains if other.method == place.method and self.is_synthetic(other)]
        if not (self.is_real(place) and domain.by_lighting and synthetic):
            return {}
        nearest = min(synthetic, key=lambda other: other.dataset != place.dataset)
        return {"lighting": domain.lighting_share(self.domains[nearest].reference)}
