"""The keys of a `jacobians` pipeline."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from studyline.learning.language.settings import Pretrained
from studyline.sections import Intervals
from studyline.settings import PipelineSettings, Settings
from studyline.sources.texts.settings import Texts


class Contexts(Settings):
    """The stretches of text at whose last token the Jacobians are taken."""

    count: int = Field(32, ge=2, le=10_000)
    """Time and kept work grow with it. The intervals resample them."""
    tokens: int = Field(32, ge=2)
    """In each."""
    graph_tokens: int = Field(4096, ge=16, le=1_000_000)
    """In all the contexts from which the units' correlations come. They include the ones above."""


class Analysis(Settings):
    """What is measured on each Jacobian."""

    subspace: int = Field(64, ge=1)
    """The singular directions that self-alignment compares. At most a quarter of the model's width is taken."""
    surgeries: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = ()
    """Shares of the Schur form's off-diagonal part to keep, beside all and none, such as `[0.25, 0.5]`."""
    neighbours: int = Field(20, ge=1)
    """The strongest correlations that each unit keeps in the graph."""
    resolution: float = Field(1.0, gt=0)
    """Leiden's. A higher one gives smaller communities."""


class Evaluation(Intervals):
    """How intervals and nulls are found."""

    permutations: int = Field(1000, ge=40, le=100_000)
    """Of layers or units, for each null."""


class Report(Settings):
    """The page."""

    title: str = "Jacobian spectra"
    """Its heading."""


def _check_precision(pretrained: Pretrained) -> Pretrained:
    if pretrained.precision != "float32":
        raise ValueError("Exact Jacobians need float32. Remove `precision`.")
    return pretrained


class JacobiansSettings(PipelineSettings):
    """The spectra of a language model's block Jacobians on your text, against the same model untrained."""

    study: Literal["jacobians"]
    """Selects this study."""
    pretrained: Annotated[Pretrained, AfterValidator(_check_precision)]
    texts: Texts
    """Files, or `simulated`."""
    contexts: Contexts = Contexts()
    analysis: Analysis = Analysis()
    evaluation: Evaluation = Evaluation()
    report: Report = Report()
