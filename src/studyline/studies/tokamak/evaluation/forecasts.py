"""The ensemble and the converter against held-out logs. With real shots, no other test meets the plasma."""

import numpy as np
import polars as pl
import torch

from studyline.studies.tokamak.evaluation.closed_loop import Trials
from studyline.studies.tokamak.method.dynamics import Imagined
from studyline.studies.tokamak.method.training import Offline


def forecast_errors(offline: Offline, trials: Trials) -> pl.DataFrame:
    """Each shot's root mean squares: of the target profile in its unit, and of the signals in standard deviations."""
    logs, lead_in, members = trials.logs, trials.task.control.lead_in, offline.ensemble.shape.members
    logged, shots = logs.whole(trials.shots.height), torch.arange(trials.shots.height)
    # Each shot once for each member, under its logged commands and without noise.
    plasma, states = Imagined(offline.ensemble, logs.stretch(shots.repeat_interleave(members), 0, lead_in + 1)), []
    for commands, replayed in zip(logged.commands[lead_in:-1], logged.replayed[lead_in + 1 :], strict=True):
        copies = (each.repeat_interleave(members, 0) for each in (commands, replayed))
        plasma.advance(next(copies), next(copies), torch.zeros_like(plasma.state))
        states.append(plasma.state.unflatten(0, (-1, members)).mean(1))
    later, decoding = logged.state[lead_in + 1 :], logs.scales.decoding[:, trials.task.channels]
    errors = {
        "ensemble": (torch.stack(states) - later).cpu().numpy() @ decoding,
        "standing_still": (logged.state[lead_in] - later).cpu().numpy() @ decoding,
        "converter": (offline.converter.along(logged.state)[0] - logged.realtime)[lead_in + 1 :].cpu().numpy(),
        "unconverted": (offline.converter.unconverted(logged.state) - logged.realtime)[lead_in + 1 :].cpu().numpy(),
    }
    real, columns = logged.real[lead_in + 1 :, :, None].cpu().numpy(), {}
    for name, each in errors.items():
        counted = real & np.isfinite(each)
        columns[name] = np.sqrt(np.sum(each**2, (0, 2), where=counted) / counted.sum((0, 2)).clip(1))
    return pl.DataFrame({"shot": trials.shots["name"]} | columns)
