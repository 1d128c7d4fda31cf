"""A profile controller's step. It needs only NumPy, and has met no real machine.

    command, memory = step(memory, signals, applied, target, replayed)

memory    What the last call returned, or None as a shot begins.
signals   The real-time channels. One that is NaN keeps its last value.
applied   The commands that were in force until now.
target    The wanted profile. With None the controller only watches, and returns `applied`.
replayed  The known inputs that it does not command, if it has any.

Values are in the units of the logged shots. Leading axes are shots that run side by side.
"""

from typing import Any

import numpy as np

Arrays = dict[str, Any]


def run_step(
    weights: Arrays, memory: Arrays | None, signals: Any, applied: Any, target: Any = None, replayed: Any = ()
) -> tuple[Any, Arrays]:
    applied = _checked("applied", applied, len(weights["low"]))
    signals = _checked("signals", signals, len(weights["signals.centre"]), may_lack=True)
    held = np.where(np.isfinite(signals), signals, memory["held"] if memory else weights["signals.centre"])
    known = [held, applied]
    if count := len(weights["frame.centre"]) - held.shape[-1] - applied.shape[-1]:
        known.append(_checked("replayed", replayed, count))
    frame = (np.concatenate(known, -1) - weights["frame.centre"]) / weights["frame.size"]
    earlier = memory["frames"][..., frame.shape[-1] :] if memory else np.tile(frame, int(weights["stack"][0]) - 1)
    kept = {"held": held, "frames": np.concatenate([earlier, frame], -1)}
    if "cell.weight_hh" in weights:
        blank = np.zeros((*frame.shape[:-1], weights["cell.weight_hh"].shape[1]))
        kept["recurrent"] = _remember(weights, frame, memory["recurrent"] if memory else blank)
        kept["context"] = _layer(weights, "context", kept["recurrent"])
    if target is None:
        return applied, kept

    wanted = _checked("target", target, len(weights["target.centre"])) - weights["target.centre"]
    context = [kept["context"]] if "context" in kept else []
    inputs = np.concatenate([kept["frames"], wanted @ weights["target.encoding"], *context], -1)
    hidden = _silu(_layer(weights, "second", _silu(_layer(weights, "first", inputs))))
    low, high, rate = weights["low"], weights["high"], weights["rate"]
    level = low + (high - low) * _sigmoid(_layer(weights, "last", hidden) + inputs @ weights["direct.weight"].T)
    return np.clip(applied + rate * np.tanh((level - applied) / rate), low, high), kept


def _checked(name: str, given: Any, size: int, may_lack: bool = False) -> Any:
    values = np.array(given, dtype=float, ndmin=1)
    if values.shape[-1] != size or not (may_lack or np.isfinite(values).all()):
        raise ValueError(f"{name}: expected {size} {'' if may_lack else 'finite '}values.")
    return values


def _remember(weights: Arrays, frame: Any, recurrent: Any) -> Any:
    """A gated recurrent unit."""
    given = np.split(frame @ weights["cell.weight_ih"].T + weights["cell.bias_ih"], 3, -1)
    own = np.split(recurrent @ weights["cell.weight_hh"].T + weights["cell.bias_hh"], 3, -1)
    reset, update = _sigmoid(given[0] + own[0]), _sigmoid(given[1] + own[1])
    return (1 - update) * np.tanh(given[2] + reset * own[2]) + update * recurrent


def _layer(weights: Arrays, name: str, inputs: Any) -> Any:
    return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def _sigmoid(values: Any) -> Any:
    return (1 + np.tanh(values / 2)) / 2


def _silu(values: Any) -> Any:
    return values * _sigmoid(values)
