"""An evaluation's results, looked up and put in order for the report."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from studyline.evidence.figures import estimate_table
from studyline.evidence.results import Results
from studyline.studies.eclipse.data.frames import Frames
from studyline.studies.eclipse.evaluation.comparison import Place
from studyline.studies.eclipse.settings import NEAREST, NOMINAL


@dataclass(frozen=True)
class Findings:
    frames: Frames
    results: Results
    scores: pl.DataFrame
    chosen: str | None

    @cached_property
    def featured(self) -> list[str]:
        """The first method and the chosen one or, of outside predictions alone, the last."""
        methods = [name for name in self.scores["method"].unique(maintain_order=True) if name != NEAREST]
        return list(dict.fromkeys([methods[0], self.chosen or methods[-1]]))

    @cached_property
    def places(self) -> list[Place]:
        """Domain by domain, with users' own before simulated ones, and the synthetic last."""
        places = self.scores.group_by(Place._fields, maintain_order=True).agg(
            pl.first("synthetic"), single=pl.col("lighting").n_unique() == 1
        )
        simulated, domain = pl.col("dataset").is_in(self.frames.simulated), pl.col("domain")
        order = "synthetic", simulated, "dataset", "single", domain != NOMINAL, domain
        return list(map(Place._make, places.sort(order, maintain_order=True).select(Place._fields).rows()))

    @cached_property
    def varied(self) -> list[Place]:
        """Those with several lightings."""
        return [place for place in self.places if len(self.lightings(place)) > 1]

    def rows(self, place: Place) -> pl.DataFrame:
        return self.scores.filter(**place._asdict())

    def lightings(self, place: Place) -> list[str]:
        return self.rows(place)["lighting"].unique(maintain_order=True).to_list()

    def images(self, place: Place) -> str:
        return f"{self.frames.title(place.dataset)}, {place.domain}"

    def panel(self, place: Place) -> str:
        return f"{place.method}: {self.images(place)}"

    def estimates(self, keyed: Iterable[tuple[str, dict[str, str]]]) -> pl.DataFrame:
        """Those metrics that exist, each with the columns given for it."""
        metrics = self.results.metrics
        return estimate_table((columns, metrics[key]) for key, columns in keyed if key in metrics)

    def table(
        self, places: list[Place], columns: Mapping[str, str], bare: Collection[str] = ()
    ) -> list[dict[str, str]]:
        """From titles to metrics' names. The `bare` ones get no interval, and a column without figures is left out."""
        cells = {
            title: [self._shown(place.key(name), name in bare) for place in places] for title, name in columns.items()
        }
        return [
            {"Images": self.images(place), "Method": place.method}
            | {title: column[at] for title, column in cells.items() if any(column)}
            for at, place in enumerate(places)
        ]

    def _shown(self, key: str, bare: bool) -> str:
        found = self.results.metrics.get(key)
        return found.shown(interval=not bare) if found and found.value is not None else ""
