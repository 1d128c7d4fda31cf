"""A pipeline for a user's shots, with each signal's role guessed from its name."""

import re
from collections import Counter
from pathlib import Path

from studyline.errors import InputError, listing
from studyline.evidence.intervals import FEWEST_UNITS
from studyline.evidence.splits import PARTS, drawn_parts
from studyline.settings import parse
from studyline.sources.settings import TableFormat
from studyline.sources.shots import known_inputs, read_shots
from studyline.studies.tokamak.settings import Split
from studyline.yaml_files import key_lines

_ACTUATOR = re.compile(r"[pt]_?inj|gas.*|ec(r)?h.*|p_?(nbi|ec|ic|lh).*|(nbi|beam)_?(power|torque).*|power_.*", re.I)
_REPLAYED = re.compile(r"ip|ipsiptargt|bt(_magnitude)?|(kappa|tri(top|bot)|aminor|rmaxis)(_efit01)?", re.I)
_REALTIME = re.compile(r"rt_?(.+)|(.+?)_(?:rt|realtime)", re.I)


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    shots = read_shots(data, None, parse(TableFormat, options, "--read"))
    channels = list(dict.fromkeys(channel for shot in shots.values() for channel in shot))
    signals = list(dict.fromkeys(channel.signal for channel in channels))
    profiles, by_case = (
        {each.signal for each in channels if each.position is not None},
        {each.casefold(): each for each in signals},
    )
    matches = {name: _REALTIME.fullmatch(name) for name in signals}
    measured = {name: (found[1] or found[2]).casefold() for name, found in matches.items() if found}
    realtime = {name: by_case[other] for name, other in measured.items() if other in by_case}
    actuators, inputs = [name for name in signals if _ACTUATOR.fullmatch(name)], known_inputs(data)
    replayed = [name for name in signals if name not in actuators and (name in inputs or _REPLAYED.fullmatch(name))]
    state = [name for name in signals if name not in {*realtime, *actuators, *replayed}]
    state.sort(key=lambda name: name not in profiles)
    if not state:
        raise InputError(f"{data.name}: expected a profile, as in columns te_0.1, te_0.2. It has {listing(signals)}.")
    roles = {"state": state, "actuators": actuators, "replayed": replayed, "realtime": realtime}
    unnamed = "" if actuators else ", and name the actuators"
    return f"""\
study: tokamak
seed: 0
shots:    # {len(shots):,} found. The roles are guessed from the names. Check them{unnamed}
{key_lines({"path": written_as} | options | roles, 2)}
control:
{key_lines({"target": state[0]}, 2)}    # or any other signal of the state
  # limits: {{pinj: {{low: 0, high: 12, rate: 50}}}}    # by default, what the training shots reached
{_split(list(shots))}"""


def _split(shots: list[str]) -> str:
    """Of few shots, the usual shares may hold out too few to tune on, or to give an interval."""
    usual = Split()
    for validation, test in ((usual.validation, usual.test), (0.2, 0.2), (0.2, 0.3), (0.3, 0.3)):
        counts = Counter(drawn_parts(shots, validation, test))
        if counts["test"] >= FEWEST_UNITS and counts["validation"] >= 2 and counts["training"] >= len(shots) / 3:
            break
    sizes = ", ".join(f"{counts[part]:,} {part}" for part in PARTS)
    return f"split: {{validation: {validation}, test: {test}}}    # shots: {sizes}\n"
