"""English words, for comparing short texts."""

import re
import unicodedata

_FUNCTION_WORDS = """
a about also an and are as at be been being but by did do does for from had has have he her his how in into is it its
many much name of on or s she than that the their there these they this those to was were what when where which who whom
whose with
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
_UNITS = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = (
    {word: number for number, word in enumerate(f"{_UNITS} {_TEENS}".split())}
    | {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
    | {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
)


def words_of(text: str) -> list[str]:
    """Without case, accents or punctuation."""
    bare = "".join(each for each in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(each))
    return re.findall(r"[^\W_]+", bare)


def stem(word: str) -> str:
    """Without the commonest endings, so that `charges`, `charged` and `charging` are one."""
    bare = re.sub(r"(?<=[a-z]{3})(?:ies|ied|ing|ed|es|(?<!s)s)$", "", word)
    return re.sub(r"(?<=[a-z]{3})[ey]$", "", bare)


def content_stems(text: str) -> list[str]:
    return [stem(word) for word in words_of(text) if word not in FUNCTION_WORDS]
