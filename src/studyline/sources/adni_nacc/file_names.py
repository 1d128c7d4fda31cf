"""What a file's name says: which table it is, and from which release."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from enum import IntEnum
from pathlib import Path
from typing import Self

from studyline.sources.adni_nacc.layout import Layout

_DATES = {
    r"\d\d?[a-z]{3}\d{4}": "%d%b%Y",
    r"\d{4}_\d\d_\d\d": "%Y_%m_%d",
    r"\d{8}": "%Y%m%d",
    r"\d\d_\d\d_\d{4}": "%m_%d_%Y",
    r"\d\d_\d\d_\d\d": "%m_%d_%y",
}
_FREEZE = r"(?<![a-z])nacc_?(\d{1,3})(?!\d)"
_PREFIX = "(all_subjects_|adni_|investigator_|commercial_)?"
_LOOKALIKE = r"(^|_)(rmt|(tau)?pvc|ucsffsl[a-z0-9]*)(_|$)"  # remote cohort, partial-volume corrected, longitudinal


class Naming(IntEnum):
    UNRELATED = 0
    IN_PART = 1
    WHOLLY = 2


@dataclass(frozen=True)
class FileName:
    words: str
    released: date | None
    freeze: int

    @classmethod
    def of(cls, path: Path) -> Self:
        stem = Path(path.name.lower().removesuffix(".gz")).stem
        words = re.sub(r"[\W_]+", "_", re.sub(r" ?\(\d+\)$", "", stem))  # a browser numbers a second download
        dates = []
        for pattern, form in _DATES.items():
            between_words = rf"(?:^|_)({pattern})(?=_|$)"
            for written in re.findall(between_words, words):
                with suppress(ValueError):
                    dates.append(datetime.strptime(written, form).date())
            words = re.sub(between_words, "", words)
        freeze = re.search(_FREEZE, words)
        words = re.sub(_FREEZE, "nacc", words).strip("_")
        return cls(words, max(dates, default=None), int(freeze[1]) if freeze else 0)

    @property
    def is_lookalike(self) -> bool:
        return bool(re.search(_LOOKALIKE, self.words))

    def naming(self, layout: Layout) -> Naming:
        if re.fullmatch(f"{_PREFIX}({layout.file_name})(_nacc)?", self.words):
            return Naming.WHOLLY
        # Every NACC file's name ends in "nacc", which alone is also the name of the visits.
        words = self.words.removesuffix("_nacc")
        if re.search(f"(^|_)({layout.file_name})(_|$)", words) and not self.is_lookalike:
            return Naming.IN_PART
        return Naming.UNRELATED
