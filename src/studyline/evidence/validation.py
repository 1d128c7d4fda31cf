"""The one figure by which models are ranked. It comes from rows set aside for choosing, never from the evaluation."""

from pathlib import Path
from typing import Any, Self

from studyline.evidence.results import Metric
from studyline.hashing import hash_text

_FILE = "validation.json"


class Validation(Metric):
    """The score by which a sweep ranks a model, saved in the model's folder. Higher is better."""

    value: float
    metric: str
    rows: str
    """A hash of what was scored. Figures compare only if it is the same."""

    @classmethod
    def on(cls, rows: Any, metric: str, value: float) -> Self:
        """`rows` is a polars data frame that identifies what was scored, such as units and their labels."""
        meaning = f"{metric.replace('_', ' ').capitalize()} on the validation rows"
        return cls(metric=metric, value=value, meaning=meaning, rows=hash_text(rows.write_csv()))

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        try:
            return cls.model_validate_json((folder / _FILE).read_bytes())
        except FileNotFoundError:
            return None
