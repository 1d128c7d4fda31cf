"""The keys of an `eat` pipeline."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from studyline.learning.language.settings import Pretrained
from studyline.sections import Intervals, ItemName
from studyline.settings import InputPath, PipelineSettings, Settings
from studyline.sources.settings import TableFormat
from studyline.sources.texts.settings import TextFiles, TextFormat, Texts

TEXT, RECALL = "text", "recall"
"""The two sets that every pipeline is scored on, beside its tasks."""


class Task(TableFormat):
    """Multiple-choice questions."""

    path: InputPath | None = None
    """A table or JSON lines. Without it, the questions ask which of four endings continues a test text."""
    questions: int = Field(200, ge=2, le=100_000)
    """At most this many, drawn at random."""
    first_answer: Literal[0, 1] | None = None
    """The number of the first choice, where answers are numbers. Needed only when they leave it open."""


class Windows(Settings):
    """The cache of a window's prefix is evicted, and the loss is taken on its continuation."""

    prefix: int = Field(192, ge=4)
    """In tokens."""
    continuation: int = Field(64, ge=1)
    """In tokens. The export evicts again whenever it has written so many."""


class Tests(Settings):
    """How much of the test text is scored."""

    windows: int = Field(48, ge=2, le=100_000)
    """For perplexity and the diagnosis."""
    hidden_keys: int = Field(48, ge=0, le=100_000)
    """Prefixes that hide a five-digit key, and end by asking for it."""


class Quantisation(Settings):
    """The blocks' weights become 4-bit, and keys and values 8-bit. Embeddings, norms and the head stay as they are."""

    group: int = Field(64, ge=2, multiple_of=2)
    """Weights that share a scale. It must divide the inputs of every projection."""


class Eviction(Settings):
    """SnapKV's rule, in each layer and key-value head."""

    ratio: float = Field(0.5, ge=0, lt=1)
    """The share of the tokens that is dropped."""
    window: int = Field(16, ge=1)
    """The latest tokens, which always stay and whose attention ranks the others. At most half of what is kept."""
    smoothing: int = Field(5, ge=1)
    """The neighbouring tokens, an odd number, over which a score is averaged."""

    @field_validator("smoothing")
    @classmethod
    def _odd(cls, smoothing: int) -> int:
        if smoothing % 2 == 0:
            raise ValueError("Expected an odd number.")
        return smoothing


class Training(Settings):
    """EAT and its two controls train on the same windows in the same order. Without it, there is only a diagnosis."""

    tokens: int = Field(20_000, ge=1)
    """For each of the three, prefixes included."""
    batch_size: int = Field(2, ge=1)
    """In windows."""
    learning_rate: float = Field(0.003, gt=0)
    """AdamW's, at its peak. With `rank: 0`, try 0.00002."""
    rank: int = Field(16, ge=0)
    """Of the update to each projection, which is added before rounding. With 0, every weight of them is trained."""
    objective: Literal["text", "teacher"] = "text"
    """Predict the text, or what the uncompressed model would. The latter does not adapt the model to your text."""
    validation_windows: int = Field(12, ge=1)
    """They give the score by which a sweep ranks the model."""


class Decoding(Settings):
    """How the export's cache and speed are measured."""

    prompt: int = Field(768, ge=2)
    """In tokens, or as many as the model takes."""
    tokens: int = Field(72, ge=1)
    """That are then decoded."""
    repeats: int = Field(3, ge=1)
    """Of each timing."""


class Report(Settings):
    """The page."""

    title: str = "Quantisation with an evicted cache"
    """Its heading."""


class Prompts(TextFormat):
    """What `predict` takes as `--read`."""

    tokens: int = Field(64, ge=1)
    """The most to write."""
    chat: bool = False
    """Put each prompt into the model's chat template."""


class EatSettings(PipelineSettings):
    """A language model with 4-bit weights and an evicted 8-bit cache: what that costs, and training it back."""

    study: Literal["eat"]
    """Selects this study."""
    pretrained: Pretrained
    texts: Texts
    """Files, or `simulated`. Unless they say so themselves, a tenth is for validation and a fifth for the test."""
    test_texts: TextFiles | None = None
    """Other files, which are then the test."""
    tasks: dict[ItemName, Task] = Field(default_factory=dict)
    """By names of your choice."""
    windows: Windows = Windows()
    tests: Tests = Tests()
    quantisation: Quantisation = Quantisation()
    eviction: Eviction = Eviction()
    training: Training | None = None
    decoding: Decoding = Decoding()
    evaluation: Intervals = Intervals()
    report: Report = Report()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if taken := sorted(self.tasks.keys() & {TEXT, RECALL}):
            raise ValueError(f"tasks.{taken[0]}: that is the name of a set that is always scored. Choose another.")
        return self
