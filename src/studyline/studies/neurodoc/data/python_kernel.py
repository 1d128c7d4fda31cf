"""The optional `kernel.py`. It is a program like any other, so it runs only once this user has trusted its bytes."""

import sys
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Protocol

import numpy as np
from platformdirs import user_config_path

from studyline.errors import InputError
from studyline.sources.eeg.recording import Event, Recording

UNTRUSTED = (
    "You have not trusted this version of kernel.py, so it was not run. It can do whatever you can: read it, and then "
    "run `studyline neurodoc trust PIPELINE DATASET`."
)


class PythonKernel(Protocol):
    KERNEL_ID: str

    def apply(self, recording: Recording) -> Recording: ...


def is_trusted(source: bytes) -> bool:
    return _mark(source).is_file()


def trust(source: bytes) -> None:
    """The mark lies outside every workspace, so that no clone or release can bring its own."""
    mark = _mark(source)
    try:
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
    except OSError as error:
        raise InputError(f"{mark.parent}: cannot be written: {error.strerror}.") from None


def load(source: bytes) -> PythonKernel:
    """From the very bytes that were trusted, whatever the file holds by now."""
    if not is_trusted(source):
        raise InputError(UNTRUSTED)
    module = module_from(source, "kernel.py")
    kernel: PythonKernel | None = getattr(module, "KERNEL", None)
    if not (kernel and hasattr(kernel, "KERNEL_ID") and callable(getattr(kernel, "apply", None))):
        raise InputError("kernel.py: expected an object `KERNEL`, with `KERNEL_ID` and `apply(recording)`.")
    return kernel


def applied(kernel: PythonKernel, recording: Recording) -> Recording:
    """With what it added in the types that the rest expects. A fact of None is unknown."""
    for values in (recording.eeg, *recording.misc.values()):
        values.flags.writeable = False
    try:
        made = kernel.apply(replace(recording, misc=dict(recording.misc)))
    except Exception as error:  # noqa: BLE001 - it is the user's code
        raise InputError(f"kernel.py failed on it, with {type(error).__name__}: {error}") from None
    try:
        events = tuple(sorted(Event(float(onset), float(duration), str(name)) for onset, duration, name in made.events))
        facts = {str(fact): str(value) for fact, value in made.facts.items() if value is not None}
        misc = {str(name): np.asarray(values, np.float32) for name, values in made.misc.items()}
        made = replace(made, events=events, facts=facts, misc=misc)
    except (AttributeError, TypeError, ValueError):
        raise InputError("kernel.py: expected a recording, with events of (onset_s, duration_s, label).") from None
    if not np.isfinite([event[:2] for event in events]).all():
        raise InputError("kernel.py: expected finite times for its events.")
    if any(values.shape != recording.eeg.shape[1:] for values in misc.values()):
        raise InputError("kernel.py: expected each misc channel to have a value for every sample.")
    return made


def module_from(source: bytes, name: str) -> ModuleType:
    module = ModuleType(f"_studyline_user_{sha256(source).hexdigest()[:16]}")
    module.__file__, sys.modules[module.__name__] = name, module  # dataclasses look their module up
    try:
        exec(compile(source, name, "exec"), module.__dict__)
    except Exception as error:  # noqa: BLE001 - it is the user's code
        raise InputError(f"{name}: it failed to load, with {type(error).__name__}: {error}") from None
    return module


def _mark(source: bytes) -> Path:
    return user_config_path("studyline") / "trusted-kernels" / sha256(source).hexdigest()
