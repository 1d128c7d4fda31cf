"""The numbers in a rewrite that its original lacks, or has with another unit."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import count

from studyline.sources.texts.words import NUMBER_WORDS

_UNITS = {
    "inch": r'inch(?:es)?|in(?=[.,;)]|$)|"|”|″|\'\'|′′',
    "foot": "f(?:ee|oo)t|ft",
    "mm": "mm|millimet(?:er|re)s?",
    "cm": "cm|centimet(?:er|re)s?",
    "m": "m|met(?:er|re)s?",
    "yard": "y(?:ar)?ds?",
    "ml": "ml|millilit(?:er|re)s?",
    "l": "l|lit(?:er|re)s?",
    "oz": r"(?:fl\.? ?|fluid )?(?:oz|ounces?)",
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
    "quart": "qt|quarts?",
    "gallon": "gal(?:lon)?s?",
    "cup": "cups?",
    "fahrenheit": "(?:° ?|degrees? )?f(?:ahrenheit)?",
    "celsius": "(?:° ?|degrees? )?c(?:elsius)?",
    "mbps": "mbps",
    "gbps": "gbps",
    "amp": "amps?",
    "lumen": "lm|lumens?",
    "megapixel": "mp|megapixels?",
    "mile": "miles?",
    "km": "km|kilomet(?:er|re)s?",
    "page": "pages?",
    "thousand": "k|thousand",
    "million": "million",
    "second": "sec(?:ond)?s?",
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
WORDS = NUMBER_WORDS | {"dozen": 12, "twice": 2} | dict(zip(_VAGUE, count(10**15), strict=False))
_UNIT = "|".join(f"(?P<{name}>{spellings})" for name, spellings in _UNITS.items())
_DIGITS = r"(?<![\d/])[1357][/⁄](?:[2348]|16)(?![\d/])|\d+(?:,\d{3}(?!\d))*(?:[.,]\d+)?|(?<![\w.])\.\d+"
_NUMBER = re.compile(
    rf"(?P<sign>[$€£#]|\bnumber (?=one\b|1\b))?(?P<minus>(?<![^\s(])(?<!^)[-−](?=\d))?"
    rf"(?P<value>{_DIGITS}|\b(?a:{'|'.join(WORDS)})\b)(?:[ -]?(?:{_UNIT})(?![^\W\d_x]|x[^\W\d]))?",
    re.IGNORECASE | re.MULTILINE,
)
_LIST_MARK = re.compile(r"^(?:#+ |[*_> -])*(?:q|a|step )?\d{1,2}[.):](?=[\s*_]|$)", re.IGNORECASE | re.MULTILINE)


def new_numbers(original: str, rewrite: str) -> tuple[str, ...]:
    """A bare number of the original's may take any unit that it names, as in `120 x 60 cm` or `pack of 6`."""
    had = {(value, unit) for _, value, unit in _numbers(original)}
    named = {unit for _, unit in had} | {
        name
        for name, spellings in _UNITS.items()
        if re.search(rf"\b(?=\w\w)(?:{spellings})\b", original, re.IGNORECASE)
    }
    named |= {"inch"} if re.search(r"\d ?in\b", original) else set()
    known = had | {(value, None) for value, _ in had}
    known |= {(value, unit) for value, own in had if own is None for unit in named}
    found = (
        text
        for text, value, unit in _numbers(_LIST_MARK.sub("", rewrite))
        if (value, unit) not in known and text.lower() != "one"
    )
    return tuple({text.lower(): text for text in found}.values())


def _numbers(text: str) -> Iterator[tuple[str, float, str | None]]:
    for found in _NUMBER.finditer(unicodedata.normalize("NFKC", text)):
        unit = found["sign"] or next((name for name in _UNITS if found[name]), None)
        yield found[0], _value(found["value"].lower()) * (-1 if found["minus"] else 1), unit


def _value(written: str) -> float:
    if written in WORDS:
        return WORDS[written]
    above, *below = re.split("[/⁄]", re.sub(r",(?=\d{3}(?!\d))", "", written).replace(",", "."))
    return float(above) / float(below[0] if below else 1)
