"""E0's pipeline file."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, NonNegativeInt, model_validator

from studyline.learning.language.settings import Pretrained
from studyline.sections import FILES, FILES_OR_SIMULATED, SIMULATED, Intervals
from studyline.settings import InputPath, Names, PipelineSettings, Settings

HeadName = Literal["e0", "released", "regression", "continuous", "masked", "classification"]
Bins = Annotated[int, Field(ge=2, le=8192)]
Alpha = Annotated[float, Field(gt=0, le=100)]
Steps = Annotated[int, Field(ge=1, le=1000)]

WORLDS: dict[str, dict[str, Any]] = {
    "pusht": {"id": "gym_pusht:gym_pusht/PushT-v0", "steps": 300},
    "errands": {
        "id": "studyline/Errands-v0",
        "steps": 40,
        "score": "success",
        "tasks": [
            {"instruction": f"go to the {colour} disc", "options": {"wanted": colour}}
            for colour in ("red", "green", "blue")
        ],
    },
    "metaworld": {
        "id": "studyline/MetaWorld-v0",
        "steps": 150,
        "score": "success",
        "film": False,
        "tasks": [
            {"instruction": instruction, "options": {"task": task}}
            for task, instruction in {
                "faucet-open-v3": "turn the tap on",
                "faucet-close-v3": "turn the tap off",
                "plate-slide-v3": "slide the plate forward into the goal",
                "plate-slide-side-v3": "slide the plate sideways into the goal",
                "drawer-open-v3": "pull the drawer open",
                "window-close-v3": "push the window shut",
            }.items()
        ],
    },
}


class Features(Settings):
    """The features of a data set that the policy is given."""

    state: Names | None = None
    """Vectors, joined in this order. By default `observation.state` or `state`, and any
    `observation.environment_state`. The PushT file has `state` and `agent_pos`."""
    action: Names | None = None
    """Vectors, joined in this order. By default `action`, or `actions`."""
    cameras: Names | None = None
    """By default all of a LeRobot data set's colour ones. For the PushT file, `pixels` is drawn from its states."""
    side: int = Field(64, ge=16, le=512)
    """Each image is scaled to a square of so many pixels."""


class Files(Features):
    """Your demonstrations."""

    path: InputPath
    """The folder of a LeRobot data set, in version 2 or 3, or PushT's .npz file."""
    mirror: bool = False
    """For the PushT file: also train on each episode's reflection in the goal's axis."""


class Simulated(Features):
    """A scripted expert's, written as a LeRobot data set."""

    simulated: int = Field(ge=1, le=100_000)
    """The number of episodes."""
    world: Literal["errands", "metaworld"] = "errands"
    """Studyline's own, with a camera, or six of Meta-World's tasks, without."""


Demonstrations = Annotated[Annotated[Files, FILES] | Annotated[Simulated, SIMULATED], FILES_OR_SIMULATED]


class Split(Settings):
    """Which episodes are held out. It does not follow `seed`, so that runs are compared on the same ones."""

    validation: float = Field(0.05, gt=0, le=0.4)
    """The share that ranks a sweep, if there is no environment."""
    test: float = Field(0.1, gt=0, le=0.5)
    """The share on which actions are compared with the demonstrator's."""


class Observation(Settings):
    """What is made of the state."""

    history: int = Field(2, ge=1, le=64)
    """How many states the policy sees. Of the cameras it sees the newest images."""
    pose: tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt] | None = None
    """The columns of an object's x, y and angle in radians, counted from 0. The angle is given as sine and cosine. With
    two columns in `actions.relative_to`, that point and the actions are also put in the object's frame."""


class Actions(Settings):
    """How chunks of actions become tokens."""

    horizon: int = Field(16, ge=1, le=256)
    """The steps in a chunk. The paper has 50."""
    relative_to: tuple[NonNegativeInt, ...] = ()
    """The columns of the state from which the first actions are measured, if those are target positions."""
    percentile: float = Field(0.1, ge=0, le=25)
    """The bins span from this percentile of each token's values to its opposite. The paper has 1."""


class Head(Settings):
    """What generates the actions."""

    kind: HeadName = "e0"
    """`e0` is the paper's. `released` is the authors' code, which averages a discrete head with a continuous one. The
    others are the baselines."""
    bins: Bins = 128
    """For each action. The paper has 2,048."""
    alpha: Alpha = 3.0
    """The height of a one-hot token under the noise. At the paper's 0.1, the noise hides it until the very end."""


class Encoder(Pretrained):
    """A pretrained encoder, which stays frozen. A bare string is its name. It needs the `language` extra."""


class Network(Settings):
    """The trunk that all heads share."""

    width: int = Field(128, ge=8, le=8192)
    """Of its residual stream."""
    depth: int = Field(3, ge=1, le=64)
    """The blocks that run in each step of sampling. One more encodes the observation, once."""
    channels: int = Field(32, ge=4, le=1024)
    """Of the image tower, and the number of points that it finds."""
    vision: Encoder | None = None
    """Such as microsoft/resnet-50 or facebook/dinov2-small, in place of the tower's convolutions."""
    text: Encoder | None = None
    """Such as sentence-transformers/all-MiniLM-L6-v2. Without it, an instruction is a bag of words and word pairs."""


class Training(Settings):
    """The same for every head."""

    steps: int = Field(4000, ge=1)
    """Of the optimiser."""
    batch_size: int = Field(256, ge=1)
    """Chunks in each."""
    learning_rate: float = Field(0.003, gt=0, le=1)
    """Muon's peak."""
    jitter: float = Field(0.02, ge=0, le=1)
    """Noise on the state, in standard deviations of each column."""
    viewpoint: float = Field(5, ge=0, le=30)
    """Each camera is turned by up to so many degrees of yaw and of pitch, and the policy is told by how many."""


class Sampling(Settings):
    """How a trained network is run. A change here trains nothing."""

    sampler: Literal["paper", "ancestral"] = "paper"
    """`paper` takes the likeliest tokens and noises them afresh. `ancestral` draws them, and steps by the exact
    posterior. Masked diffusion takes or draws its tokens likewise. The released variant has its own sampler."""
    steps: Steps = 10
    """Of denoising."""
    execute: int = Field(8, ge=1)
    """The actions of a chunk that are carried out before the next is made."""


class Task(Settings):
    """One of an environment's tasks."""

    instruction: str = ""
    """What the policy is told."""
    options: dict[str, Any] = Field(default_factory=dict)
    """For `gymnasium.make`, on top of the environment's."""


class Environment(Settings):
    """A Gymnasium environment with continuous actions. A bare string is a preset."""

    model_config = Settings.model_config | {"json_schema_extra": {"type": ["object", "string"]}}

    preset: Literal["pusht", "errands", "metaworld"] | None = None
    """Gives the other keys their defaults."""
    id: str = Field("", validate_default=True, min_length=1)
    """For `gymnasium.make`. `module:Name-v0` imports the module that registers it."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Likewise."""
    observation: dict[str, str] = Field(default_factory=dict)
    """For each feature of the data set that the environment calls otherwise, its key there. `a/b` goes into a nested
    dictionary."""
    tasks: tuple[Task, ...] = Field((Task(),), min_length=1)
    """Episodes take them in turn. With a single instruction in the data set, none need be given."""
    steps: int = Field(300, ge=1, le=100_000)
    """The most in an episode."""
    score: Literal["best_reward", "success", "return"] = "best_reward"
    """What the claims are about. Success is `is_success` or `success` in a step's `info`."""
    film: bool = True
    """Render a few episodes for the report."""
    validation: int = Field(30, ge=1, le=100_000)
    """The episodes that rank a sweep, from seed 200,000 on."""
    together: int = Field(50, ge=1, le=1000)
    """The copies that are open at once, so that the policy plans in batches."""

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, data: Any) -> Any:
        data = {"preset": data} if isinstance(data, str) else data
        if not isinstance(data, dict):
            return data
        return WORLDS.get(str(data.get("preset")), {}) | {key: each for key, each in data.items() if each is not None}


class Controls(Settings):
    """The other networks, each trained as the policy is but for one thing."""

    heads: tuple[HeadName, ...] = get_args(HeadName)
    """On the same trunk. The policy's own is not trained again."""
    bins: tuple[Bins, ...] = (16,)
    """In place of `head.bins`."""
    alphas: tuple[Alpha, ...] = (0.1,)
    """In place of `head.alpha`."""
    fixed_view: bool = True
    """With cameras: one that is trained without viewpoint augmentation."""


class Comparison(Settings):
    """Every arm meets the same seeds."""

    episodes: int = Field(150, ge=2, le=100_000)
    """In the environment, from seed 100,000 on."""
    steps: tuple[Steps, ...] = (1, 3)
    """In place of `sampling.steps`."""
    turned: float = Field(4, gt=0, le=30)
    """With cameras: the degrees by which they are turned in the test of viewpoints."""


class Report(Settings):
    """The page."""

    title: str = "A policy from demonstrations"
    """Its heading."""


class E0Settings(PipelineSettings):
    """A robot policy by Tweedie discrete diffusion over chunks of quantised actions."""

    study: Literal["e0"]
    """Selects this study."""
    demonstrations: Demonstrations
    """Files, or `simulated`."""
    environment: Environment | None = None
    """Without one, the policy's actions are only compared with the demonstrator's."""
    split: Split = Split()
    observation: Observation = Observation()
    actions: Actions = Actions()
    head: Head = Head()
    network: Network = Network()
    training: Training = Training()
    sampling: Sampling = Sampling()
    controls: Controls = Controls()
    comparison: Comparison = Comparison()
    evaluation: Intervals = Intervals()
    report: Report = Report()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.sampling.execute > self.actions.horizon:
            raise ValueError(f"sampling.execute: expected at most actions.horizon, {self.actions.horizon}.")
        return self
