"""The tokamak study's pipeline file."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from studyline.sections import FILES, FILES_OR_SIMULATED, SIMULATED, Intervals
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.settings import TableFormat

Share = Annotated[float, Field(ge=0, le=0.5)]


class Signals(Settings):
    """The roles of a shot's signals. A profile's name stands for all of its radii, or components."""

    state: Names = Field(min_length=1)
    """The profiles and scalars that were reconstructed offline."""
    actuators: Names = Field(min_length=1)
    """What the controller commands. A value holds from its time until the next."""
    replayed: Names = ()
    """What it knows but does not command, such as the plasma current."""
    realtime: dict[str, str] = Field(default_factory=dict)
    """Each real-time diagnostic, and the signal of `state` that it measures. Without any, the controller is given the
    offline signals, which no control system has."""
    step: float | None = Field(None, gt=0)
    """The control period, in the files' unit of time. By default, the spacing of the first signal of `state`."""

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        roles = Counter(name.casefold() for name in (*self.state, *self.actuators, *self.replayed, *self.realtime))
        if twice := [name for name, count in roles.items() if count > 1]:
            raise ValueError(f"'{twice[0]}' is named twice. Give each signal one role.")
        if unknown := [name for name in self.realtime.values() if name not in self.state]:
            raise ValueError(f"realtime: '{unknown[0]}' is not in `state`. Name the offline signal that is measured.")
        return self


class Files(Signals, TableFormat):
    """Your shots."""

    path: InputPath
    """A table, a folder of tables, or full.hdf5 with info.pkl beside it."""


class Gap(Settings):
    """How a simulated shot's two views differ from the truth. Errors are shares of the value."""

    channels: int = Field(8, ge=1, le=25)
    """Of each real-time diagnostic."""
    delay: int = Field(2, ge=0, le=20)
    """In steps."""
    calibration: Share = 0.08
    """The standard deviation of a channel's error, which is the same in all shots."""
    drift: Share = 0.01
    """That of its error in one shot."""
    noise: Share = 0.03
    """That of its error in one step."""
    dropouts: Share = 0.05
    """The share of its values that never arrive."""
    smoothing: float = Field(0.7, ge=0, le=10)
    """The offline fits' Gaussian window, in steps. It reaches into the future."""
    fit_noise: Share = 0.005
    """Their error before that smoothing."""


class Simulated(Settings):
    """Shots from random ramps and a noisy PI controller, written as a long table. Controllers are scored there too."""

    simulated: int = Field(ge=10, le=10_000)
    """The number of shots."""
    simulator: Literal["transport", "torax"] = "transport"
    """Our small model of `te` and `rotation`, or TORAX's `te`, `ti` and `ne`, which needs the `plasma` extra."""
    steps: int = Field(100, ge=20, le=1000)
    """In a shot."""
    transport: float = Field(1.5, ge=1, le=4)
    """A shot's hidden level of transport is up to this factor above or below the usual."""
    efficiency: float = Field(1.25, ge=1, le=2)
    """Likewise for how much of each actuator reaches the plasma."""
    gap: Gap = Gap()


Shots = Annotated[Annotated[Files, FILES] | Annotated[Simulated, SIMULATED], FILES_OR_SIMULATED]


class Split(Settings):
    """Which shots are held out. It does not follow `seed`, so that runs are compared on the same ones."""

    validation: float = Field(0.12, gt=0, le=0.4)
    """The share that tunes PI and ranks a sweep."""
    test: float = Field(0.15, gt=0, le=0.5)
    """The share that is scored."""


class Limit(Settings):
    """One actuator's, in its own unit. What is not given is what the training shots reached."""

    low: float | None = None
    """The least command."""
    high: float | None = None
    """The greatest."""
    rate: float | None = Field(None, gt=0)
    """The greatest change in a unit of time."""


class Control(Settings):
    """The task: to follow profiles that the shot itself once had."""

    target: str
    """The signal of the state to track."""
    limits: dict[str, Limit] = Field(default_factory=dict)
    """By actuator."""
    lead_in: int = Field(10, ge=2, le=1000)
    """The steps for which the controller only watches the logged commands."""
    hold: int = Field(30, ge=1)
    """The steps from one target to the next."""


class Dynamics(Settings):
    """The recurrent probabilistic ensemble."""

    components: int = Field(4, ge=1, le=64)
    """The principal components that stand for a profile."""
    members: int = Field(5, ge=2, le=32)
    """Its networks."""
    width: int = Field(64, ge=4, le=4096)
    """Of the encoder and the decoder. The published code has 512."""
    memory: int = Field(48, ge=2, le=2048)
    """Of the recurrent state. The published code has 256."""
    sequence: int = Field(60, ge=4, le=10_000)
    """The steps in a training sequence."""
    batch_size: int = Field(24, ge=1)
    """The sequences that each member draws."""
    steps: int = Field(2000, ge=1)
    """Of the optimiser."""
    learning_rate: float = Field(0.01, gt=0, le=1)
    """Muon's peak."""


class Conversion(Settings):
    """The converter from offline profiles to real-time signals."""

    lags: int = Field(5, ge=1, le=100)
    """The states that it reads, the present one included. Make it longer than the diagnostics' delay."""
    steps: int = Field(1000, ge=1)
    """Of the optimiser."""


class Latent(Settings):
    """The context: the ensemble's recurrent state, as real-time signals reveal it."""

    size: int = Field(16, ge=1, le=256)
    """The principal components that are kept of it."""
    steps: int = Field(1000, ge=1)
    """Of the optimiser."""


class Training(Settings):
    """The policy's, in rollouts of the ensemble. Every ablation has the same."""

    width: int = Field(64, ge=4, le=4096)
    """Of its two hidden layers."""
    horizon: int = Field(40, ge=2, le=1000)
    """The steps of a rollout, through all of which the gradient runs."""
    batch_size: int = Field(64, ge=1)
    """Rollouts in a step."""
    steps: int = Field(600, ge=1)
    """Of the optimiser."""
    learning_rate: float = Field(0.02, gt=0, le=1)
    """Muon's peak."""
    pessimism: float = Field(1, ge=0)
    """The weight of the members' disagreement, beside the squared error."""
    effort: float = Field(0.01, ge=0)
    """That of the squared changes of the commands."""


class Baselines(Settings):
    """Those that are trained."""

    stack: int = Field(8, ge=2, le=100)
    """The steps that frame stacking sees."""


class Comparison(Settings):
    """Every controller meets the same shots, targets and noise."""

    shots: int = Field(100, ge=2)
    """The most that are scored, and the most that tune PI."""
    tunings: int = Field(120, ge=4)
    """The sets of gains that are tried for PI."""
    weakened: str | None = None
    """The actuator that loses power after the first target. By default, the first."""
    remaining: float = Field(0.6, ge=0, lt=1)
    """The share of it that still arrives."""


class Report(Settings):
    """The page."""

    title: str = "Profile control"
    """Its heading."""


class TokamakSettings(PipelineSettings):
    """A controller of plasma profiles, learnt offline from logged shots."""

    study: Literal["tokamak"]
    """Selects this study."""
    shots: Shots
    """Files, or `simulated`."""
    control: Control
    split: Split = Split()
    dynamics: Dynamics = Dynamics()
    conversion: Conversion = Conversion()
    latent: Latent = Latent()
    training: Training = Training()
    baselines: Baselines = Baselines()
    comparison: Comparison = Comparison()
    evaluation: Intervals = Intervals()
    report: Report = Report()
