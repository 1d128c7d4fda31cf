"""What a passage says, without how it says it: facts from a language model, or a stand-in by rule."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import polars as pl
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from studyline.evidence.rules import Rule, Suite
from studyline.learning.language.client import Client
from studyline.learning.language.messages import Message, Prompt
from studyline.studies.editors.data.passages import authors_of, spread_sample
from studyline.studies.editors.settings import Imitation

_REQUEST = (
    "List what this passage says, as short statements of one fact each, one to a line. Use plain, neutral words and "
    "keep the names. Do not quote the passage or imitate its style.\n\nPassage: {}"
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s*")
_WORDS_A_STATEMENT = 8
_FUNCTION_WORDS = ENGLISH_STOP_WORDS | {
    *("whilst", "amidst", "unto", "till", "thou", "thee", "thy", "shall", "shalt", "hath", "doth"),
    *("did", "does", "don", "didn", "just", "quite", "said"),
}


def content_words(text: str) -> list[str]:
    """Each once, in order: those of three letters or more that are no English function words."""
    words = {word.lower(): word for word in re.findall(r"[^\W\d_]{3,}", text)}
    return [word for lower, word in words.items() if lower not in _FUNCTION_WORDS]


def common_words(passages: pl.DataFrame) -> frozenset[str]:
    """Those in most of the training works, which so tell no subject. Unlike a stop list, this holds in any language."""
    works = passages.filter(part="training").group_by("work").agg(pl.col("text").str.join(" "))["text"]
    counts = Counter(word.lower() for text in works for word in content_words(text))
    return frozenset(word for word, count in counts.items() if count > max(2, len(works) / 2))


def stand_in(text: str, without: Collection[str] = ()) -> str:
    """The content words in one fixed template. They keep the topic and the names, and lose syntax and punctuation."""
    words = [word for word in content_words(text) if word.lower() not in without]
    starts = range(0, len(words), _WORDS_A_STATEMENT)
    return " ".join(f"There is {', '.join(words[start : start + _WORDS_A_STATEMENT])}." for start in starts)


def restate(texts: Sequence[str], client: Client | None, reply_tokens: int, common: Collection[str] = ()) -> pl.Series:
    if client is None:
        return pl.Series("statements", (stand_in(text, common) for text in texts), pl.String)
    with client:
        replies = client.ask([Prompt((Message("user", _REQUEST.format(text)),), reply_tokens) for text in texts])
    lines = ([_BULLET.sub("", line) for line in reply.text.splitlines()] for reply in replies)
    return pl.Series("statements", (" ".join(" ".join(own).split()) for own in lines), pl.String)


def openings(passages: pl.DataFrame, plan: Imitation) -> pl.DataFrame:
    """The starts of the passages that the imitator trains on, and of those whose briefs it is tested on."""
    authors = len(authors_of(passages))
    counts = {"training": max(plan.passages, authors), "test": max(plan.samples, 2 * authors)}
    chosen = pl.concat(spread_sample(passages.filter(part=part), count) for part, count in counts.items())
    return chosen.with_columns(pl.col("text").str.split(" ").list.head(plan.words).list.join(" "))


def suite(restated: pl.DataFrame) -> Suite:
    filled = pl.DataFrame({"filled": [(restated["statements"] != "").mean()]})
    remedy = "Shorten passages.words, or choose a generator with a longer context."
    return Suite("statements", filled, [Rule("filled", "statements for half of the passages or more", remedy, low=0.5)])
