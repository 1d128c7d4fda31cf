"""What produced a report."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Provenance:
    """What produced a report: its pipeline's settings, checks, warnings and software."""

    pipeline: str
    settings: dict[str, str]
    """Every resolved setting by its dotted key. An input stands as its content's hash."""
    checks: list[str]
    """One line for each data check."""
    warnings: list[str]
    environment: dict[str, str]
    """The Git commit and library versions. They are shown, but a change reruns nothing."""
