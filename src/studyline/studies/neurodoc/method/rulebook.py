"""The rulebook is data. Each version is a YAML file that adds to the one before, and says how to upgrade from it."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from studyline.errors import InputError
from studyline.hashing import hash_text
from studyline.settings import Settings, parse
from studyline.yaml_files import read_yaml

_FILES = {1: "rulebook_1.yaml", 2: "rulebook_2.yaml"}
LATEST = max(_FILES)
OLDEST_RUNNABLE = 2
"""Before it, tasks had no split or metric."""
Severity = Literal["error", "unfinished", "warning"]
"""An error stops a run and a review's completion. What is unfinished stops only the completion."""
Target = Literal["document", "task", "kernel", "scan", "windows"]


class Rule(Settings):
    id: str
    target: Target
    """What it looks at, and the module of `checks` that holds its check."""
    severity: Severity = "error"
    check: str
    given: dict[str, Any] = Field(default_factory=dict)
    """The check's arguments."""
    says: str


class Upgrade(Settings):
    """A field for each task that lacks it."""

    field: str
    value: Any
    when: dict[str, str] = Field(default_factory=dict)


class Rulebook(Settings):
    version: int
    rules: tuple[Rule, ...]
    upgrade: tuple[Upgrade, ...] = ()

    @property
    def hash(self) -> str:
        return hash_text(self.model_dump_json(exclude={"rules": {"__all__": {"says"}}}))


class Breach(NamedTuple):
    """What a check yields."""

    message: str
    where: Sequence[str] = ()
    """Files, subjects and anything else from the data that could identify someone."""


class Finding(BaseModel):
    rule: str
    severity: Severity
    message: str
    """Fit for a report."""
    where: list[str] = []

    def described(self, most: int = 5) -> str:
        """With the places."""
        places = "; ".join(each.rstrip(".") for each in self.where[:most])
        more = f"; and {len(self.where) - most:,} more" * (len(self.where) > most)
        return f"{self.message} [{places}{more}]" if self.where else self.message


@cache
def rulebook(version: int = LATEST) -> Rulebook:
    if version not in _FILES:
        advice = "Upgrade Studyline." if version > LATEST else f"Expected 1 to {LATEST}."
        raise InputError(f"task.md, header: rulebook: There is no version {version} here. {advice}")
    name = _FILES[version]
    own = parse(Rulebook, read_yaml(Path(__file__).with_name(name), name), name)
    earlier = rulebook(version - 1).rules if version > 1 else ()
    return own.model_copy(update={"rules": (*earlier, *own.rules)})
