"""What a run keeps of an entry's audit."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from studyline.review.desk import Hashes
from studyline.sources.eeg.recording import Position
from studyline.studies.neurodoc.data.kernel import Kernel
from studyline.studies.neurodoc.data.language import Header, Task
from studyline.studies.neurodoc.method.rulebook import Finding

PREVIEWS = "previews.parquet"


class Summary(BaseModel):
    hashes: Hashes
    findings: list[Finding]
    simulated: bool
    header: Header | None = None
    kernel: Kernel | None = None
    tasks: list[Task] = []
    channels: dict[str, Position | None] = {}

    def save(self, folder: Path) -> None:
        (folder / "audit.json").write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / "audit.json").read_bytes())
