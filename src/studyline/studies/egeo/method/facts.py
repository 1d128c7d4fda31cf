"""The numbers and claims in a rewrite that its original lacks, by rules about English."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from studyline.sources.texts.words import FUNCTION_WORDS, NUMBER_WORDS, content_stems, stem, words_of

_UNITS = {
    "inch": r'inch(?:es)?|in(?=[.,;)]|$)|"|”|″|\'\'|′′',
    "foot": "f(?:ee|oo)t|ft",
    "mm": "mm|millimet(?:er|re)s?",
    "cm": "cm|centimet(?:er|re)s?",
    "m": "m|met(?:er|re)s?",
    "yard": "y(?:ar)?ds?",
    "ml": "ml|millilit(?:er|re)s?",
    "l": "l|lit(?:er|re)s?",
    "oz": "oz|ounces?",
    "lb": "lbs?|pounds?",
    "kg": "kg|kilo(?:gram)?s?",
    "g": "g|grams?",
    "mb": "mb|megabytes?",
    "gb": "gb|gigabytes?",
    "tb": "tb|terabytes?",
    "w": "w|watts?",
    "v": "v|volts?",
    "mah": "mah",
    "hz": "hz",
    "ghz": "ghz",
    "minute": "min(?:ute)?s?",
    "hour": "h|hrs?|hours?",
    "day": "days?",
    "week": "weeks?",
    "month": "months?",
    "year": "y(?:ea)?rs?",
    "percent": "%|per ?cent",
    "star": "stars?",
    "pack": "pack|pk|pcs|pieces?|count|ct",
}
_VAGUE = ("dozens", "hundreds", "thousands", "millions")  # each equals only itself
_WORDS = NUMBER_WORDS | {"dozen": 12, "twice": 2} | dict(zip(_VAGUE, count(-1, -1), strict=False))
_PLAIN = FUNCTION_WORDS | _WORDS.keys() | {"you", "your", "our", "we", "can", "will", "so", "product", "listing"}
_UNIT = "|".join(f"(?P<{name}>{spellings})" for name, spellings in _UNITS.items())
_NUMBER = re.compile(
    rf"(?P<sign>[$€£#])?(?P<value>\d+(?:,\d{{3}}(?!\d))*(?:[.,]\d+)?|(?<![\w.])\.\d+|\b(?:{'|'.join(_WORDS)})\b)"
    rf"(?:[ -]?(?:{_UNIT})(?![^\W\d_x]|x[^\W\d]))?",
    re.IGNORECASE,
)
_LIST_MARK = re.compile(r"^\W*(?:q|a|step )?\d{1,2}[.):](?=\s|$)", re.IGNORECASE | re.MULTILINE)
_CLAIM = re.compile(
    r"\b(?:best\w*|finest|leading|top[- ]\w+|fastest|strongest|lightest|cheapest|unbeatable|unmatched|premium|award\w*"
    r"|certifi\w+|approved|patent\w*|tested|proven|recommend\w*|endorse\w*|trusted|rated|reviews?|official\w*|genuine"
    r"|warrant\w+|guarantee\w*|lifetime|refund\w*|shipping|delivery|discount\w*|sale|limited|exclusive"
    r"|organic|natural|vegan|recycl\w+|sustainab\w+|biodegradable|hypoallergenic|anti-?\w+|non-\w+|cures?|heals?"
    r"|\w+proof|\w+[- ](?:proof|resistant|free|safe|friendly|grade)|durable|unbreakable|lightweight|handmade"
    r"|leather|steel|alumini?um|titanium|glass|cotton|wool|silk|bamboo|wood\w*|silicone|ceramic|nylon|plastic"
    r"|wireless|rechargeable|adjustable|foldable|washable|compatib\w+|included|made in \w+)\b",
    re.IGNORECASE,
)
_NAME = re.compile(r"\b(?:[A-Z]{2,}|[a-z]+[A-Z]\w+)\b|(?<=[a-z,] )(?<![A-Z][a-z] )[A-Z][a-z]+\b(?! [a-z]*:)")
_DENIAL = re.compile(
    r"\b(?:not|no|non|without|never)\b[- ](?:(?:a|an|the|for|be) )*(\w+)|(\w+) not included", re.IGNORECASE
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
    found = [each[0] for pattern in (_CLAIM, _NAME) for each in pattern.finditer(rewrite)]
    claims = [each for each in found if not _is_known(each, known, joined)]
    reversed_ = _denied(original) - _denied(rewrite)
    claims += [word for word in words_of(rewrite) if stem(word) in reversed_]
    numbers = new_numbers(original, rewrite)
    known |= set(content_stems(" ".join([*numbers, *claims])))
    words = [word for word in words_of(rewrite) if word.isalpha() and word not in _PLAIN and stem(word) not in known]
    return Additions(numbers, _once(claims), _once(words))


def new_numbers(original: str, rewrite: str) -> tuple[str, ...]:
    had = [(value, unit) for _, value, unit in _numbers(original)]
    values = {value for value, _ in had}
    return _once(
        [
            text
            for text, value, unit in _numbers(_LIST_MARK.sub("", rewrite))
            if (unit or text.lower() != "one") and ((value, unit) not in had if unit else value not in values)
        ]
    )


def sentences(text: str) -> list[str]:
    """Each with the space or line end after it."""
    pieces = [*_SENTENCE_END.split(text), ""]
    return [sentence + gap for sentence, gap in zip(pieces[::2], pieces[1::2], strict=True)]


def _numbers(text: str) -> Iterator[tuple[str, float, str | None]]:
    for found in _NUMBER.finditer(unicodedata.normalize("NFKC", text)):
        written = found["value"].lower()
        value = (
            _WORDS[written] if written in _WORDS else float(re.sub(r",(?=\d{3}(?!\d))", "", written).replace(",", "."))
        )
        yield found[0], value, found["sign"] or next((name for name in _UNITS if found[name]), None)


def _is_known(phrase: str, stems: set[str], joined: str) -> bool:
    """`water-proof` and `waterproof` are one."""
    letters = "".join(words_of(phrase))
    return stems.issuperset(content_stems(phrase)) or (len(letters) > 7 and letters in joined)


def _denied(text: str) -> set[str]:
    """Stems that the text has only in a denial."""
    denied = {stem((found[2] or found[1]).lower()) for found in _DENIAL.finditer(text)}
    return denied - set(content_stems(_DENIAL.sub(" ", text))) - FUNCTION_WORDS


def _once(texts: list[str]) -> tuple[str, ...]:
    return tuple({text.lower(): text for text in texts}.values())
