"""The diagnosis without a workspace. All of the text is test text."""

from collections.abc import Iterator

from studyline.errors import InputError
from studyline.evidence.results import Results
from studyline.kept import NOTHING_KEPT
from studyline.learning.language.decoder import Decoder, Tokens
from studyline.sources.texts.reading import load_texts
from studyline.sources.texts.settings import described
from studyline.studies.eat.data.items import make_items, suite
from studyline.studies.eat.evaluation.protocol import CONDITIONS, Protocol
from studyline.studies.eat.evaluation.results import evaluate
from studyline.studies.eat.settings import EatSettings


def diagnosis(settings: EatSettings) -> Results:
    texts, tokens = load_texts(settings.texts, False)["text"].to_list(), Tokens.of(settings.pretrained)
    items = make_items(texts, {}, tokens, settings.windows, settings.tests, False)
    if faults := [fault for rule, fault in suite(items, {}, settings.tests).faults() if rule.blocking]:
        raise InputError(*faults)
    decoder = Decoder.load(settings.pretrained, settings.compute)
    scores = Protocol(items, settings.eviction, NOTHING_KEPT).diagnose(decoder, settings.quantisation.group)
    return evaluate(scores, None, described(settings.texts), {}, settings.evaluation.resamples, settings.seed)


def lines(results: Results) -> Iterator[str]:
    yield "Perplexity"
    for condition, label in CONDITIONS.items():
        if (name := f"{condition}.perplexity") in results.values:
            yield f"  {results.values[name]:8.2f}  {label}"
    for claim in results.claims:
        interval = "" if claim.low is None else f" ({claim.low:.4f} to {claim.high:.4f})"
        yield f"{claim.claim}: {claim.verdict}, {claim.value:.4f}{interval}"
