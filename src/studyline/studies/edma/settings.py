"""The keys of an `edma` pipeline."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from studyline.learning.language.settings import LanguageModel, refuse_unapproved
from studyline.sections import FILES, FILES_OR_SIMULATED, SIMULATED, Intervals
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.settings import TableFormat

Control = Literal[
    "lowest", "random", "highest", "size_matched", "retrieval", "linked_retrieval", "direct", "gold_judge"
]
Kind = Literal["folder", "hybridqa", "multimodalqa"]
SMALL_MODELS = {
    "judge": {"name": "cross-encoder/ms-marco-MiniLM-L6-v2", "revision": "233902d25c440f23af6f7d6e94d2946bac0bee0a"},
    "viewer": {"name": "HuggingFaceTB/SmolVLM-256M-Instruct", "revision": "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"},
    "reader": {
        "name": "google/flan-t5-base",
        "revision": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
        "context_tokens": 2048,
    },
}
"""What `ask` and a drafted pipeline use."""


class Files(TableFormat):
    """A benchmark's files, or your own."""

    kind: Kind = "folder"
    """`folder` is any texts, tables and pictures."""
    path: InputPath
    """The folder."""
    questions: InputPath | None = None
    """Their file. By default the benchmark's development set, or the folder's table called `questions`."""


class Simulated(Settings):
    """Rowing clubs by rules: a table, a passage on each and its emblem, in MultiModalQA's files."""

    simulated: int = Field(ge=1, le=10_000)
    """The number of questions."""


Source = Annotated[Annotated[Files, FILES] | Annotated[Simulated, SIMULATED], FILES_OR_SIMULATED]


class Selection(Settings):
    """Which questions are answered, in their file's order. Tune on the first, and then skip them."""

    skip: int = Field(0, ge=0)
    """So many at the start."""
    most: int | None = Field(None, ge=1)
    """Of the rest."""


class Planning(Settings):
    """From a question to its criteria."""

    model: LanguageModel | None = None
    """One that can write JSON. Without it, or where its reply cannot be read, rules cut the question into clauses."""
    criteria: int = Field(3, ge=1, le=10)
    """At most, for each question."""


class Judging(Settings):
    """From criteria to partitions, and their fusion."""

    model: LanguageModel | None = None
    """A model that answers yes or no, or a cross-encoder. Without one, shared words decide."""
    margin: float | None = Field(None, ge=0)
    """Where items are scored, those within so much of their modality's best one match. A score is the cross-encoder's
    logit, plus the log inverse frequency of each shared word. By default 6, or 3 for words alone."""
    shortlist: int = Field(100, ge=1)
    """Of each modality, a model sees only the items that share the most words with a criterion, and so many."""
    fusion: Literal["links", "model"] = "links"
    """With `links`, items are bridged by links and shared names. `model` is the authors': the judge writes the
    bridging facts, and judges again."""


class Reading(Settings):
    """From evidence to an answer."""

    model: LanguageModel
    """If it is also the `viewer`, it is shown the pictures. Otherwise it gets the viewer's descriptions."""
    words: int = Field(500, ge=20)
    """The most evidence in one prompt."""
    passage_words: int = Field(200, ge=10)
    """A longer passage is cut to its first sentence and those that share the most with the question."""
    attempts: int = Field(2, ge=1, le=9)
    """Before the last, the reader may say that the evidence lacks the answer, and more is added."""
    reply_tokens: int = Field(32, ge=1)
    """The most in an answer."""


class Controls(Settings):
    """What EDMA is compared with. All have the same reader."""

    arms: tuple[Control, ...] = get_args(Control)
    """The same partitions by entropy alone, at random and from the highest; random blocks of the same sizes; retrieval
    without and with links; all the evidence at once; and a judge that knows the labels."""
    direct_words: int | None = Field(None, ge=20)
    """The most evidence in `direct`'s prompt; by default as in `reading`. Raise it to what your reader can take."""


class Report(Settings):
    """The page."""

    title: str = "Answers from texts, tables and pictures"
    """Its heading."""
    trajectories: int = Field(200, ge=0)
    """The most that it shows. A restricted pipeline's shows none."""


class EdmaSettings(PipelineSettings):
    """Questions answered from texts, tables and pictures, along the trajectory with the lowest logical entropy."""

    study: Literal["edma"]
    """Selects this study."""
    source: Source
    """Files, or `simulated`."""
    selection: Selection = Selection()
    planning: Planning = Planning()
    judging: Judging = Judging()
    viewer: LanguageModel | None = None
    """The vision-language model that judges pictures. Without one, only their titles are read."""
    reading: Reading
    controls: Controls = Controls()
    approved_endpoints: Names = ()
    """The hosts to which restricted files may be sent."""
    evaluation: Intervals = Intervals()
    report: Report = Report()

    @model_validator(mode="after")
    def _check(self) -> Self:
        for model in filter(None, [self.planning.model, self.judging.model, self.viewer, self.reading.model]):
            refuse_unapproved(model, self.restricted, self.approved_endpoints)
        if self.judging.fusion == "model" and not self.judging.model:
            raise ValueError("judging.fusion: `model` needs judging.model. Add one, or choose `links`.")
        return self
