"""Which table each file in a folder is, from its header and its name."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from studyline.errors import InputError, listing
from studyline.hashing import is_clutter
from studyline.sources.adni_nacc.column_map import DOCUMENTED, LAYOUTS, locate
from studyline.sources.adni_nacc.file_names import FileName, Naming
from studyline.sources.adni_nacc.layout import Layout, unmet, usual_columns
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.sources.names import fold_name
from studyline.sources.table_files import TABLE_SUFFIXES, read_header

_SUFFIXES = (*TABLE_SUFFIXES, ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")


@dataclass(frozen=True)
class Candidate:
    """A file, seen as one of the tables."""

    path: Path
    layout: Layout
    columns: dict[str, str]
    """The documented columns that it has, and its own names for them."""
    name: FileName
    betrayed: bool
    """Whether it has a column of another table."""

    @property
    def naming(self) -> Naming:
        return self.name.naming(self.layout)

    @property
    def resembles(self) -> bool:
        if self.naming == Naming.WHOLLY:
            return True
        if self.naming == Naming.IN_PART and not unmet(self.layout.main[:1], self.columns):
            return not self.betrayed or not unmet(self.layout.main, self.columns)
        return not self.betrayed and not unmet(self.layout.marks, self.columns)

    @property
    def fits(self) -> bool:
        return self.resembles and not unmet(self.layout.keys, self.columns)

    def lack(self, needs: tuple[str, ...]) -> str | None:
        """A sentence on the needs that are not met."""
        if not (absent := usual_columns(unmet(needs, self.columns), self.columns)):
            return None
        return (
            f"no column {listing([repr(name) for name in absent])}. If this release calls it something else, say so "
            f"under `source.columns`, as in `{self.layout.name}.{absent[0]}: NEW_NAME`."
        )


@dataclass
class Survey:
    """What a folder holds. A file that is not known to be a table is never named: its name may be someone's."""

    tables: list[Candidate] = field(default_factory=list)
    near_misses: list[Candidate] = field(default_factory=list)
    damaged: list[tuple[str, InputError]] = field(default_factory=list)
    """The cohort and the fault of each file that is named for a table but cannot be read."""
    unreadable: int = 0
    archives: int = 0

    @property
    def cohorts(self) -> set[str]:
        return {table.layout.cohort for table in self.tables if table.layout.holds_visits}


def survey(folder: Path, rules: ReadingRules) -> Survey:
    found = Survey()
    for path in _files(folder):
        found.archives += path.name.lower().endswith((".zip", ".tar.gz", ".tgz", ".7z"))
        if not path.name.lower().endswith(_SUFFIXES):
            continue
        name = FileName.of(path)
        try:
            header = read_header(path, rules, [*DOCUMENTED, *rules.columns.values()])
        except InputError as error:
            if cohorts := {layout.cohort for layout in LAYOUTS if name.naming(layout) == Naming.WHOLLY}:
                found.damaged += [(cohort, error) for cohort in cohorts]
            else:
                found.unreadable += 1
            continue
        candidates = _candidates(path, name, header, rules)
        # A table under its own name that lacks a key must not pass for another that asks for less.
        best = max(
            candidates, key=lambda c: (c.naming == Naming.WHOLLY, c.fits, c.naming, len(c.columns)), default=None
        )
        if best is not None:
            (found.tables if best.fits else found.near_misses).append(best)
    return found


def near_miss_message(candidate: Candidate) -> str:
    file = candidate.path.name if candidate.naming == Naming.WHOLLY else "A file"
    layout = candidate.layout
    return f"{file} looks like {layout.cohort}'s table {layout.name} but has {candidate.lack(layout.keys)}"


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if not any(map(is_clutter, path.relative_to(folder).parts)) and path.is_file():
            yield path


def _candidates(path: Path, name: FileName, header: list[str], rules: ReadingRules) -> list[Candidate]:
    """The tables that a file resembles."""
    folded = set(map(fold_name, header))
    # SCAN's files may carry a centre's own PTID, so NACCID alone settles the cohort.
    cohort = "NACC" if "naccid" in folded else "ADNI" if "rid" in folded else None
    candidates = (
        Candidate(
            path,
            layout,
            locate(layout, header, rules.columns),
            name,
            not folded.isdisjoint(map(fold_name, layout.unless)),
        )
        for layout in LAYOUTS
        if cohort in (None, layout.cohort)
    )
    return [candidate for candidate in candidates if candidate.resembles and _has_a_key(candidate)]


def _has_a_key(candidate: Candidate) -> bool:
    """Without one, a file that shares a column's name with a table is a stranger, not a near miss."""
    keys = candidate.layout.keys
    return candidate.naming == Naming.WHOLLY or len(unmet(keys, candidate.columns)) < len(keys)
