"""The one figure by which models are ranked. It comes from rows set aside for choosing, never from the evaluation."""

from pathlib import Path
from typing import Self

from studyline.evidence.results import Metric

_FILE = "validation.json"


class Validation(Metric):
    """Higher is better. A study that trains a model saves one in the model's folder."""

    value: float
    metric: str
    rows: str
    """A hash of what was scored. Figures compare only if it is the same."""

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        try:
            return cls.model_validate_json((folder / _FILE).read_bytes())
        except FileNotFoundError:
            return None
