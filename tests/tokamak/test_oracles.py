"""The whole method on plants that are simple enough for the right answer to be known."""

import numpy as np
import polars as pl
import pytest
from scipy.linalg import solve_discrete_are

from studyline.settings import Compute
from studyline.sources.shots import Channel
from studyline.studies.tokamak.data.discharges import Discharges, Layout
from studyline.studies.tokamak.evaluation.closed_loop import Trials, run
from studyline.studies.tokamak.method.converter import train_converter
from studyline.studies.tokamak.method.dynamics import train_ensemble
from studyline.studies.tokamak.method.fitting import Fitting
from studyline.studies.tokamak.method.logs import Logs
from studyline.studies.tokamak.method.scales import Scales
from studyline.studies.tokamak.method.task import Task
from studyline.studies.tokamak.method.training import Offline, Variant, train_controller
from studyline.studies.tokamak.settings import Control, Conversion, Dynamics, Latent, Training

pytestmark = pytest.mark.slow

A, B, NOISE, EFFORT, SHOTS, STEPS = 0.8, 0.2, 0.03, 0.3, 300, 65
CONTROL = Control(target="x", lead_in=5, hold=20, limits={"u": {"low": -6, "high": 6, "rate": 6}})
FITTING = Fitting(0, Compute())


class Linear:
    """x' = Ax + Bu, plus a hidden push for each shot and noise. The sensor adds `bias`."""

    def __init__(self, pushes, bias):
        self.pushes, self.bias, self.rng = pushes, bias, np.random.default_rng(1)
        self.x = np.zeros_like(pushes)

    def signals(self):
        return self.x + self.bias

    def advance(self, delivered):
        self.x = A * self.x + B * (delivered + self.pushes) + NOISE * self.rng.standard_normal(self.x.shape)
        return self.x


class World:
    def __init__(self, hidden=0.0, bias=0.0):
        rng = np.random.default_rng(0)
        self.pushes, self.bias = hidden * rng.uniform(-1, 1, (SHOTS, 1)), bias
        commands = rng.normal(size=(13, SHOTS, 1)).repeat(5, 0) + 0.5 * rng.normal(size=(STEPS, SHOTS, 1))
        plant = Linear(self.pushes, bias)
        states = np.array([plant.x, *(plant.advance(each) for each in commands[:-1])]).swapaxes(0, 1).reshape(-1, 1)
        layout = Layout((Channel("x"),), (Channel("u"),), (), (Channel("sensor"),), {"sensor": "x"}, 1)
        table = pl.DataFrame(
            {
                "name": map(str, range(SHOTS)),
                "length": STEPS,
                "part": ["test"] * 60 + ["training"] * 238 + ["validation"] * 2,
            }
        )
        self.shots = Discharges(
            layout, table, states, commands.swapaxes(0, 1).reshape(-1, 1), states[:, :0], states + bias
        )
        logs, task = Logs(self.shots, Scales.fit(self.shots, 1), "training"), Task.of(self.shots, CONTROL)
        shape = Dynamics(members=2, width=16, memory=8, sequence=30, steps=500, learning_rate=0.03)
        converter = train_converter(logs, Conversion(steps=300), FITTING)[0]
        self.offline = Offline(logs, train_ensemble(logs, shape, FITTING)[0], converter, task)
        self.trials = Trials.of(Logs(self.shots, logs.scales, "test"), task, 60)
        self.weights = 1 / states[60 * STEPS :].var(), EFFORT / logs.scales.actuators.size[0] ** 2

    def trained(self, **variant):
        training = Training(width=16, horizon=20, steps=200, effort=EFFORT, learning_rate=0.05)
        return train_controller(self.offline, Variant(**variant), Latent(size=4, steps=200), training, FITTING)[0]

    def cost(self, controller):
        found = run(controller, self.trials, lambda _: Linear(self.pushes[:60], self.bias))
        moves = np.diff(found.commands, axis=0, prepend=found.commands[:1])
        costs = self.weights[0] * (found.profiles - self.trials.targets) ** 2 + self.weights[1] * moves**2
        return costs[self.trials.scored].mean()


class Optimal:
    """LQR on the error and the command's distance from its resting level, with the command's change as the input."""

    def __init__(self, error, effort):
        a, b = np.array([[A, B], [0, 1]]), np.array([[B], [1]])
        p = solve_discrete_are(a, b, np.diag([error, 0]), [[effort]])
        self.gain = np.linalg.solve(effort + b.T @ p @ b, b.T @ p @ a)

    def step(self, memory, signals, applied, target, replayed):
        if target is None:
            return applied, None
        return applied - np.hstack([signals - target, applied - target * (1 - A) / B]) @ self.gain.T, None


@pytest.fixture(scope="module")
def plain():
    world = World()
    return world, world.cost(world.trained())


def test_on_a_linear_plant_the_cost_approaches_lqrs(plain):
    world, cost = plain
    assert cost / world.cost(Optimal(*world.weights)) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("without", [{"context": False}, {"converted": False}], ids=str)
def test_with_nothing_hidden_and_no_gap_neither_part_gains(plain, without):
    world, cost = plain
    assert cost / world.cost(world.trained(**without)) == pytest.approx(1, abs=0.05)


def test_with_a_gap_the_converter_gains():
    world = World(bias=0.4)
    assert world.cost(world.trained(context=False)) < 0.6 * world.cost(world.trained(context=False, converted=False))


def test_with_a_hidden_push_the_context_gains_and_a_linear_probe_recovers_it():
    world = World(hidden=2)
    controller, memory = world.trained(), None
    assert world.cost(controller) < 0.9 * world.cost(world.trained(context=False))
    for step in range(1, 30):
        _, memory = controller.step(memory, world.shots.realtime[step::STEPS], world.shots.actuators[step - 1 :: STEPS])
    features = np.hstack([memory["context"], np.ones((SHOTS, 1))])
    line = np.linalg.lstsq(features[60:], world.pushes[60:])[0]
    assert np.mean((features[:60] @ line - world.pushes[:60]) ** 2) < 0.1 * world.pushes.var()
