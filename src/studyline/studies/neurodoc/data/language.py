"""The task language: the fields of a task document.

These classes fix only the keys and their types. Which are required, and with what values, is the rulebook's to say,
so that it can differ between versions. `model_fields_set` tells a default from what was written.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import BeforeValidator, Field

from studyline.settings import Names, Settings

Text = Annotated[str, BeforeValidator(lambda value: value.isoformat() if hasattr(value, "isoformat") else value)]
"""YAML reads 2019-01-18 as a date."""


NAMES_A_GROUP = re.compile("group|diagnos|label|class|condition|task")


def value_key(value: str) -> str:
    """A fact in one spelling, so that `F` is `f`, and `01` is `1.0`."""
    try:
        return f"{float(value.replace(',', '.')):.12g}"
    except ValueError:
        return " ".join(normalize("NFC", value).casefold().split()).removesuffix(".")


def meets(facts: Mapping[str, str], where: Mapping[str, Names]) -> bool:
    return all(value_key(facts.get(fact, "")) in map(value_key, values) for fact, values in where.items())


class Header(Settings):
    rulebook: int
    dataset: str = ""
    year: int = 0
    url: str = ""
    category: str = ""
    subjects: int = 0
    files: int = 0
    channels: int = 0
    """The EEG channels that every recording has."""
    sampling_rate: Annotated[tuple[float, ...], BeforeValidator(lambda v: v if isinstance(v, list) else [v])] = ()
    drafted_by: str = ""
    manual_review: Any = None
    """Stays blank. A review is recorded in the history, where it is bound to hashes."""


class EventRow(Settings):
    count: int = 0
    type: str = "event"
    level: str = "raw"
    meaning: str = ""


class MiscRow(Settings):
    level: str = "raw"
    notes: str = ""


class InfoRow(Settings):
    completeness: str = ""
    level: str = "raw"
    notes: str = ""


class ScanResult(Settings):
    """Its numbers come from executing the kernel. Types, meanings and notes are the author's."""

    kernel_sha256: str = ""
    library: str = ""
    scanned: str = ""
    events: dict[str, EventRow] = Field(default_factory=dict)
    events_note: str = ""
    """The author's remark on the event table. It is cleared when the table changes."""
    misc: dict[str, MiscRow] = Field(default_factory=dict)
    info: dict[str, InfoRow] = Field(default_factory=dict)


class Evidence(Settings):
    source: str = ""
    author: str = ""
    date: Text = ""
    supports: str = ""


class Epochs(Settings):
    """How windows are cut, in seconds."""

    method: str = ""
    events: Names = ()
    tmin: float = 0
    tmax: float = 0
    length: float = 0
    overlap: float = 0
    """A share of the window."""

    @property
    def seconds(self) -> float:
        return self.length if self.method == "segmentation" else self.tmax - self.tmin


class Label(Settings):
    route: str = ""
    field: str = ""
    at: str = "mean"
    """Where a misc channel is read: its mean over the window, or its value at the event's onset."""


class Class(Settings):
    y: int
    values: Names
    """The events, or the values of the label's field, that belong to it."""
    meaning: str = ""
    hz: float | None = Field(None, gt=0)
    """The frequency that its stimulus drives, if it is a steady-state one."""


class Design(Settings):
    """What the corpus's makers say that there should be, by class, in the order of y."""

    per: str = ""
    trials: tuple[int, ...] = ()
    shares: tuple[float, ...] = ()
    tolerance: float = Field(0, ge=0)


class Split(Settings):
    by: str = ""
    folds: int = Field(5, ge=2, le=1000)


class TaskFields(Settings):
    type: str = ""
    where: dict[str, Names] = Field(default_factory=dict)
    """Only the recordings with one of these values of each fact."""
    epochs: Epochs = Epochs()
    label: Label = Label()
    level: str = ""
    classes: tuple[Class, ...] = ()
    design: Design = Design()
    split: Split = Split()
    metric: str = ""
    evidence: tuple[Evidence, ...] = ()


class Task(TaskFields):
    """With what its heading says."""

    kind: str
    """Classical, if a source used this corpus for this target; otherwise Potential."""
    number: int
    name: str

    @property
    def class_names(self) -> list[str]:
        """In the order of y. None for regression."""
        named = {each.y: each.meaning or ", ".join(each.values) for each in reversed(self.classes)}
        return [named[y] for y in sorted(named)]


class Responsibilities(Settings):
    super_meta_required: bool = False
    status: str = ""
