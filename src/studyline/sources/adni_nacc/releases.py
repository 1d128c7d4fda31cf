"""Choosing one file for each table."""

import filecmp
from collections.abc import Sequence
from datetime import date
from os.path import commonpath

from studyline.errors import InputError
from studyline.sources.adni_nacc.recognition import Candidate
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.sources.table_files import read_table

_STAMP = "update_stamp"


def choose(rivals: Sequence[Candidate], rules: ReadingRules) -> Candidate:
    """The file that is best named for the table and, among those, the newest."""
    rank = max((rival.naming, rival.name.freeze) for rival in rivals)
    best = [rival for rival in rivals if (rival.naming, rival.name.freeze) == rank]
    if all(rival.name.released for rival in best):
        newest = max(rival.name.released or date.min for rival in best)
        best = [rival for rival in best if rival.name.released == newest]
    best = [rival for index, rival in enumerate(best) if not any(is_copy(rival, other) for other in best[:index])]
    if len(best) == 1:
        return best[0]

    stamps = [_last_update(rival, rules) for rival in best]
    ages = [(rival.name.released or stamp, stamp) for rival, stamp in zip(best, stamps, strict=True)]
    first, *tied = (rival for rival, age in zip(best, ages, strict=True) if age == max(ages))
    if tied:
        folder = commonpath([first.path, tied[0].path])
        raise InputError(
            f"{first.path.relative_to(folder)} and {tied[0].path.relative_to(folder)} could each be "
            f"{first.layout.cohort}'s table {first.layout.name}, and neither is newer. Move one out of the folder."
        )
    return first


def is_copy(one: Candidate, other: Candidate) -> bool:
    return filecmp.cmp(one.path, other.path, shallow=False)


def _last_update(file: Candidate, rules: ReadingRules) -> date:
    try:
        table = read_table(file.path, rules, [*file.columns.values(), _STAMP], only_expected=True)
        stamps: list[date] = table.select(dates=[_STAMP])[_STAMP].to_list()
    except InputError:  # NACC has no stamps, and Excel shows one as minutes and seconds
        return date.min
    return max(stamps)
