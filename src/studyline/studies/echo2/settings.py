"""The keys of an `echo2` pipeline."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from studyline.learning.language.settings import Pretrained, is_approved, is_remote
from studyline.sections import Intervals, ItemName
from studyline.settings import InputPath, Names, PipelineSettings, Settings, expand_variables
from studyline.sources.settings import TableFormat

SMOL = Pretrained(name="HuggingFaceTB/SmolLM2-135M-Instruct", revision="12fd25f77366fa6b3b4b768ec3050bf629380bac")
PLACE = "{prompt}"
MOST_LOCAL_WORKERS, MOST_WORKERS = 32, 5000


class PromptFormat(TableFormat):
    """What a table of prompts cannot say about itself. `predict` takes these as `--read`."""

    column: str | None = None
    """The column of prompts; by default `prompt`, `question`, `problem` or `text`."""


class PromptFiles(PromptFormat):
    """Your own prompts. Every other column goes to the reward function."""

    path: InputPath
    """A table or JSON lines, such as GSM8K's."""
    test_path: InputPath | None = None
    """Another, which is then the test."""
    unit: str | None = None
    """A column whose equal values stay in one part of the split, such as the problem that prompts rephrase."""


class Sums(Settings):
    """Simulated questions: the sum of two numbers."""

    sums: int = Field(ge=12, le=300)
    """The largest of the numbers, which start at 2."""


def _kind(source: Any) -> str:
    simulated = "sums" in source if isinstance(source, dict) else isinstance(source, Sums)
    return "<sums>" if simulated else "<files>"


Prompts = Annotated[Annotated[PromptFiles, Tag("<files>")] | Annotated[Sums, Tag("<sums>")], Discriminator(_kind)]


class Wording(Settings):
    """How a prompt is put to the model."""

    template: str = PLACE
    """Text around the prompt, which stands where `{prompt}` does."""
    chat: bool = False
    """Make it a user's turn in the model's chat template."""

    @field_validator("template")
    @classmethod
    def _has_place(cls, template: str) -> str:
        if PLACE not in template:
            raise ValueError(f"Expected {PLACE} in it, where each prompt goes.")
        return template


class Split(Settings):
    """A tenth of the prompts is for validation and a fifth for the test, whatever the seed."""

    validation: int = Field(128, ge=1)
    """The most that are scored."""
    test: int = Field(256, ge=2)
    """Likewise."""


class Reward(Settings):
    """What a completion earns."""

    rule: Literal["number", "exact"] = "number"
    """1 if its final number equals that of the column `answer`, as in GSM8K, or if its whole text does."""
    file: InputPath | None = None
    """Your own Python file, in place of a rule. It is sent to the workers, and may import what they have installed."""
    function: str = "reward"
    """In that file. As in TRL, it takes `prompts`, `completions` and the other columns, and returns a list."""
    tolerated_failures: int = Field(0, ge=0)
    """Groups on which it may fail before the run stops. They give no gradient."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.file and self.rule != "number":
            raise ValueError("Give either rule or file.")
        if not self.file and self.function != "reward":
            raise ValueError("function needs the file that holds it. Add file.")
        return self


class Adapter(Settings):
    """The LoRA that is trained. Its weights are the snapshot that workers get."""

    rank: int = Field(8, ge=1)
    """Of each update."""
    alpha: float = Field(16, gt=0)
    """The update is scaled by alpha / rank."""
    projections: Literal["attention", "all"] = "attention"
    """Those to queries, keys and values, or every one in the blocks."""


class Sampling(Settings):
    """How rollouts are drawn."""

    group: int = Field(8, ge=2, le=1024)
    """Completions of each prompt, whose rewards are compared."""
    tokens: int = Field(256, ge=1)
    """The most in a completion."""
    temperature: float = Field(1, gt=0)
    """Of the policy, in sampling and in the loss."""
    stop: Names = ()
    """Texts that end a completion, such as `"\\n"`."""
    prompts_per_job: int = Field(1, ge=1)
    """Groups that a worker draws at once. Raise it until a worker's device is full."""

    @field_validator("stop")
    @classmethod
    def _none_empty(cls, stop: tuple[str, ...]) -> tuple[str, ...]:
        if "" in stop:
            raise ValueError("An empty text would end every completion at once. Remove it.")
        return stop

    @property
    def job(self) -> int:
        """In rollouts."""
        return self.group * self.prompts_per_job


class Training(Settings):
    """GRPO, with one update for each batch."""

    steps: int = Field(40, ge=1)
    """Updates."""
    prompts: int = Field(8, ge=1)
    """Groups in each."""
    learning_rate: float = Field(0.0005, gt=0)
    """AdamW's."""
    clip: float = Field(0.2, gt=0, lt=1)
    """How far a token's ratio to the generating policy may leave 1 before its gradient stops."""
    kl: float = Field(0, ge=0)
    """The weight of the divergence from the pretrained model. It costs another forward pass."""
    rollouts_per_pass: int = Field(32, ge=1)
    """That go through the learner's network at once, also when the control samples. Lower it to save memory."""
    milestones: int = Field(4, ge=1, le=20)
    """Evenly spaced snapshots that are scored afterwards on the validation prompts."""
    runs: int = Field(1, ge=1, le=20)
    """With different seeds. From two on, intervals include the luck of training. The first gives the model."""


class Staleness(Settings):
    """How old a policy's rollouts may be."""

    bound: int = Field(3, ge=0, le=100)
    """S, in updates. Older rollouts are dropped. With 0, learner and workers take turns."""
    publish_every: int | None = Field(None, ge=1)
    """κ, the updates between snapshots; by default S − 1, and at least 1."""
    repeatable: bool = True
    """Fix beforehand which snapshot draws each rollout: the oldest allowed. The weights then depend on no timing, but
    a step waits for its slowest job. With false, as in the paper, workers use their newest and any job will do."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.period > self.bound + 1:
            raise ValueError(f"publish_every: no rollout would be fresh enough. Expected {self.bound + 1} at most.")
        return self

    @property
    def period(self) -> int:
        return self.publish_every or max(1, self.bound - 1)


class WorkerKind(Settings):
    """Workers that are alike."""

    count: int = Field(1, ge=1, le=MOST_WORKERS)
    """How many are started here. With a scheduler, how many the run waits for before it starts."""
    price: float = Field(1, ge=0)
    """Of one for an hour, in any currency."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where it samples. Workers that are started here share one GPU."""
    threads: int = Field(1, ge=1)
    """Of each, on the CPU."""
    most_rate: float | None = Field(None, gt=0)
    """For experiments: slow each down to so many rollouts a second."""


class Tls(Settings):
    """The learner's files, which are neither hashed nor stored. Without them, Dask's own configuration applies."""

    ca_file: str
    """The certificate of the authority that signed all others."""
    certificate: str
    """The learner's."""
    key: str | None = None
    """Its private key, unless the certificate's file holds it."""


class Pool(Settings):
    """Where the workers are, and which of them work. Only a change to `activate` or `margin` reruns anything."""

    scheduler: str | None = Field(None, exclude=True)
    """A Dask scheduler's address, as `tls://head:8786`. Without it, the workers are started here, on loopback."""
    tls: Tls | None = Field(None, exclude=True)
    trusted_network: bool = Field(False, exclude=True)
    """Allow `tcp://` beyond this machine. Whoever reaches such a scheduler can run code on the learner."""
    activate: Literal["by_cost", "all"] = "by_cost"
    """The workers with the cheapest measured rollouts until there are enough, or every one."""
    margin: float = Field(1.1, ge=1)
    """Enough is so many times the rule's least rate."""
    wait_s: float = Field(300, gt=0, exclude=True)
    """How long to wait for workers, at the start and when none is left."""
    silence_s: float = Field(60, gt=0, exclude=True)
    """A worker that answers nothing for so long is dismissed."""
    job_s: float = Field(3600, gt=0, exclude=True)
    """So is one whose job or snapshot takes longer than this."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.scheduler:
            if self.tls or self.trusted_network:
                raise ValueError("tls and trusted_network are for a scheduler. Add scheduler, or remove them.")
        elif not re.fullmatch(r"(tls|tcp)://([\w.-]+|\[[\da-f:.]+]):\d{1,5}", self.address, re.ASCII):
            raise ValueError("scheduler: expected an address such as tls://head:8786.")
        elif self.address.startswith("tcp") and self.tls:
            raise ValueError("scheduler: with tls, its address starts with tls://.")
        elif self.address.startswith("tcp") and is_remote(self.host) and not self.trusted_network:
            raise ValueError(
                "scheduler: without TLS, whoever reaches it can run code on the learner and the workers. "
                "Use tls://, or set trusted_network."
            )
        return self

    @property
    def address(self) -> str:
        return expand_variables(self.scheduler or "")

    @property
    def host(self) -> str | None:
        return urlsplit(self.address).hostname


class Links(Settings):
    """How snapshots travel. A bandwidth is enforced as a limit, so that loopback can stand for a slow network."""

    broadcast: Literal["chains", "star"] = "chains"
    """From worker to worker, or from the learner to each."""
    learner_mbit: float | None = Field(None, gt=0)
    """The learner's uplink, in Mbit/s. It feeds as many chains as it holds workers' links, or one if either is open."""
    worker_mbit: float | None = Field(None, gt=0)
    """Each worker's link, in each direction."""
    latency_ms: float = Field(0, ge=0)
    """For experiments: added to each chunk and to each way of a job."""
    chunk_kb: int = Field(128, ge=1, le=1_000_000)
    """Each chunk has its own checksum, and is passed on as it arrives. At most 32 are under way on a hop."""


class Trials(Settings):
    """Short real runs that test the capacity rule, the activation, the broadcast and the simulation."""

    steps: int = Field(16, ge=3)
    """Of each. The first S + 1 are a warm-up."""
    capacities: tuple[Annotated[float, Field(ge=0.1)], ...] = (0.5, 0.8, 1.1, 1.5)
    """Multiples of the rule's least rate, to which the workers are slowed down."""
    activation: bool = True
    """Also run with the activation on and off."""


class BroadcastTrial(Settings):
    """Times a snapshot's way along chains and from the learner alone, to processes on this machine."""

    workers: int = Field(8, ge=2, le=MOST_LOCAL_WORKERS)
    """They load no model."""
    repeats: int = Field(5, ge=2, le=100)
    """Of each way."""


class Offer(Settings):
    """A line of a price list."""

    count: int = Field(1, ge=1, le=MOST_WORKERS)
    """How many can be had."""
    price: float = Field(ge=0)
    """Of one for an hour."""
    rate: float = Field(gt=0)
    """Scored rollouts that one delivers in a second."""


class Workload(Settings):
    """The timings of a training, measured or assumed."""

    update_s: float = Field(gt=0)
    """The learner's seconds for one step."""
    rollouts: int = Field(ge=1)
    """In one step."""
    rollouts_per_job: int = Field(16, ge=1)
    """That a worker delivers at once."""
    snapshot_gb: float = Field(0, ge=0)
    """Two for each billion parameters in bfloat16."""
    broadcast_s: float | None = Field(None, ge=0)
    """A measured time, in place of the one that follows from the snapshot and the links."""
    staleness: Staleness = Staleness(repeatable=False)
    links: Links = Links()
    learner_price: float = Field(0, ge=0)
    """For an hour."""


class Scenario(Workload):
    """A training that is only simulated."""

    offers: dict[str, Offer] = Field(min_length=1)
    """By names of your choice."""
    centralised_step_s: float = Field(gt=0)
    """Of synchronous training, for comparison."""
    centralised_price: float = Field(gt=0)
    """Of its machines for an hour."""
    jitter: float = Field(0.1, ge=0, le=1)
    """The standard deviation of the logarithm of each job's and update's time."""


class Scoring(Settings):
    """How held-out prompts are scored."""

    samples: int = Field(4, ge=1, le=256)
    """Completions of each, at the training's temperature. Test prompts also get a greedy one."""
    prompts_per_pass: int = Field(16, ge=1)
    """Lower it to save memory."""


class Evaluation(Intervals):
    """How claims are judged."""

    tolerance: float = Field(0.05, gt=0)
    """The reward that staleness may cost."""


class Report(Settings):
    """The page."""

    title: str = "Reinforcement learning with remote workers"
    """Its heading."""


class Echo2Settings(PipelineSettings):
    """GRPO on one learner, with rollouts from workers that may be cheap, unlike and far away."""

    study: Literal["echo2"]
    """Selects this study."""
    pretrained: Pretrained = SMOL
    prompts: Prompts
    """A file, or `sums`."""
    wording: Wording = Wording()
    split: Split = Split()
    reward: Reward = Reward()
    adapter: Adapter = Adapter()
    sampling: Sampling = Sampling()
    training: Training = Training()
    staleness: Staleness = Staleness()
    workers: dict[ItemName, WorkerKind] = Field(default_factory=lambda: {"worker": WorkerKind()}, min_length=1)
    """By kind. A scheduler's worker is of the kind that its name starts with, as in `spot-7`, or of the only one."""
    pool: Pool = Pool()
    links: Links = Links()
    learner_price: float = Field(1, gt=0)
    """For an hour, in the workers' currency."""
    approved_endpoints: Names = ()
    """The schedulers' hosts whose workers may get restricted prompts."""
    control: bool = False
    """Also train synchronously on the learner alone, to compare reward and cost."""
    trials: Trials | None = None
    broadcast_trial: BroadcastTrial | None = None
    scenarios: dict[ItemName, Scenario] = Field(default_factory=dict)
    """Larger trainings to simulate, by names of your choice."""
    scoring: Scoring = Scoring()
    evaluation: Evaluation = Evaluation()
    report: Report = Report()

    @model_validator(mode="after")
    def _check(self) -> Self:
        faults = []
        if self.training.prompts % self.sampling.prompts_per_job:
            faults.append("training.prompts: expected a multiple of sampling.prompts_per_job.")
        if not self.pool.scheduler and sum(kind.count for kind in self.workers.values()) > MOST_LOCAL_WORKERS:
            faults.append(f"workers: at most {MOST_LOCAL_WORKERS} are started here. For more, give pool.scheduler.")
        if self.trials and self.trials.steps < (least := self.staleness.bound + 1 + 2 * self.staleness.period):
            faults.append(f"trials.steps: expected {least} at least, for two snapshots after the warm-up.")
        host = self.pool.host  # even one on loopback may have workers elsewhere
        if self.restricted and host and not is_approved(host, self.approved_endpoints):
            faults.append(
                f"pool.scheduler: the prompts are restricted, and would go to the workers of {host}. If your data use "
                f"agreement allows that, add {host} to approved_endpoints. Otherwise remove the scheduler."
            )
        if faults:
            raise ValueError("\n".join(faults))
        return self
