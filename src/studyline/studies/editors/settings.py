"""The keys of an `editors` pipeline."""

from typing import Literal, Self

from pydantic import Field, model_validator

from studyline.learning.language.settings import LanguageModel, Pretrained, refuse_unapproved
from studyline.sections import Intervals
from studyline.settings import Names, PipelineSettings, Settings
from studyline.sources.texts.settings import Texts

Control = Literal["undeflated", "random", "frozen"]


class Split(Settings):
    """What a `split` column or the folders do not decide. The seed has no say in it."""

    by: Literal["work", "topic"] = "work"
    """What may not be in two parts."""
    test: float = Field(0.2, gt=0, le=0.5)
    """The share of each author's works, or of all topics. It is one at least, if there are two."""
    validation: float = Field(0.2, ge=0, le=0.5)
    """The share of the rest on which probabilities are calibrated. It is one at least, if two are then left."""
    outsiders: Names = ()
    """Authors who are never trained on, to test the answer "none of these"."""


class Passages(Settings):
    """How texts are cut, and how many passages of each author are used. They are shared evenly among the works."""

    words: int = Field(250, ge=5, le=5000)
    """In each. A shorter text is one passage."""
    skip_words: int = Field(0, ge=0)
    """At the start of each text that is twice as long or more, where a title page may name its author."""
    typography: Literal["plain", "keep"] = "plain"
    """`plain` makes quotation marks and dashes alike, since in books they follow the edition."""
    training: int = Field(100, ge=2)
    """At most."""
    spread: bool = True
    """Take those from all over each work, and not from its start."""
    test: int = Field(100, ge=1)
    """At most, from the start of the test works. Likewise for validation."""
    same_work: int = Field(30, ge=0)
    """At most, from the end of the training works. They show how much is owed to content."""


class Statements(Settings):
    """The style-neutral statements from which the content subspace is learnt."""

    generator: LanguageModel | None = None
    """The model that lists each passage's facts. Without one, a rule lists its content words, as a stand-in."""
    passages: int = Field(200, ge=1)
    """At most this many training passages are restated."""
    reply_tokens: int = Field(256, ge=1)
    """The most that the generator writes for each."""


class Adapter(Settings):
    """Every LoRA: the diagnostic one, the style adapter and the imitator."""

    rank: int = Field(8, ge=1)
    """Which is also the most directions that are deflated in each projection."""
    alpha: float = Field(16, gt=0)
    """The update is scaled by alpha / rank."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """Of the adapter's input."""
    projections: Literal["attention", "all"] = "attention"
    """Those to queries, keys and values, or every one in the blocks."""


class Deflation(Settings):
    """How the content subspace is taken out of each adapted projection's input."""

    placement: Literal["base", "both"] = "base"
    """`base` is the authors': only the frozen weights lose it. With `both`, the adapter does too."""
    directions: int | None = Field(None, ge=1)
    """Keep only the diagnostic adapter's strongest few."""
    at_inference: bool = True
    """Deflate after training too."""


class Stage(Settings):
    """One stretch of training, with AdamW, a warm-up and a cosine decay."""

    epochs: float = Field(1, gt=0)
    """Passes over the examples, which may be a fraction."""
    batch_size: int = Field(8, ge=1)
    """In examples."""
    learning_rate: float = Field(0.002, gt=0)
    """At its peak."""

    def steps(self, examples: int, epochs: float | None = None) -> int:
        return -int(-(self.epochs if epochs is None else epochs) * examples // self.batch_size)


class Diagnosis(Stage):
    """The diagnostic adapter, which learns to predict the statements."""

    tokens: int = Field(128, ge=2)
    """The most of each passage's statements."""


class Attribution(Stage):
    """The style adapter: one warm-up without deflation, which EDITORS and each control then continue alike."""

    learning_rate: float = Field(0.0002, gt=0)
    """At its peak. With more, `pooled` learns the training works' subjects. A small model's `name` needs more."""
    warm_up_epochs: float = Field(1, ge=0)
    """Before `epochs`."""
    readout: Literal["pooled", "name"] = "pooled"
    """`name` is the authors': the model writes the name after the passage. `pooled` reads its neurons, pooled over
    the passage, and suits a small model better."""
    blocks: int | None = Field(None, ge=1)
    """How many of the model's blocks `pooled` uses. By default, the first two thirds."""
    crop_tokens: int | None = Field(80, ge=2)
    """Train on a random stretch of so many tokens of each passage."""
    ridge: float = Field(0.1, gt=0)
    """The penalty of `pooled`'s classifier."""


class Abstention(Settings):
    """When the answer is "none of these"."""

    rate: float = Field(0.1, ge=0, lt=1)
    """The share of the known authors' held-out texts that may get it."""


class Imitation(Stage):
    """An adapter that writes a passage from a brief and an author's name."""

    words: int = Field(60, ge=5, le=1000)
    """In each example, from the start of a training passage."""
    passages: int = Field(200, ge=1)
    """At most this many are trained on, but one by each author at least."""
    samples: int = Field(48, ge=2)
    """That are scored, each from the brief of another author's test passage. Two for each author at least."""
    temperature: float = Field(0.8, gt=0)
    """Of sampling."""


class Report(Settings):
    """The page."""

    title: str = "Authorship and style"
    """Its heading."""


class EditorsSettings(PipelineSettings):
    """Authorship attribution and style imitation, with content deflated from a language model's activations."""

    study: Literal["editors"]
    """Selects this study."""
    pretrained: Pretrained
    corpus: Texts
    """Files, or `simulated`. Texts without an author are the questioned ones, which the report attributes."""
    split: Split = Split()
    passages: Passages = Passages()
    statements: Statements = Statements()
    approved_endpoints: Names = ()
    """The hosts to which a restricted corpus may be sent."""
    adapter: Adapter = Adapter()
    diagnosis: Diagnosis = Diagnosis()
    deflation: Deflation = Deflation()
    attribution: Attribution = Attribution()
    abstention: Abstention = Abstention()
    controls: tuple[Control, ...] = ("undeflated", "random", "frozen")
    """Beside the SVM: no deflation, a random basis of the same rank, and the model without any adapter."""
    imitation: Imitation | None = None
    evaluation: Intervals = Intervals()
    report: Report = Report()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.statements.generator:
            refuse_unapproved(self.statements.generator, self.restricted, self.approved_endpoints)
        if self.attribution.readout == "name" and self.attribution.blocks:
            raise ValueError("attribution.blocks: writing a name takes every block. Remove it.")
        return self
