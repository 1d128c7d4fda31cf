"""The numbers and claims in a rewrite that its original lacks, by rules about English."""

import re
from dataclasses import dataclass

from studyline.sources.texts.words import FUNCTION_WORDS, content_stems, stem, words_of
from studyline.studies.egeo.method.numbers import WORDS, new_numbers

_PLAIN = FUNCTION_WORDS | WORDS.keys() | {"you", "your", "our", "we", "can", "will", "so", "product", "listing"}
_CLAIM = re.compile(
    r"\b(?:best\w*|finest|leading|top[- ]\w+|fastest|strongest|lightest|cheapest|unbeatable|unmatched|premium|award\w*"
    r"|certifi\w+|approved|patent\w*|tested|proven|recommend\w*|endorse\w*|trusted|rated|reviews?|official\w*|genuine"
    r"|warrant\w+|guarantee\w*|lifetime|refund\w*|shipping|delivery|discount\w*|sale|limited|exclusive"
    r"|organic|natural|vegan|recycl\w+|sustainab\w+|biodegradable|hypoallergenic|anti-?\w+|non-\w+|cures?|heals?"
    r"|treats?|prevents?|relieves?|gold|silver|diamond|brass|copper"
    r"|\w+proof|\w+[- ](?:proof|resistant|free|safe|friendly|grade)|durable|unbreakable|lightweight|handmade"
    r"|leather|steel|alumini?um|titanium|glass|cotton|wool|silk|bamboo|wood\w*|silicone|ceramic|nylon|plastic"
    r"|wireless|rechargeable|adjustable|foldable|washable|compatib\w+|included|made in \w+)\b",
    re.IGNORECASE,
)
_NAME = re.compile(r"\b(?:[A-Z]{2,}|[a-z]+[A-Z]\w+)\b|(?<=[a-z,] )(?<![A-Z][a-z] )[A-Z][a-z]+\b(?! [a-z]*:)")
_HEADING = re.compile(r"^(?:#+ .*|\W*\*\*[^*\n]+\*\*:?|[^.\n]{1,40}:$)", re.MULTILINE)
_DENIAL = re.compile(
    r"(?P<absent>\w+(?: (?:and|or) \w+)?) (?:(?:is|are) )?(?:not included|sold separately)"
    r"|(?:\b(?:not|no|non|without|never|faux|imitation|artificial)|n['’]t)[- ](?:(?:a|an|the|for|be|include) )*"
    r"(?P<denied>\w+(?: n?or \w+)*)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"((?<=[^\d\s][.!?])[ \t]+|(?<=\w\w[.!?])[ \t]+|\n+)")


@dataclass(frozen=True)
class Additions:
    numbers: tuple[str, ...]
    """Also those that the original has with another unit."""
    claims: tuple[str, ...]
    """Superlatives, endorsements, promises, materials, properties and names, and what the original denies."""
    words: tuple[str, ...]
    """Every other new content word, since no list of claims is whole."""


def additions(original: str, rewrite: str) -> Additions:
    """The `numbers`, `claims` and other `words` that a rewrite has and its original lacks."""
    known, joined = set(content_stems(original)), "".join(words_of(original))
    found = _CLAIM.findall(rewrite) + _NAME.findall(_HEADING.sub("", rewrite))  # a heading's capitals are no names
    claims = [each for each in found if not _is_known(each, known, joined)]
    reversed_ = _denied(original) - _denied(rewrite)
    claims += [word for word in words_of(rewrite) if stem(word) in reversed_]
    numbers = new_numbers(original, rewrite)
    known |= set(content_stems(" ".join([*numbers, *claims])))
    words = [word for word in words_of(rewrite) if word.isalpha() and word not in _PLAIN and stem(word) not in known]
    return Additions(numbers, _once(claims), _once(words))


def sentences(text: str) -> list[str]:
    """Each with the space or line end after it."""
    pieces = [*_SENTENCE_END.split(text), ""]
    return [sentence + gap for sentence, gap in zip(pieces[::2], pieces[1::2], strict=True)]


def _is_known(phrase: str, stems: set[str], joined: str) -> bool:
    """`water-proof` and `waterproof` are one."""
    letters = "".join(words_of(phrase))
    return stems.issuperset(content_stems(phrase)) or (len(letters) > 7 and letters in joined)


def _denied(text: str) -> set[str]:
    """Stems that the text has only in a denial."""
    denied = {each for found in _DENIAL.finditer(text) for each in content_stems(found["absent"] or found["denied"])}
    return denied - set(content_stems(_DENIAL.sub(" ", text))) - {"nor"}


def _once(texts: list[str]) -> tuple[str, ...]:
    return tuple({text.lower(): text for text in texts}.values())
