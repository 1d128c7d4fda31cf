"""The `results.json` of an evaluation: metrics, and claims whose verdicts follow from their intervals."""

import math
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

Verdict = Literal["supported", "not supported", "inconclusive", "not testable here"]


def shown_number(value: float | None, *, signed: bool = False) -> str:
    """With three decimals, or fewer where four digits stand without them."""
    if value is None:
        return "–"
    decimals = 0 if isinstance(value, int) else 3 - sum(abs(value) >= limit for limit in (10, 100, 1000))
    return f"{value:{'+' * signed}z,.{decimals}f}".replace("-", "−")


class Estimate(BaseModel):
    """A figure with its 95% interval. Counts have no interval, and an undefined figure no value."""

    value: int | float | None
    low: float | None = None
    high: float | None = None

    def as_metric(self, meaning: str) -> "Metric":
        return Metric(value=self.value, low=self.low, high=self.high, meaning=meaning)

    def shown(self, *, signed: bool = False, interval: bool = True) -> str:
        """As a table's cell. A difference is `signed`."""
        value, low, high = (shown_number(each, signed=signed) for each in (self.value, self.low, self.high))
        return value if None in (self.value, self.low) or not interval else f"{value} ({low} to {high})"


class Metric(Estimate):
    """An estimate, with the words that a report puts beside it."""

    meaning: str


class Claim(Estimate):
    """Something asserted, with a verdict that follows from its interval and a margin that was fixed beforehand."""

    claim: str
    control: str
    data: str
    margin: str
    verdict: Verdict

    @classmethod
    def tested(
        cls,
        claim: str,
        found: Estimate,
        *,
        control: str,
        data: str,
        above: float | None = None,
        below: float = math.inf,
    ) -> Self:
        """Judge a claim that the figure lies above one margin, below another, or between. By default, above 0."""
        if above is None:
            above = 0 if below == math.inf else -math.inf
        if above >= below:
            raise ValueError(f"No figure lies above {above:g} and below {below:g}.")
        verdict: Verdict = "inconclusive"
        if found.low is not None and found.high is not None:
            if above < found.low and found.high < below:
                verdict = "supported"
            elif found.high <= above or below <= found.low:
                verdict = "not supported"
        sides = [f"{side} {end:g}" for side, end in (("above", above), ("below", below)) if math.isfinite(end)]
        margin = " and ".join(sides)
        return cls(**found.model_dump(), claim=claim, control=control, data=data, margin=margin, verdict=verdict)

    @classmethod
    def untestable(cls, claim: str, *, lacks: str) -> Self:
        return cls(value=None, claim=claim, control="", data=f"lacks {lacks}", margin="", verdict="not testable here")


class Results(BaseModel):
    """The metrics and claims that an evaluation saves."""

    metrics: dict[str, Metric]
    claims: list[Claim]

    @property
    def values(self) -> dict[str, float]:
        return {name: metric.value for name, metric in self.metrics.items() if metric.value is not None}

    def save(self, folder: Path) -> None:
        (folder / "results.json").write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "results.json").read_bytes())
