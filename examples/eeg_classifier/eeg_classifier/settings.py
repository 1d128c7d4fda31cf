"""The keys of this study's pipeline files."""

from typing import Any

from pydantic import PositiveInt

from studyline import InputPath, PipelineSettings, Settings


class Source(Settings):
    recordings: InputPath
    """A folder of EEG files."""
    labels: InputPath
    """A table with the columns `recording` (the file's path in that folder), `person` and `label`."""
    read: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it
    """What the files do not say, as `--read` gives it to `studyline eegx embed`."""


class Training(Settings):
    hidden: PositiveInt = 8
    """The width of the network that weighs windows."""
    epochs: PositiveInt = 150
    """Each is one step, on all the training recordings."""


class ClassifierSettings(PipelineSettings):
    encoder: InputPath
    """The `model` folder of an EEG-X pipeline."""
    source: Source
    simulated: bool = False
    """Whether the report calls the data simulated."""
    training: Training = Training()
