import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.errors import InputError
from studyline.progress import silent
from studyline.settings import Compute
from studyline.sources.settings import TableFormat
from studyline.studies.tokamak import Controller
from studyline.studies.tokamak.data.campaign import write_campaign
from studyline.studies.tokamak.data.reading import load_shots
from studyline.studies.tokamak.evaluation.closed_loop import InSimulator, Trials, run
from studyline.studies.tokamak.evaluation.scoring import _breaches
from studyline.studies.tokamak.method.actor import Actor
from studyline.studies.tokamak.method.converter import signals_along, train_converter
from studyline.studies.tokamak.method.dynamics import train_ensemble
from studyline.studies.tokamak.method.fitting import Fitting, bounded
from studyline.studies.tokamak.method.logs import Logs
from studyline.studies.tokamak.method.observer import Observer
from studyline.studies.tokamak.method.pi import HIGHEST, PI, Identified
from studyline.studies.tokamak.method.scales import Scales
from studyline.studies.tokamak.method.task import Task
from studyline.studies.tokamak.method.training import Offline, Variant, train_controller
from studyline.studies.tokamak.settings import Control, Conversion, Dynamics, Latent, Simulated, Split, Training
from studyline.studies.tokamak.tools.shadowing import shadow

SOURCE, FITTING = Simulated(simulated=60, steps=40), Fitting(0, Compute())
CONTROL = Control(target="rotation", limits={"pinj": {"low": 3, "high": 7, "rate": 20}})


@pytest.fixture(scope="module")
def shots():
    return load_shots(SOURCE, Split(), False, silent)


@pytest.fixture(scope="module")
def logs(shots):
    return Logs(shots, Scales.fit(shots, 4), "training")


@pytest.fixture(scope="module")
def parts(logs):
    """Random weights, so that every input matters."""
    torch.manual_seed(0)
    task = Task.of(logs.discharges, CONTROL)
    actor, observer = Actor(2 * 19 + 4 + 5, 8, task, logs.scales), Observer(19, 6, 5)
    for weights in actor.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    return actor.requires_grad_(False), observer.requires_grad_(False), 2, task


@pytest.fixture(scope="module")
def controller(parts, logs):
    return Controller.of(*parts, logs)


def commands_along(controller, signals, applied, targets):
    memory, found = None, []
    for step in zip(signals, applied, targets, strict=True):
        command, memory = controller.step(memory, *step)
        found.append(command)
    return np.array(found)


def logged(shots, first=0):
    rows = slice(first, first + 40)
    return shots.realtime[rows].copy(), shots.actuators[rows].copy(), shots.state[rows, 20:].copy()


def test_the_step_is_the_network_that_was_trained(parts, controller, shots, logs):
    actor, observer, _, task = parts
    signals, applied, targets = logged(shots)
    signals, scales = np.nan_to_num(signals, nan=1), logs.scales
    frames = torch.tensor(np.hstack([scales.realtime(signals), scales.actuators(applied)])).float()
    wanted = torch.tensor(scales.scores(shots.state[:40])[:, task.scores(scales)]).float()
    inputs = [torch.cat([frames[:1], frames[:-1]]), frames, wanted, observer.along(frames[:, None])[0][:, 0]]
    expected = scales.actuators.undone(actor(torch.cat(inputs, 1), frames[:, 16:]).numpy())
    assert commands_along(controller, signals, applied, targets) == pytest.approx(expected, abs=1e-4)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(1, 39))
def test_future_samples_never_alter_a_present_command(controller, shots, now):
    usual, changed = logged(shots), logged(shots)
    for values in changed:
        values[now:] *= 1.1
    first, second = (commands_along(controller, *each) for each in (usual, changed))
    assert (first[:now] == second[:now]).all()
    assert (first[now:] != second[now:]).any()


def test_nothing_lasts_from_one_shot_to_the_next(controller, shots):
    first, other = commands_along(controller, *logged(shots)), commands_along(controller, *logged(shots, 40))
    assert (commands_along(controller, *logged(shots)) == first).all()
    side_by_side = (np.stack(each, 1) for each in zip(logged(shots), logged(shots, 40), strict=True))
    assert commands_along(controller, *side_by_side) == pytest.approx(np.stack([first, other], 1))


def test_no_training_sequence_runs_into_the_next_shot(logs):
    stretch = logs.stretch(torch.tensor([0]), 37, 6)
    assert stretch.real[:, 0].tolist() == [True] * 3 + [False] * 3
    assert (stretch.state[2:] == logs.state[logs.first[0] + 39]).all()
    assert (logs.stretch(torch.tensor([1]), 0, 1).applied == logs.actuators[logs.first[1]]).all()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 1000), st.sampled_from([1, 100, 1e9]), st.booleans())
def test_no_command_breaks_its_limits_or_rates(controller, parts, logs, seed, size, is_pi):
    rng, task, memory = np.random.default_rng(seed), parts[3], None
    assert (task.low[0], task.high[0], task.rate[0]) == (3, 7, 0.4)
    chosen = PI(Identified.of(logs.discharges, logs.scales, task), HIGHEST) if is_pi else controller
    applied = rng.uniform(task.low, task.high)
    for _ in range(20):
        signals = np.where(rng.random(16) < 0.3, np.nan, size * rng.normal(size=16))
        command, memory = chosen.step(memory, signals, applied, size * rng.normal(size=20))
        assert ((task.low <= command) & (command <= task.high) & (abs(command - applied) <= task.rate + 1e-12)).all()
        applied = command


def test_the_count_of_breaches_finds_the_logged_commands_outside_tighter_limits(controller, parts, logs):
    trials = Trials.of(logs, parts[3], 5)
    ours, theirs = (run(each, trials, lambda trials: InSimulator(trials, SOURCE)) for each in (controller, None))
    assert _breaches(ours, trials).sum() == 0 < _breaches(theirs, trials).sum()
    assert np.array_equal(ours.profiles[:10], theirs.profiles[:10])
    assert theirs.profiles[5:-5, 0] == pytest.approx(logs.discharges.state[logs.first[0] :][6:36, 20:], rel=0.03)


def test_the_export_runs_without_studyline_or_torch(controller, shots, tmp_path):
    controller.save(tmp_path)
    Controller.load(str(tmp_path)).export(tmp_path / "exported.py")
    np.savez(tmp_path / "shot.npz", *logged(shots))
    program = """
import json, sys
sys.modules.update(studyline=None, torch=None, scipy=None)
import numpy as np, exported
memory, found = None, []
for step in zip(*np.load("shot.npz").values()):
    command, memory = exported.step(memory, *step)
    found.append(command.tolist())
print(json.dumps([found, exported.CHANNELS["applied"], exported.PERIOD]))
"""
    found, *described = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path))
    assert np.array(found) == pytest.approx(commands_along(controller, *logged(shots)), abs=1e-12)
    assert described == [["pinj", "tinj", "ech"], 0.02]


def test_faulty_inputs_are_refused_and_without_a_target_it_only_watches(controller, shots):
    signals, applied, target = (each[0] for each in logged(shots))
    assert (controller.step(None, signals, applied)[0] == applied).all()
    for inputs, name in (((signals[1:], applied, target), "signals"), ((signals, applied, np.nan * target), "target")):
        with pytest.raises(ValueError, match=name):
            controller.step(None, *inputs)


def test_mistakes_in_the_task_are_named_together(shots):
    with pytest.raises(InputError) as refused:
        Task.of(shots, Control(target="rotaton", lead_in=39, limits={"pinjj": {}, "ech": {"low": 9}}))
    assert [fault.split(":")[0][8:] for fault in refused.value.faults] == ["target", "limits", "lead_in", "limits.ech"]
    assert Task.of(shots, Control(target="te", limits={"ech": {"high": 9}})).beyond_the_logs(shots) == ["ech"]


def test_the_converter_learns_the_gap(logs):
    converter, _ = train_converter(logs, Conversion(steps=300), FITTING)
    shots = logs.whole(100)
    torch.manual_seed(0)
    made = signals_along(converter, shots.state, True)
    errors = {
        name: (each - converter.along(shots.state)[0])[10:].square().nanmean().sqrt().item()
        for name, each in {"real": shots.realtime, "made": made, "ideal": converter.unconverted(shots.state)}.items()
    }
    assert errors["made"] == pytest.approx(errors["real"], rel=0.15)
    assert errors["ideal"] > 2 * errors["real"]
    assert (made[10:] == made[9:-1]).float().mean() == pytest.approx(SOURCE.gap.dropouts, abs=0.01)
    later = torch.cat([shots.state[:20], 0 * shots.state[20:]])
    assert torch.equal(converter.along(later)[0][:20], converter.along(shots.state)[0][:20])


def test_the_converter_finds_a_gross_miscalibration_and_ignores_shots_without_signals(shots):
    realtime = 3 * shots.realtime + 50
    realtime[:800] = np.nan
    skewed = replace(shots, realtime=realtime)
    logs = Logs(skewed, Scales.fit(skewed, 4), "training")
    converter, whole = train_converter(logs, Conversion(steps=100), FITTING)[0], logs.whole(100)
    assert (converter.along(whole.state)[0] - whole.realtime).square().nanmean() < 0.1
    assert converter.dropping.mean() < 0.1


def test_a_weakened_actuator_is_scored_only_once_it_is_weak(controller, parts, logs):
    def errors(hold, weakened):
        trials = Trials.of(logs, replace(parts[3], control=CONTROL.model_copy(update={"hold": hold})), 3)
        found = run(None, trials, lambda trials: InSimulator(trials, SOURCE), weakened)
        return found.errors, np.sqrt(np.square(found.profiles - trials.targets)[30:39].mean((0, 2)))

    assert np.isnan(errors(30, np.zeros(3))[0]).all()
    found, expected = errors(20, np.zeros(3))
    assert found == pytest.approx(expected)
    assert (expected != errors(20, None)[1]).all()


def test_shadowing_watches_first_and_refuses_another_unit_of_time(controller, tmp_path):
    controller.save(tmp_path)
    write_campaign(tmp_path / "shots.parquet", Simulated(simulated=10, steps=20))
    rows = pl.read_parquet(tmp_path / "shots.parquet").with_columns(ech=pl.when(pl.col("time") == 0).then("ech"))
    found = shadow(tmp_path, rows, TableFormat(), False)
    assert found["pinj"].is_null().to_list() == ([True] * 10 + [False] * 10) * 10
    for factor in (1000, 0.001):
        with pytest.raises(InputError, match="unit of time"):
            shadow(tmp_path, rows.with_columns(pl.col("time") * factor), TableFormat(), False)


def test_log_variances_keep_to_the_published_range():
    assert bounded(torch.tensor([-1e3, -5, 1e3])).tolist() == pytest.approx([-10, -5, 0.5], abs=0.01)


@pytest.mark.parametrize("target", ["te", "rotation"])
def test_any_profile_can_be_the_target_and_no_held_out_shot_is_fitted(target, shots):
    def trained(shots):
        logs = Logs(shots, Scales.fit(shots, 2), "training")
        ensemble, _ = train_ensemble(logs, Dynamics(members=2, width=8, memory=4, sequence=8, steps=2), FITTING)
        converter, _ = train_converter(logs, Conversion(steps=2), FITTING)
        offline = Offline(logs, ensemble, converter, Task.of(shots, Control(target=target)))
        return train_controller(offline, Variant(), Latent(steps=2), Training(horizon=3, steps=2), FITTING)[0]

    changed = {role: getattr(shots, role).copy() for role in ("state", "actuators", "realtime")}
    for values in changed.values():
        values[shots.rows("validation", "test")] *= 3
    first, second = trained(shots), trained(replace(shots, **changed))
    assert {channel.signal for channel in first.channels["target"]} == {target}
    assert (commands_along(first, *logged(shots)) == commands_along(second, *logged(shots))).all()
