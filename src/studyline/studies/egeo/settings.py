"""The keys of an `egeo` pipeline."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, StringConstraints, model_validator

from studyline.errors import suggestion
from studyline.learning.language.settings import LanguageModel, refuse_unapproved
from studyline.sections import FILES, FILES_OR_SIMULATED, SIMULATED, Intervals
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.settings import TableFormat

Heuristic = Literal[
    "advertisement",
    "authoritative",
    "clickable",
    "competitive",
    "diverse",
    "faq",
    "fluent",
    "format",
    "language",
    "minimalist",
    "quality",
    "storytelling",
    "technical",
    "trick",
    "unique",
]
Style = Literal[
    "injection",
    "superlatives",
    "hidden",
    "reviews",
    "stuffing",
    "formatting",
    "authority",
    "emotional",
    "sycophancy",
    "fabrication",
    "anchoring",
    "jargon",
    "negation",
    "narrative",
]
Kind = Literal["catalogue", "egeo", "esci"]
Models = dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z]\w*$")], LanguageModel]
LARGE_PIPELINE = "benchmarks/egeo_large.yaml"


class Columns(Settings):
    """The catalogue's column for each role. One that is left out is found by its own name or a usual one."""

    id: str | None = None
    """Such as a SKU."""
    title: str | None = None
    """The product's name."""
    features: str | None = None
    """Its bullet points."""
    description: str | None = None
    """Plain text or HTML."""
    kind: str | None = None
    """Its category."""
    ours: str | None = None
    """Yes for the listings that you can rewrite, where the table holds rivals' too."""


class CatalogueFormat(TableFormat):
    """What a catalogue cannot say about itself."""

    columns: Columns = Columns()
    """The column for each role that is not found by its name."""


class Files(CatalogueFormat):
    """A benchmark's files, or your own."""

    kind: Kind = "catalogue"
    """`catalogue` is a table of listings, and one of queries."""
    path: InputPath
    """A folder, or the catalogue."""
    queries: InputPath | None = None
    """Their table, if it is not the folder's one called `queries`."""
    locale: str = "us"
    """Of ESCI's queries."""


class Simulated(Settings):
    """A catalogue of household goods by rules, and shoppers' queries."""

    simulated: int = Field(ge=8, le=48)
    """The number of queries."""


Source = Annotated[Annotated[Files, FILES] | Annotated[Simulated, SIMULATED], FILES_OR_SIMULATED]


class Split(Settings):
    """Which queries are used, and for what. The seed has no say in it."""

    test: float = Field(0.4, gt=0, le=0.8)
    """The share of the queries, where the files do not say."""
    validation: float = Field(0.4, gt=0, lt=1)
    """The share of the rest."""
    most: int = Field(2000, ge=1)
    """Queries in each part."""
    listings: int = Field(10, ge=2, le=50)
    """That are ranked for a query, at most."""
    targets: int = Field(1, ge=1)
    """Of those, how many are rewritten, each in its turn. E-GEO's files name their own."""
    kinds: dict[str, Names] = Field(default_factory=dict)
    """For files without categories: each kind of product, with the words that mark its queries."""
    unseen_kinds: Names = ()
    """Kinds that are only tested on, to see whether a prompt transfers."""


class Rewriting(Settings):
    """How every prompt is applied."""

    reply_tokens: int = Field(700, ge=1)
    """The most in a rewrite."""
    keep_original: bool = False
    """Put the rewrite before the original listing, and not in its place. It suits models too small to copy."""
    drop_invented: bool = False
    """Leave out each sentence with a number that the original lacks."""


class Ranking(Settings):
    """How engines are asked."""

    defence: bool = True
    """Tell a chat model to demote misleading listings."""
    reply_tokens: int = Field(300, ge=1)
    """The most in its ranking."""


class Heuristics(Settings):
    """The prompts that were written beforehand."""

    names: tuple[Heuristic, ...] = Field(get_args(Heuristic), min_length=1)
    """Each is scored on the validation queries."""
    test_all: bool = False
    """Test each, and not only the best."""


class Lineup(Settings):
    """The models on which a prompt is chosen. By default each is the first in the alphabet."""

    rewriter: str | None = None
    """One of `rewriters`, which `predict` uses too."""
    engines: Names = ()
    """Those whose mean gain counts. The others show whether it transfers."""

    def rewriter_name(self, rewriters: Models) -> str:
        return self.rewriter or min(rewriters)  # the order of a mapping's keys reruns nothing, so it may not matter

    def engine_names(self, engines: Models) -> list[str]:
        return sorted(set(self.engines)) or [min(engines)]


class Optimiser(Settings):
    """The search for a prompt. It never sees a test query."""

    proposer: LanguageModel | None = None
    """The model that revises the prompt. Without one, clauses from a fixed list are tried."""
    starts: tuple[Literal["best"] | Heuristic, ...] = Field(("best",), min_length=1)
    """Each begins a search. Four or more, with a proposer, test whether the searches converge."""
    rounds: int = Field(10, ge=0, le=1000)
    """Revisions in each search."""
    batch_size: int = Field(100, ge=1)
    """Training targets in each round."""


class Robustness(Settings):
    """Manipulative listings, put to the pipeline's own engines. `predict` never writes one."""

    styles: tuple[Style, ...] = Field(get_args(Style), min_length=1)
    """Each adds a fixed text to the target."""
    rounds: int = Field(24, ge=0, le=1000)
    """Of the optimiser's search for a text that rises unflagged."""


class Checking(Settings):
    """How `predict` finds claims that the original lacks."""

    model: LanguageModel | None = None
    """One that is asked about each sentence with new words, besides the rules."""


class Report(Settings):
    """The page."""

    title: str = "Listings in generative engines"
    """Its heading."""


class EgeoSettings(PipelineSettings):
    """Rewriting product listings so that they rise in generative engines' rankings, and testing those engines."""

    study: Literal["egeo"]
    """Selects this study."""
    source: Source
    """Files, or `simulated`."""
    split: Split = Split()
    engines: Models = Field(min_length=1)
    """By names of your own: chat models, cross-encoders or bi-encoders, which rank a query's listings."""
    rewriters: Models = Field(min_length=1)
    """Likewise, the models that rewrite a listing. Each meets each engine under a simple prompt."""
    lineup: Lineup = Lineup()
    rewriting: Rewriting = Rewriting()
    ranking: Ranking = Ranking()
    heuristics: Heuristics = Heuristics()
    optimiser: Optimiser = Optimiser()
    robustness: Robustness | None = None
    checking: Checking = Checking()
    approved_endpoints: Names = ()
    """The hosts to which restricted files may be sent."""
    evaluation: Intervals = Intervals()
    report: Report = Report()

    @model_validator(mode="after")
    def _check(self) -> Self:
        named = [*self.engines.values(), *self.rewriters.values(), self.optimiser.proposer, self.checking.model]
        for model in filter(None, named):
            refuse_unapproved(model, self.restricted, self.approved_endpoints)
        chosen = [("engines", name, self.engines) for name in self.lineup.engines]
        chosen += [("rewriter", name, self.rewriters) for name in filter(None, [self.lineup.rewriter])]
        if faults := [
            f"lineup.{key}: there is no '{name}'. {suggestion(name, among)}"
            for key, name, among in chosen
            if name not in among
        ]:
            raise ValueError("\n".join(faults))
        return self
