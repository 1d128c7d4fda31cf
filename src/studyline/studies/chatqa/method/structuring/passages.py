"""A section's sentences and list items. A line break may be a hard wrap, or be written as a comma."""

import re

from studyline.studies.chatqa.data.wording import terms, tidy

_MARKER = re.compile(r"(?:^|[\n,]|(?<=\.) )[ \t]{0,8}(?:\d{1,2}[.)][ \t]+|(?<![^\n])[-•*#][ \t]*)")
_SENTENCE = re.compile(
    r"\n[ \t\r]*\n|(?<=\.)[ ]{0,4},(?![ ]\S)|(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?<=[.!?])\s+(?=[A-Z][a-z]*\b[ ,:])"
)
_LABEL = re.compile(
    r"(?i)^(?:(?:primary|secondary|principal|final)(?: diagnos[ie]s)?(?::|$)|(?:axis [iv]+|p[ms]hx?):|=+|-+)[ ,]*"
)
_WRAP = re.compile(r"(?<=[^\n]{50})\n(?=[a-z])")
_LEAD = re.compile(r"(?i)^(?:(?:history of|h/o|status post|s/p|___|an?|included)\W+)+")
_QUALIFIER = re.compile(
    r"(?i)[,;:(]| - |\.(?: |$)| ___| on\b(?! chronic)"
    r"| (?:secondary to|due to|status post|s/p|with|without|by|for|in|at|since|which)\b"
)
_NO_NAME = re.compile(
    r"(?i)\b(?:patient|he|she|his|her|they|it|this|there|was|is|are|were|has|had|have|none|no|not|see|please|as|per|"
    r"above|denies|negative|unremarkable|noncontributory|otherwise|unknown|same|significant|includes?|dr)\b|_|\*|\d\d"
)
_NO_NOUN = re.compile(
    r"(?i)^(?:after|before|during|about|and|or|but|also|\w+ly)\b|(?:ly|[^e]ed|resulting|appropriate)$"
)
_PROCEDURE = re.compile(
    r"(?i)(?:[aeo]\w?tomy|stomy|plasty|scopy|repair|placements?|surgery|bypass|excision|implantation)\b"
)
_DISEASE = re.compile(
    r"(?i)(?:itis|[ao]sis|emia|oma|pathy|algia|disease|disorder|syndrome|cancer|failure|fracture|infection"
    r"|insufficiency|ulcer|hernia)\b"
)
_DENIAL = re.compile(r"(?i)\b(?:no|not|nor|never|den(?:ie[sd]|y)|negative|without)\b")  # it covers all that follows
_MOST_WORDS = 8


def sentences(body: str) -> list[str]:
    parts = (part for item in _MARKER.split(body) for part in _SENTENCE.split(item))
    return [text for part in parts if (text := tidy(part).strip(", "))]


def items(body: str) -> list[str]:
    """Those of a numbered list or, in a list without numbers, its lines or sentences."""
    parts = _MARKER.split(body)
    if len(parts) == 1:
        parts = _WRAP.sub(" ", body).splitlines() if "\n" in body.strip() else sentences(body)
    return [text for part in parts if (text := _LABEL.sub("", tidy(part).strip(", ")))]


def listed_names(body: str) -> list[str]:
    """What a list of diagnoses or procedures names, without qualifiers. Prose must also sound clinical."""
    is_numbered, names = bool(_MARKER.search(body)), []
    for whole in items(body):
        is_run, item = not is_numbered and whole.count(",") > 1, _DENIAL.split(whole)[0]
        is_prose = is_run or not (is_numbered or "\n" in body.strip())
        for part in re.split(r", (?:and |or )?", item) if is_run else [item]:
            name = _QUALIFIER.split(_LEAD.sub("", part), maxsplit=1)[0].strip(" .")
            if _is_name(name) and (not is_prose or is_clinical(name)):
                names.append(name)
    return names


def _is_name(text: str) -> bool:
    return len(text) > 2 and len(text.split()) <= _MOST_WORDS and not (_NO_NAME.search(text) or _NO_NOUN.search(text))


def is_procedure(name: str) -> bool:
    return bool(_PROCEDURE.search(name)) or any(term.kind == "Procedure" for term in terms(name))


def is_clinical(name: str) -> bool:
    return bool(_DISEASE.search(name) or _PROCEDURE.search(name)) or any(term.kind for term in terms(name))
